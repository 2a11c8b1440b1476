"""Hashtag knowledge, fused into a masked prompt."""
