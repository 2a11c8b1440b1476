"""One encoder for posts and one for targets, fused late and aligned across languages."""
