"""Small tables of plain text, for terminals and notebooks."""

import re
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """A post or a file's name must not be able to send commands to the terminal."""
    return _CONTROL.sub(" ", text)


def fitted(text: str, width: int) -> str:
    text = " ".join(printable(text[: 4 * width]).split())
    return (
        set_cell_size(text, width)
        if cell_len(text) <= width
        else f"{set_cell_size(text, width - 1)}…"
    )


def plain_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is text, and the others are numbers."""
    widths = [min(48, max(map(cell_len, column))) for column in zip(header, *rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        rest = (fitted(c, w).rstrip().rjust(w) for c, w in zip(row[1:], widths[1:], strict=True))
        return "  ".join([fitted(row[0], widths[0]), *rest]).rstrip()

    return "\n".join(map(line, [header, *rows]))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(row: Sequence[str]) -> str:
        cells = (re.sub(r"([\\|<>\[\]*`&])", r"\\\1", " ".join(printable(c).split())) for c in row)
        return f"| {' | '.join(cells)} |"

    return "\n".join([line(header), "|---" + "|---:" * (len(header) - 1) + "|", *map(line, rows)])
