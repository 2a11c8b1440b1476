"""Find what a corpus argues about."""
