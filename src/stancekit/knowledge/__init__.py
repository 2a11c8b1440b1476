"""What can be known about a corpus beyond single posts."""
