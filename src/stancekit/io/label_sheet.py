"""The label sheet: a table for people to fill in, which says in every row what it is for.

It needs no second file, so it survives being mailed, sorted and saved by a spreadsheet.
"""

import json
import shutil
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
from filelock import FileLock

from stancekit.core.errors import InputError, StancekitError, listing
from stancekit.core.labels import canonical
from stancekit.io import cells, corpus, store, writers
from stancekit.io.columns import SHEET_MARK
from stancekit.io.options import ReadOptions
from stancekit.io.part import Part

FORMAT = 1
#: The settled answer. A coder's own column is this, a colon and their name.
LABEL = "label"

_SUFFIXES = (".xlsx", ".csv", ".tsv")
_OUR_PARTS = {
    "xl/workbook.xml",
    "xl/_rels/workbook.xml.rels",
    "xl/worksheets/sheet1.xml",
    "xl/styles.xml",
    "xl/theme/theme1.xml",
}

Row = dict[str, str]


def check_name(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"A label sheet is an .xlsx, .csv or .tsv file, and {path.name} is not.")


def column_of(coder: str | None) -> str:
    return f"{LABEL}: {coder}" if coder else LABEL


@dataclass
class Sheet:
    """A `random` sheet can correct an estimate, and a `training` one cannot. Each row has a key."""

    role: Literal["random", "training"]
    choices: tuple[str, ...]
    rows: list[Row]
    #: How `sample` drew it, and from what.
    design: dict[str, Any] = field(default_factory=dict)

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

    def votes(self) -> list[list[str]]:
        """For each row, the settled label or else those of its coders."""
        columns = [name for name in self.columns if is_answer(name)]
        found = ([row[LABEL]] if row[LABEL] else map(row.get, columns) for row in self.rows)
        return [list(filter(None, labels)) for labels in found]

    def answers(self) -> list[str | None]:
        """The settled label or else, where all who answered agree, theirs."""
        return [own[0] if len(set(own)) == 1 else None for own in self.votes()]

    def write(self, path: Path) -> None:
        facts = {"format": FORMAT, "role": self.role, "labels": self.choices}
        mark = json.dumps(facts | ({"design": self.design} if self.design else {}))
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
        design = mark.get("design", {})
        return {"role": mark["role"], "choices": tuple(mark["labels"]), "design": design}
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
    return in_part(table.filled_parts[0])


def in_part(part: Part) -> Sheet:
    file = part.source.name
    names = list(part.types)
    if missing := {"key", "text", LABEL} - set(map(_tidy, names)):
        raise InputError(f"{file} has lost the column {listing(missing)}.\nPut it back.")
    spellings = Counter(_tidy(name).rstrip("_").casefold() for name in names)
    if twice := [name for name, count in spellings.items() if count > 1 and is_answer(name)]:
        raise InputError(
            f'{file} has the column "{listing(twice)}" twice.\n'
            f'Give each coder a column of their own, named as in "{column_of("NAME")}".'
        )
    rows = [
        {_tidy(name): value or "" for name, value in zip(names, values, strict=True)}
        for block in part.blocks()
        for values in zip(*(cells.values_of(block.text(name)) for name in names), strict=True)
    ]
    sheet = Sheet(**_mark([row.pop(SHEET_MARK) for row in rows], file), rows=rows)
    if len({row["key"] for row in rows}) < len(rows):
        raise InputError(
            f"{file} has rows with the same key.\n"
            f'Keep each row once. A second coder\'s answers go in a column "{column_of("NAME")}".'
        )
    known = {canonical(choice): choice for choice in sheet.choices} | {"": ""}
    for row in rows:
        for name in filter(is_answer, row):
            if (label := known.get(canonical(row[name]))) is None:
                raise InputError(
                    f'{file} has the label "{listing([row[name]])}" in the row with the key '
                    f"{listing([row['key']])}.\nUse {listing(sheet.choices)}, or leave it empty."
                )
            row[name] = label
    return sheet


def check_holds_no_answers(path: Path, advice: str = "Give -o another name.") -> None:
    """Refuse an output that would replace people's work, even in a sheet that they damaged."""
    if not path.is_file() or path.suffix.lower() not in _SUFFIXES:
        return
    if path.suffix.lower() != ".xlsx":
        with path.open("rb") as file:
            if SHEET_MARK.encode() not in file.read(1 << 16).replace(b"\0", b""):
                return
    has_answers = False
    with suppress(InputError):
        table = corpus.read(path, ReadOptions(), needs_text=False)
        names = [name for part in table.parts for name in part.types if is_answer(_tidy(name))]
        has_answers = is_sheet(table) and any(any(table.values(name)) for name in names)
    if has_answers:
        raise InputError(f"{path} is a label sheet that holds answers.\n{advice}")


def _keep_their_copy(path: Path) -> None:
    """We write one sheet of values, and a spreadsheet may have added colours, notes and sheets."""
    if path.suffix.lower() != ".xlsx":
        return
    with zipfile.ZipFile(path) as archive:
        parts = {name for name in archive.namelist() if name.startswith("xl/")}
    if parts - _OUR_PARTS:
        shutil.copy2(path, path.with_stem(f"{path.stem}.before-{datetime.now():%Y%m%d-%H%M%S-%f}"))


@contextmanager
def editing(path: Path) -> Iterator[Sheet]:
    """The sheet as it is now, written back afterwards. Others may have changed it meanwhile."""
    try:
        with FileLock(path.with_name(f".{path.name}.lock")):
            yield (sheet := read(path))
            _keep_their_copy(path)
            sheet.write(path)
    except OSError as error:
        raise StancekitError(
            f"{path} cannot be written: {error.strerror}.\n"
            "Close it in other programs, and try again."
        ) from error
