"""Files whose columns have names and types of their own: Parquet, Stata and SPSS."""

from collections.abc import Iterator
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


def statistical(path: Path, source: Source, is_stata: bool) -> Iterator[pa.Table]:
    """Value labels replace their codes, as they do on the user's screen."""
    source.format, source.unit = "Stata" if is_stata else "SPSS", "row"
    pyreadstat = optional("pyreadstat", "stata", f"Reading {source.name}")
    read = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
    try:
        total = read(str(path), metadataonly=True, output_format="dict")[1].number_rows
        for start in count(0, _STATISTICAL_ROWS):
            data, meta = read(
                str(path), output_format="dict", row_offset=start, row_limit=_STATISTICAL_ROWS
            )
            columns = {}
            for name, values in data.items():
                names = meta.variable_value_labels.get(name, {})
                shown = [None if value != value else names.get(value, value) for value in values]
                columns[name] = cells.column_of(shown)
            yield (table := pa.table(columns))
            if len(table) < _STATISTICAL_ROWS or start + len(table) == total:
                return
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise _damaged(source, error) from error
