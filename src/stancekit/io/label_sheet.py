"""The label sheet: a table for people to fill in, which says in every row what it is for.

It needs no second file, so it survives being mailed, sorted and saved by a spreadsheet.
"""

import io
import json
import shutil
import zipfile
import zlib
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
from stancekit.io import cells, corpus, sidecar, store, writers
from stancekit.io.columns import SHEET_MARK
from stancekit.io.options import ReadOptions
from stancekit.io.part import Part

FORMAT = 1
#: The settled answer. A coder's own column is this, a colon and their name.
LABEL = "label"

#: The coder who answered before the sheet had coders.
FIRST = "first"
_OUR_COLUMNS = {
    *("target", "description", "thread", "text", "images", LABEL, "id", "key"),
    *("stratum", "chance", "suggestion"),
}
_HEADER_BYTES = 1 << 20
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
    #: Where `editing` kept the file as another program had saved it.
    copy: Path | None = field(default=None, compare=False)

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

    def unsettle(self) -> None:
        """Make the column label a coder's. With one other coder, it can have settled nothing."""
        if FIRST not in self.coders and any(row[LABEL] for row in self.rows):
            for row in self.rows:
                row[column_of(FIRST)], row[LABEL] = row[LABEL], ""

    def to_bytes(self, path: Path) -> bytes:
        facts = {"format": FORMAT, "role": self.role, "labels": self.choices}
        mark = json.dumps(facts | ({"design": self.design} if self.design else {}))
        names, file = self.columns, io.BytesIO()
        columns = [[row.get(name, "") for row in self.rows] for name in names]
        table = pa.table(
            list(map(cells.column_of, [*columns, [mark] * len(self.rows)])), [*names, SHEET_MARK]
        )
        if path.suffix.lower() == ".xlsx":
            lists = {name: self.choices for name in names if is_answer(name)}
            writers.xlsx(file, table.schema, [table], lists, self.design.get("hidden", ()))
        else:
            writers.writer_for(path)(file, table.schema, [table])
        return file.getvalue()

    def write(self, path: Path) -> None:
        with store.atomic(path) as draft:
            draft.write_bytes(self.to_bytes(path))


def is_answer(column: str) -> bool:
    return column.partition(":")[0] == LABEL


def _tidy(name: str) -> str:
    """A header as we wrote it, after any change of case or spacing."""
    word, colon, coder = name.partition(":")
    if word.strip().lower() == LABEL and (coder.strip() or not colon):
        return column_of(coder.strip())
    return plain if (plain := name.strip().lower()) in {*_OUR_COLUMNS, SHEET_MARK} else name


def _mark(marks: Iterable[str], name: str) -> dict[str, Any]:
    try:
        (mark,) = map(json.loads, set(marks))
        store.check_format(mark["format"], FORMAT, name)
        design = mark.get("design", {})
        return {"role": mark["role"], "choices": tuple(mark["labels"]), "design": design}
    except InputError:
        raise
    except ValueError, KeyError, TypeError:
        raise InputError(
            f"The column {SHEET_MARK} of {name} is not the same in every row, or was edited.\n"
            "Keep a sheet's rows as they were drawn, and change only the labels."
        ) from None


def is_sheet(table: corpus.Corpus) -> bool:
    return any(map(has_mark, table.filled_parts))


def has_mark(part: Part) -> bool:
    return SHEET_MARK in map(_tidy, part.types)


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


def _answer_from(column: str, sheet: Sheet, part: Part) -> None:
    """Make this column the sheet's only answers."""
    if not (own := part.columns.named(column)):
        raise InputError(
            f'{part.source.name} has no column "{column}". It has: {listing(sheet.columns)}.'
        )
    sheet.rows = [
        {name: value for name, value in row.items() if not is_answer(name)}
        | {LABEL: row[_tidy(own)]}
        for row in sheet.rows
    ]


def _spell_answers(sheet: Sheet, part: Part) -> None:
    """Write each answer as its label is spelled, and tell of all that are no label at once."""
    exact = {choice.casefold(): choice for choice in ("", *sheet.choices)}
    known = {canonical(choice): choice for choice in sheet.choices}
    meant = {canonical(str(key)): value for key, value in part.options.label_map.items()}
    numbers, wrong = (number for block in part.blocks() for number in block.numbers), []
    for row, number in zip(sheet.rows, numbers, strict=True):
        for name in filter(is_answer, row):
            said = meant.get(canonical(row[name]), row[name])
            if (label := exact.get(said.strip().casefold(), known.get(canonical(said)))) is None:
                wrong.append(f'"{listing([row[name]])}" in {part.source.unit} {number}')
            row[name] = label or ""
    if wrong:
        raise InputError(
            f"{part.source.name} has the label {listing(wrong)}.\n"
            f"Use {listing(sheet.choices)}, or leave it empty."
        )


def in_part(part: Part) -> Sheet:
    file = part.source.name
    names = list(part.types)
    if missing := {"key", "text", LABEL} - set(map(_tidy, names)):
        raise InputError(f"{file} has lost the column {listing(missing)}.\nPut it back.")
    spellings = Counter(_tidy(name).rstrip("_").casefold() for name in names)
    if twice := [
        name
        for name, count in spellings.items()
        if count > 1 and (is_answer(name) or name in _OUR_COLUMNS)
    ]:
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
    if part.options.label_column:
        _answer_from(part.options.label_column, sheet, part)
    _spell_answers(sheet, part)
    if len(sheet.coders) == 1:
        sheet.unsettle()
    return sheet


def _is_as_we_wrote_it(path: Path, sheet: Sheet) -> bool:
    """A spreadsheet may have added a title, colours, notes or other sheets, which we would drop."""
    if path.suffix.lower() != ".xlsx":
        return path.read_bytes() == sheet.to_bytes(path)
    with zipfile.ZipFile(path) as archive:
        return {name for name in archive.namelist() if name.startswith("xl/")} <= _OUR_PARTS


def is_untouched(path: Path) -> bool:
    """Whether it is a sheet that holds nobody's work."""
    with suppress(InputError, zipfile.BadZipFile):
        sheet = read(path)
        is_blank = not any(sheet.votes()) and set(sheet.columns) <= _OUR_COLUMNS
        return is_blank and _is_as_we_wrote_it(path, sheet)
    return False


def check_holds_no_answers(path: Path) -> None:
    """Refuse an output that would replace people's work, even in a sheet that they damaged."""
    if not path.is_file() or path.suffix.lower() not in _SUFFIXES or sidecar.beside(path).exists():
        return
    with path.open("rb") as file:
        starts = [file.read(_HEADER_BYTES).replace(b"\0", b"")]
    with suppress(zipfile.BadZipFile, zlib.error), zipfile.ZipFile(path) as archive:
        starts += [archive.open(name).read(_HEADER_BYTES) for name in archive.namelist()]
    if any(SHEET_MARK.encode() in start.lower() for start in starts) and not is_untouched(path):
        raise InputError(f"{path} is a label sheet that holds answers. Give -o another name.")


@contextmanager
def editing(path: Path) -> Iterator[Sheet]:
    """The sheet as it is now, written back afterwards. Others may have changed it meanwhile."""
    try:
        with FileLock(path.with_name(f".{path.name}.lock")):
            is_ours = _is_as_we_wrote_it(path, sheet := read(path))
            before = [dict(row) for row in sheet.rows]
            yield sheet
            if sheet.rows == before:
                return
            if not is_ours:
                now = f"{datetime.now():%Y%m%d-%H%M%S-%f}"
                sheet.copy = path.with_stem(f"{path.stem}.before-{now}")
                shutil.copy2(path, sheet.copy)
            sheet.write(path)
    except OSError as error:
        raise StancekitError(
            f"{path} cannot be written: {error.strerror}.\n"
            "Close it in other programs, and try again."
        ) from error
