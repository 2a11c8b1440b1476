"""Metrics, intervals and splitting, on plain arrays."""
