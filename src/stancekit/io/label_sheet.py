"""The label sheet: a table for people to fill in, which says in every row what it is for.

It needs no second file, so it survives being mailed, sorted and saved by a spreadsheet.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from stancekit.core.errors import InputError, listing
from stancekit.core.labels import canonical
from stancekit.io import cells, corpus, store, writers
from stancekit.io.columns import SHEET_MARK
from stancekit.io.options import ReadOptions

FORMAT = 1
#: The settled answer. A coder's own column is this, a colon and their name.
LABEL = "label"

Row = dict[str, str]


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv", ".tsv"):
        raise InputError(f"A label sheet is an .xlsx, .csv or .tsv file, and {path.name} is not.")


def column_of(coder: str | None) -> str:
    return f"{LABEL}: {coder}" if coder else LABEL


@dataclass
class Sheet:
    """A `random` sheet can correct an estimate, and a `training` one cannot. Each row has a key."""

    role: Literal["random", "training"]
    choices: tuple[str, ...]
    rows: list[Row]

    @property
    def columns(self) -> list[str]:
        names = {name: None for row in self.rows for name in row} | {LABEL: None}
        coders = [name for name in names if name.startswith(f"{LABEL}:")]
        others = [name for name in names if name not in coders]
        place = others.index(LABEL) + 1
        return [*others[:place], *coders, *others[place:]]

    @property
    def coders(self) -> list[str]:
        return [name[len(LABEL) + 1 :].strip() for name in self.columns if is_answer(name)][1:]

    def answers(self) -> list[str | None]:
        """The settled label or else, where all who answered agree, theirs."""
        columns = [name for name in self.columns if is_answer(name)]
        found = ([row[LABEL]] if row[LABEL] else map(row.get, columns) for row in self.rows)
        given = (set(filter(None, labels)) for labels in found)
        return [labels.pop() if len(labels) == 1 else None for labels in given]

    def write(self, path: Path) -> None:
        mark = json.dumps({"format": FORMAT, "role": self.role, "labels": self.choices})
        names = self.columns
        columns = [[row.get(name, "") for row in self.rows] for name in names]
        table = pa.table(
            list(map(cells.column_of, [*columns, [mark] * len(self.rows)])), [*names, SHEET_MARK]
        )
        with store.atomic(path) as draft, draft.open("wb") as file:
            if path.suffix.lower() == ".xlsx":
                lists = {name: self.choices for name in names if is_answer(name)}
                writers.xlsx(file, table.schema, [table], lists)
            else:
                writers.writer_for(path)(file, table.schema, [table])


def is_answer(column: str) -> bool:
    return column.partition(":")[0] == LABEL


def _tidy(name: str) -> str:
    """A header as we wrote it, after any change of case or spacing."""
    word, colon, coder = name.partition(":")
    if word.strip().lower() == LABEL and (coder.strip() or not colon):
        return column_of(coder.strip())
    return name


def _mark(marks: Iterable[str], name: str) -> dict[str, Any]:
    try:
        (mark,) = map(json.loads, set(marks))
        store.check_format(mark["format"], FORMAT, name)
        return {"role": mark["role"], "choices": tuple(mark["labels"])}
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"The column {SHEET_MARK} of {name} is not the same in every row, or was edited.\n"
            "Keep a sheet's rows as they were drawn, and change only the labels."
        ) from None


def is_sheet(table: corpus.Corpus) -> bool:
    return any(SHEET_MARK in part.types for part in table.filled_parts)


def read(data: Any) -> Sheet:
    table = corpus.read(data, ReadOptions(), needs_text=False)
    if not is_sheet(table) or len(table.filled_parts) != 1:
        raise InputError(
            f"{table.name} is no label sheet: it has no column {SHEET_MARK}.\n"
            "Make one with stancekit sample."
        )
    if note := table.unreadable_note():
        raise InputError(f"{table.name} is damaged. {note}\nMend those rows.")
    names = list(table.filled_parts[0].types)
    if missing := {"key", "text", LABEL} - set(map(_tidy, names)):
        raise InputError(f"{table.name} has lost the column {listing(missing)}.\nPut it back.")
    rows = [
        {_tidy(name): value or "" for name, value in zip(names, values, strict=True)}
        for block in table.blocks()
        for values in zip(*(cells.values_of(block.text(name)) for name in names), strict=True)
    ]
    sheet = Sheet(**_mark([row.pop(SHEET_MARK) for row in rows], table.name), rows=rows)
    if len({row["key"] for row in rows}) < len(rows):
        raise InputError(
            f"{table.name} has rows with the same key.\n"
            f'Keep each row once. A second coder\'s answers go in a column "{column_of("NAME")}".'
        )
    known = {canonical(choice): choice for choice in sheet.choices} | {"": ""}
    for row in rows:
        for name in filter(is_answer, row):
            if (label := known.get(canonical(row[name]))) is None:
                raise InputError(
                    f'{table.name} has the label "{listing([row[name]])}" in the row with the key '
                    f"{listing([row['key']])}.\nUse {listing(sheet.choices)}, or leave it empty."
                )
            row[name] = label
    return sheet
