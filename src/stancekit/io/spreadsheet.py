"""Keep text in CSV and TSV from running as a spreadsheet formula, reversibly."""

import pyarrow as pa
import pyarrow.compute as pc

# Text that already begins with apostrophes gains one too, so that removing one is always right.
_FORMULA = r"^'*(?:\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?$"


def guarded(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    risky = pc.match_substring_regex(texts, _FORMULA)
    if not pc.any(risky).as_py():
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)


def _unguarded(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    marked = pc.and_(pc.starts_with(texts, "'"), pc.match_substring_regex(texts, _FORMULA))
    return pc.if_else(marked, pc.utf8_slice_codeunits(texts, 1), texts)


def unguarded(table: pa.Table) -> pa.Table:
    names = _unguarded(pa.array(table.column_names, pa.string())).to_pylist()
    return pa.table([_unguarded(column) for column in table.columns], names=names)
