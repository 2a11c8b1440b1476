"""One module for each kind of file: bytes in, pieces of a table out."""
