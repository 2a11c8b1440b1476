"""Move values between Python and Arrow without changing them."""

import json
from collections.abc import Mapping, Sequence
from datetime import date, time
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from stancekit.core.answers import Array

#: The type of a column whose values are nested or of mixed types: each is kept as JSON text.
JSON = pa.json_()


def _jsonable(value: Any) -> Any:
    if isinstance(value, date | time):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else str(value)


to_json = json.JSONEncoder(ensure_ascii=False, default=_jsonable).encode


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        # Past 15 digits a float has lost the end of an id, and its exponent shows that.
        exact = value.is_integer() and abs(value) < 1e15
        return None if value != value else str(int(value)) if exact else f"{value:.15G}"
    return to_json(value) if isinstance(value, dict | list | int) else str(_jsonable(value))


def _strings(values: Sequence[str | None]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        # Platforms cut posts in the middle of an emoji, and half of one is no character.
        mended = [
            v and v.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for v in values
        ]
        return pa.array(mended, pa.string())


def _json_column(values: Sequence[Any]) -> pa.Array:
    texts = _strings([None if value is None else to_json(value) for value in values])
    return pa.ExtensionArray.from_storage(JSON, texts)


def column_of(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {str}:
        return _strings(values)
    if kinds == {int, float} or (len(kinds) <= 1 and not kinds & {dict, list, tuple}):
        try:
            return pa.array(values)
        except pa.ArrowException, OverflowError:
            pass
    return _json_column(values)


def table_of(records: Sequence[Mapping[str, Any]]) -> pa.Table:
    names = {name: None for keys in dict.fromkeys(map(tuple, records)) for name in keys}
    return pa.table({name: column_of([row.get(name) for row in records]) for name in names})


def values_of(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    if column.type == pa.string():
        return column.to_numpy(zero_copy_only=False).tolist()  # type: ignore[no-any-return]
    values: list[Any] = column.to_pylist()
    return [v and json.loads(v) for v in values] if column.type == JSON else values


def records_of(table: pa.Table) -> list[dict[str, Any]]:
    rows = zip(*map(values_of, table.columns), strict=True)
    return [dict(zip(table.column_names, row, strict=True)) for row in rows]


def text_column(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    kind = column.type
    if pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string(), pa.string_view()):
        return column.cast(pa.string())
    return _strings([as_text(value) for value in values_of(column)])


def is_blank(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.match_substring_regex(texts, r"^[\s\p{Z}\p{Cc}\p{Cf}]*$").fill_null(True)


def common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    """A type that holds the values of both, unchanged."""
    if first == second or second == pa.null():
        return first
    if first == pa.null():
        return second
    return pa.string() if {first, second} == {pa.string(), pa.large_string()} else JSON


def converted(column: pa.ChunkedArray, kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if column.type == kind:
        return column
    return _json_column(values_of(column)) if kind == JSON else column.cast(kind)


def is_exact_number(value: Any) -> bool:
    """Whether a spreadsheet, whose numbers have 15 digits, would keep this value."""
    return isinstance(value, int | float) and abs(value) < (1e15 if type(value) is int else 1e308)


def coded(texts: pa.ChunkedArray) -> tuple[Array, list[str]]:
    """Each cell's place among the distinct values, and those. A missing value is an empty one."""
    distinct = pc.unique(texts := texts.fill_null(""))
    return pc.index_in(texts, distinct).to_numpy().astype("int64"), distinct.to_pylist()
