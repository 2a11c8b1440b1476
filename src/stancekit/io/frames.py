"""Data frames in, and the same kind of frame out."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from stancekit.core.answers import Array
from stancekit.io import cells
from stancekit.io.source import PIECE_ROWS


def kind_of(data: object) -> str | None:
    """Found from the class, so that none of these libraries is imported for the question."""
    packages = {cls.__module__.partition(".")[0] for cls in type(data).__mro__}
    return next((k for k in ("pandas", "polars", "datasets", "pyarrow") if k in packages), None)


def _pandas_column(series: Any) -> pa.Array:
    if series.dtype != object:
        try:
            return pa.array(series, from_pandas=True)
        except pa.ArrowException:
            pass
    return cells.column_of(series.astype(object).where(series.notna(), None).tolist())


def _arrow(data: Any) -> pa.Table:
    kind = kind_of(data)
    if kind == "pandas":
        frame = data.to_frame("text") if data.ndim == 1 else data
        columns = [_pandas_column(series) for _, series in frame.items()]
        return pa.table(columns, names=[str(name) for name in frame.columns])
    if kind == "polars":
        data = (data.collect() if hasattr(data, "collect") else data).to_arrow()
    if kind == "datasets":
        table = data.with_format("arrow")[:]
        for place, name in enumerate(table.column_names):
            if names := getattr(data.features[name], "names", None):
                shown = [
                    names[c] if c is not None and c >= 0 else None for c in table[name].to_pylist()
                ]
                table = table.set_column(place, name, pa.array(shown, pa.string()))
        return table
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return pa.table({"text": data})
    return pa.table(data)


def tables_of(data: Any) -> Iterator[pa.Table]:
    table = _arrow(data)
    for start in range(0, max(1, len(table)), PIECE_ROWS):
        yield table.slice(start, PIECE_ROWS)


def like(data: Any, table: pa.Table, rows: Array, origins: Mapping[str, str]) -> Any:
    """`table` as the kind of frame that `data` is.

    `rows` gives the row of `data` behind each row, and `origins` the column of `data` behind
    each column that only passed through. Those keep the types that Arrow would lose.
    """
    kind = kind_of(data)
    if kind == "pandas":
        frame = table.to_pandas(ignore_metadata=True)
        if data.ndim == 2:
            places = {str(name): place for place, name in enumerate(data.columns)}
            for name, origin in origins.items():
                frame[name] = data.iloc[rows, places[origin]].reset_index(drop=True)
        frame.index = data.index[rows]
        return frame
    if kind == "polars":
        import polars

        return polars.from_arrow(table)
    if kind == "datasets":
        import datasets

        return datasets.Dataset(table)
    return table
