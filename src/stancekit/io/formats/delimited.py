"""CSV, TSV and plain text. Every cell stays a string, so that NA and long ids survive."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import IO, Any, NamedTuple

import pyarrow as pa

from stancekit.io import limits
from stancekit.io.formats.header import SEARCHED_ROWS, Header, find_header, table_under
from stancekit.io.formats.streams import lines_of
from stancekit.io.options import ReadOptions
from stancekit.io.source import PIECE_CHARACTERS, PIECE_ROWS, Piece, Source, pieces_of

Opener = Callable[[], AbstractContextManager[IO[str]]]

_DELIMITERS = ",\t;|"
# With one column there is no separator, and a comma belongs to the post.
_NO_DELIMITER = "\x1f"
_WELL_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')


class _Layout(NamedTuple):
    header: Header
    cells: list[str]
    delimiter: str
    first_line: int
    last_line: int


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(limits.RECORD_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _layout(lines: list[str], delimiter: str, options: ReadOptions) -> _Layout | None:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], [0]
    for row in islice(reader, SEARCHED_ROWS):
        rows.append(row[: limits.COLUMNS + 1])
        ends.append(reader.line_num)
    if not (header := find_header(rows, options)):
        return None
    at = header.position
    return _Layout(header, rows[at], delimiter, ends[at] + 1, ends[at + 1])


def _has_quoting(lines: Iterable[str], delimiter: str, width: int) -> bool:
    """Research sets often have tabs and no quoting, and there a lone quote must not swallow rows.

    A cell with line breaks leaves at least one line of the wrong width for each stray quote.
    """
    stray = ragged = 0
    for line in lines:
        if line.count(delimiter) != width - 1:
            ragged += bool(line.strip())
        elif '"' in line:
            cells = line.rstrip("\r\n").split(delimiter)
            stray += any('"' in cell and not _WELL_QUOTED.fullmatch(cell) for cell in cells)
    return stray <= ragged


def _rows(
    lines: Iterable[str], layout: _Layout, source: Source, dialect: dict[str, Any]
) -> Iterator[Piece]:
    header, width = layout.cells, len(layout.cells)
    named = max(place for place, cell in enumerate(header, 1) if cell.strip())
    size = 0

    def measured() -> Iterator[str]:
        nonlocal size
        for line in lines:
            size += len(line)
            if size - start_size > limits.RECORD_CHARACTERS:
                raise limits.record_too_large(source.name, f"line {layout.last_line + end + 1}")
            yield line

    reader = csv.reader(measured(), strict=True, **dialect)
    end, finished = 0, False
    while not finished:
        rows: list[list[str]] = []
        numbers: list[int] = []
        size = start_size = 0
        with _long_cells():
            while len(rows) < PIECE_ROWS and size < PIECE_CHARACTERS:
                number, start_size = layout.last_line + end + 1, size
                try:
                    row = next(reader)
                except StopIteration:
                    finished = True
                    break
                except csv.Error:
                    end = reader.line_num
                    source.reject(number, "a quote is out of place", layout.last_line + end)
                    continue
                end = reader.line_num
                if not (row and row[0].strip()) and not "".join(row).strip():
                    continue
                if len(row) != width:
                    if len(row) < named or "".join(row[width:]).strip():
                        more = "more" if len(row) > width else "fewer"
                        reason = f"{more} cells than the header's {named}"
                        source.reject(number, reason, layout.last_line + end)
                        continue
                    row = (row + [""] * width)[:width]
                if row == header and width > 1:
                    source.skip(number, "repeated header")
                    continue
                rows.append(row)
                numbers.append(number)
        columns = zip(*rows, strict=True) if rows else [()] * width
        yield Piece(table_under(header, [pa.array(c, pa.string()) for c in columns]), numbers)


def _first_lines(file: IO[str], name: str) -> list[str]:
    lines, size = [], 0
    for line in islice(lines_of(file, name), 10 * SEARCHED_ROWS):
        # The header is short, so a huge line need not be parsed once for each delimiter.
        lines.append(line[:400_000])
        if (size := size + len(lines[-1])) > 1_000_000:
            break
    return lines


def read(
    opener: Opener, source: Source, options: ReadOptions, maybe_prose: bool
) -> Iterator[Piece]:
    with opener() as file:
        first = _first_lines(file, source.name)
    with _long_cells():
        layouts = [found for d in _DELIMITERS if (found := _layout(first, d, options))]
    if not layouts:
        return
    layout = max(layouts, key=lambda layout: layout.header.evidence)
    if maybe_prose and not _is_table(layout, first):
        source.format = "plain text"
        with opener() as file:
            lines = enumerate(lines_of(file, source.name), 1)
            yield from pieces_of((n, {"text": s.rstrip("\r\n")}) for n, s in lines if s.strip())
        return
    limits.check_columns(source.name, len(layout.cells))
    delimiter = layout.delimiter if len(layout.cells) > 1 else _NO_DELIMITER
    header_line = first[layout.first_line - 1]
    quoting = True
    if delimiter == "\t" and '"' not in header_line:
        with opener() as file:
            body = islice(lines_of(file, source.name), layout.last_line, None)
            quoting = _has_quoting(body, delimiter, len(layout.cells))
    source.format = "TSV" if delimiter == "\t" else "CSV"
    source.details |= {"header_row": layout.first_line, "quoting": quoting}
    if delimiter != _NO_DELIMITER:
        source.details["delimiter"] = delimiter
    dialect = {
        "delimiter": delimiter,
        "quoting": csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        "skipinitialspace": header_line.count(f"{delimiter} ") >= len(layout.cells) - 1 > 0,
    }
    with opener() as file:
        body = islice(lines_of(file, source.name), layout.last_line, None)
        yield from _rows(body, layout, source, dialect)


def _is_table(layout: _Layout, lines: list[str]) -> bool:
    """Tell a table from one post a line, in a file whose name does not say."""
    header, filled = layout.header, [line for line in lines if line.strip()]
    if header.roles and max(map(len, layout.cells)) < 40:
        below = [line for line in lines[layout.last_line :] if line.strip()]
        wide = sum(line.count(layout.delimiter) >= len(layout.cells) - 1 for line in below)
        is_first = lines[layout.first_line - 1] == filled[0]
        signs = is_first, len(header.roles) > 1, 2 * wide > len(below)
        return sum(signs) > 1
    return len(filled) > 1 and all("\t" in line.strip() for line in filled)
