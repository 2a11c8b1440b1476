"""A vision LLM that reads a post with its thread, its images and its author."""
