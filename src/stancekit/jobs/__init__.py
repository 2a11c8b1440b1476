"""Running a model over an input."""
