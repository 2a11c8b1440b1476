"""One chat interface, its back ends and their cache."""
