"""Find the header in the first rows of a table that may begin with a title."""

from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

import pyarrow as pa

from stancekit.io import cells
from stancekit.io.columns import plain, roles_among
from stancekit.io.options import ReadOptions

SEARCHED_ROWS = 60


class Header(NamedTuple):
    """`evidence` ranks the readings of one file against each other: more is better."""

    position: int
    roles: set[str]
    evidence: tuple[bool, int, int]


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> Header | None:
    filled = [_filled(row) for row in rows]
    if not any(filled):
        return None
    usual = median_high([count for count in filled if count])
    found = []
    for position, row in enumerate(rows):
        roles = roles_among(row, options)
        # A post can hold a word such as "comment". Rows as wide above it show that it is no header.
        only_titles_above = all(count < filled[position] for count in filled[:position])
        is_sure = "text" in roles and len(roles) > 1
        has_number = any(filled[:position]) and any(cell.strip().isdigit() for cell in row)
        if roles and (is_sure or (only_titles_above and not has_number)):
            says_text = any(plain(cell[:200]) in ("text", "fulltext") for cell in row)
            found.append(Header(position, roles, (says_text, len(roles), filled[position])))
            if "text" in roles and filled[position] >= max(2, usual):
                break
    if found:
        return max(found, key=lambda header: header.evidence)
    # One name may be missing, as it is above the index that pandas writes.
    least = usual - 1 if usual > 2 else usual
    position = next(position for position, count in enumerate(filled) if count >= least)
    alike = sum(len(row) == len(rows[position]) > 1 for row in rows[position:])
    return Header(position, set(), (False, 0, alike))


def table_under(header: Sequence[str], columns: Sequence[pa.Array]) -> pa.Table:
    """Name the columns. One that has neither a name nor a value is only a stray separator."""
    named: dict[str, pa.Array] = {}
    for number, (name, column) in enumerate(zip(header, columns, strict=True), 1):
        if name.strip() or cells.is_blank(cells.text_column(column)).false_count:
            name = name.strip() or f"column_{number}"
            # The suffix keeps a repeated name apart, while it still counts as a rival for its role.
            while name in named:
                name += "_"
            named[name] = column
    return pa.table(named)
