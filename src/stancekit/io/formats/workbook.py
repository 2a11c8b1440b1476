"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from stancekit.core.errors import InputError, listing
from stancekit.io import cells, limits
from stancekit.io.formats.header import SEARCHED_ROWS, Header, find_header, table_under
from stancekit.io.options import ReadOptions
from stancekit.io.source import PIECE_ROWS, Piece, Source

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d+)"[^<>/]*>')


def _span(archive: zipfile.ZipFile, member: str) -> int:
    """Cells in the rectangle around a sheet's values, all of which the reader allocates."""
    columns, last_row = set(), 0
    with archive.open(member) as sheet:
        tail = b""
        while data := sheet.read(1 << 22):
            if found := _FILLED_CELL.findall(tail + data):
                columns |= {letters for letters, _ in found}
                last_row = max(last_row, int(found[-1][1]))
            tail = data[-200:]
    widths = (sum((c - 64) * 26**n for n, c in enumerate(letters[::-1])) for letters in columns)
    return max(widths, default=0) * last_row


def _check_size(path: Path, name: str) -> None:
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{name} is a zip archive, not a workbook.\nUnpack it first.")
        if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{name} unpacks to more than the limit of {limits.WORKBOOK_BYTES:,} bytes.\n"
                "Save the sheet as CSV, which has no such limit."
            )
        sheets = [n for n in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", n)]
        if any(_span(archive, sheet) > limits.WORKBOOK_CELLS for sheet in sheets):
            raise InputError(
                f"A sheet of {name} spans more than the limit of {limits.WORKBOOK_CELLS:,} cells.\n"
                "Delete stray cells far from the table, or save the sheet as CSV."
            )


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _header(sheet: CalamineSheet, options: ReadOptions) -> Header | None:
    rows = islice(sheet.iter_rows(), SEARCHED_ROWS) if sheet.height else ()
    return find_header([[cells.as_text(cell) or "" for cell in row] for row in rows], options)


def _choose(book: CalamineWorkbook, name: str, options: ReadOptions) -> tuple[str, Header] | None:
    names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if options.sheet:
        names = [n for n in book.sheet_names if n.casefold() == options.sheet.casefold()]
        if not names:
            raise InputError(
                f'{name} has no sheet "{options.sheet}". Its sheets are: '
                f"{listing(book.sheet_names)}.\nName one of them with --sheet."
            )
    found = [(n, header) for n in names if (header := _header(_sheet(book, n), options))]
    with_text = [(n, header) for n, header in found if "text" in header.roles]
    if len(with_text) > 1:
        raise InputError(
            f"{name} has several sheets of posts: {listing(n for n, _ in with_text)}.\n"
            "Name one with --sheet."
        )
    return max(with_text or found, key=lambda sheet: sheet[1].evidence, default=None)


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return None if cell == "" else cell


def read(path: Path, source: Source, options: ReadOptions) -> Iterator[Piece]:
    source.format, source.unit = "xlsx", "row"
    try:
        _check_size(path, source.name)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if not (chosen := _choose(book, source.name, options)):
            return
        name, header = chosen
        sheet = _sheet(book, name)
    except (zipfile.BadZipFile, zlib.error, EOFError, CalamineError) as error:
        raise InputError(
            f"{source.name} is a cut or damaged workbook ({error}).\nSave or copy it again."
        ) from error
    source.details |= {"sheet": name, "header_row": header.position + 1}
    rows = islice(enumerate(sheet.iter_rows(), 1), header.position, None)
    names = [cells.as_text(cell) or "" for cell in next(rows)[1]]
    filled = ((n, row) for n, row in rows if any(str(cell).strip() for cell in row))
    for batch in chain([[]], iter(lambda: list(islice(filled, PIECE_ROWS)), [])):
        columns = [[_value(row[place]) for _, row in batch] for place in range(len(names))]
        yield Piece(table_under(names, list(map(cells.column_of, columns))), [n for n, _ in batch])
