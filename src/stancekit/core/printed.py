"""Results that people read."""


class Printed:
    """A notebook or prompt shows it as `print` does. A dataclass needs `repr=False` for that."""

    def __repr__(self) -> str:
        return str(self)
