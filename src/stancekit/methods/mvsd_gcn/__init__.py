"""The graph model over the stance network."""
