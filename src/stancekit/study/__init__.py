"""Work that joins models, data and statistics."""
