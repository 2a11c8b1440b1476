"""The public functions. The command line calls these and holds no logic of its own."""
