"""Working on the text of a post."""
