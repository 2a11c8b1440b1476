"""Build a labelled corpus of sentences from labelled documents."""
