"""Write tables in the format that a file's extension names."""

import io
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from stancekit.core.errors import InputError
from stancekit.io import cells
from stancekit.io.spreadsheet import guarded
from stancekit.io.store import atomic, check_suffix

Writer = Callable[[IO[bytes], pa.Schema, Iterable[pa.Table]], None]

XLSX_ROWS, XLSX_CHARACTERS = 1_048_575, 32_767
_WIDE = ("text", "thread")


def _csv_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.string()).fill_null("")
    texts = guarded(cells.text_column(column)).fill_null("")
    # Semicolons and tabs too, since a spreadsheet may split there and find a formula behind one.
    needs_quotes = pc.match_substring_regex(texts, r'[",;\t\r\n]|^ ')
    if not pc.any(needs_quotes).as_py():
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, texts)


def _delimited(delimiter: str) -> Writer:
    def write(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
        header = _csv_cells(pa.array(schema.names, pa.string())).to_pylist()
        file.write(f"{delimiter.join(header)}\n".encode())
        for table in tables:
            columns = [_csv_cells(column) for column in table.columns]
            if lines := cells.values_of(pc.binary_join_element_wise(*columns, delimiter)):
                file.write("\n".join([*lines, ""]).encode())

    return write


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _json_lines(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    for table in tables:
        rows = map(_finite, cells.records_of(table))
        file.write("".join(f"{cells.to_json(row)}\n" for row in rows).encode())


def _parquet(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(file, schema, write_page_checksum=True) as writer:
        # A model's chunks are small, and small row groups make a file slow to read.
        waiting: list[pa.Table] = []
        size = 0
        for table in tables:
            waiting.append(table)
            if (size := size + table.nbytes) > 1 << 24:
                writer.write_table(pa.concat_tables(waiting))
                waiting, size = [], 0
        if waiting:
            writer.write_table(pa.concat_tables(waiting))


def xlsx(
    file: IO[bytes],
    schema: pa.Schema,
    tables: Iterable[pa.Table],
    choices: Mapping[str, Sequence[str]] | None = None,
    hidden: Sequence[str] = (),
) -> None:
    """The columns in `choices` get drop-down lists, and the texts beside them room to be read."""
    import xlsxwriter

    book = xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True})
    sheet, dated = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    sheet.freeze_panes(1, 0)
    rows = (
        row for table in tables for row in zip(*map(cells.values_of, table.columns), strict=True)
    )

    def put(row: int, column: int, value: Any) -> None:
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif cells.is_exact_number(value):
            sheet.write_number(row, column, value)
        elif isinstance(value, datetime) and value.tzinfo is None and value.year > 1900:
            sheet.write_datetime(row, column, value, dated)
        elif text := cells.as_text(value):
            # XlsxWriter takes a string of this shape for its own rich text markup.
            if text.startswith("<r>") and text.endswith("</r>"):
                sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
            else:
                sheet.write_string(row, column, text)

    for column, name in enumerate(schema.names):
        put(0, column, name)
        if choices and name in choices:
            allowed = {"validate": "list", "source": list(choices[name])}
            sheet.data_validation(1, column, XLSX_ROWS, column, allowed)
        if choices:
            wrapped = book.add_format({"text_wrap": name in _WIDE, "valign": "top"})
            sheet.set_column(
                column, column, 70 if name in _WIDE else 16, wrapped, {"hidden": name in hidden}
            )
    for number, values in enumerate(rows, 1):
        for column, value in enumerate(values):
            put(number, column, value)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from error


WRITERS: dict[str, Writer] = {
    ".csv": _delimited(","),
    ".tsv": _delimited("\t"),
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
    ".xlsx": xlsx,
}


def writer_for(path: Path) -> Writer:
    check_suffix(path, list(WRITERS))
    return WRITERS[path.suffix.lower()]


def write_records(path: Path, records: list[dict[str, Any]]) -> None:
    write, table = writer_for(path), cells.table_of(records)
    with atomic(path) as draft, draft.open("wb") as file:
        write(file, table.schema, [table])


def check_fits(path: Path, rows: int, tables: Iterable[pa.Table]) -> None:
    """Excel cuts what does not fit, so that is refused before the work starts."""
    if path.suffix.lower() != ".xlsx":
        return
    advice = "Write .csv, .jsonl or .parquet instead."
    if rows > XLSX_ROWS:
        raise InputError(
            f"An xlsx sheet holds {XLSX_ROWS:,} rows, and this needs {rows:,}.\n{advice}"
        )
    for table in tables:
        for name, column in zip(table.column_names, table.columns, strict=True):
            texts = cells.text_column(column)
            texts = texts.filter(pc.greater(pc.binary_length(texts), XLSX_CHARACTERS))
            # Excel counts UTF-16 units, of which an emoji takes two.
            longest = max((len(t.encode("utf-16-le")) // 2 for t in texts.to_pylist()), default=0)
            if longest > XLSX_CHARACTERS:
                raise InputError(
                    f"An xlsx cell holds {XLSX_CHARACTERS:,} characters, and one in the column "
                    f'"{name}" has {longest:,}.\n{advice}'
                )


def csv_bytes(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """A small table, for people to open in a spreadsheet."""
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    table = pa.table(list(map(cells.column_of, columns)), names=list(names))
    WRITERS[".csv"](file := io.BytesIO(), table.schema, [table])
    return file.getvalue()
