"""Files whose columns have names and types of their own: Parquet, Stata and SPSS."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from stancekit.core.errors import InputError, optional
from stancekit.io import cells
from stancekit.io.source import PIECE_ROWS, Source

_STATISTICAL_ROWS = 100_000


def _damaged(source: Source, error: Exception) -> InputError:
    return InputError(
        f"{source.name} is a cut or damaged {source.format} file ({error}).\nSave or copy it again."
    )


def parquet(path: Path, source: Source) -> Iterator[pa.Table]:
    source.format, source.unit = "Parquet", "row"
    try:
        with pq.ParquetFile(
            path, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        ) as file:
            yield file.schema_arrow.empty_table()
            for batch in file.iter_batches(PIECE_ROWS, use_threads=False):
                yield pa.Table.from_batches([batch])
    except (pa.ArrowException, OSError) as error:
        raise _damaged(source, error) from error


def _stata_times(formats: Iterable[str]) -> dict[str, list[str]]:
    """pyreadstat knows a few ways to display a date, and leaves the others as counts from 1960."""
    shown = [own for own in formats if own]
    return {
        "extra_date_formats": [own for own in shown if re.match(r"%-?t?d", own)],
        "extra_datetime_formats": [own for own in shown if re.match(r"%-?t[cC](?!HH|hh)", own)],
    }


def statistical(
    path: Path, source: Source, is_stata: bool, encoding: str | None
) -> Iterator[pa.Table]:
    """Value labels replace their codes, as they do on the user's screen."""
    source.format, source.unit = "Stata" if is_stata else "SPSS", "row"
    pyreadstat = optional("pyreadstat", "stata", f"Reading {source.name}")
    reader = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
    read = partial(reader, str(path), output_format="dict", encoding=encoding)
    try:
        about = read(metadataonly=True)[1]
        times = _stata_times(about.original_variable_types.values()) if is_stata else {}
        for start in count(0, _STATISTICAL_ROWS):
            data, meta = read(row_offset=start, row_limit=_STATISTICAL_ROWS, **times)
            columns = {}
            for name, values in data.items():
                names = meta.variable_value_labels.get(name, {})
                shown = [None if value != value else names.get(value, value) for value in values]
                columns[name] = cells.column_of(shown)
            yield (table := pa.table(columns))
            if len(table) < _STATISTICAL_ROWS or start + len(table) == about.number_rows:
                return
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        if isinstance(error, UnicodeDecodeError) or "encoding" in str(error):
            raise InputError(
                f"{source.name} holds text that is not in the encoding that it declares.\n"
                "Name the right one, as with --encoding utf-8."
            ) from error
        raise _damaged(source, error) from error
