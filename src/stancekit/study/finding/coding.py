"""People's work on a label sheet: who answers where, how far they agree, and merging copies."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from stancekit.core.errors import InputError, counted, listing
from stancekit.core.printed import Printed
from stancekit.io import label_sheet
from stancekit.io.label_sheet import FIRST, LABEL, Row, Sheet, column_of
from stancekit.stats.reliability import cohens_kappa, krippendorffs_alpha


def _figure(value: float | None) -> str:
    return "not defined" if value is None else f"{value:.2f}"


@dataclass(frozen=True)
class Pair:
    coders: tuple[str, str]
    rows: int
    kappa: float | None


@dataclass(frozen=True, repr=False)
class Agreement(Printed):
    rows: int
    answered: int
    #: Rows on which coders differ, and that nobody has settled.
    disputed: int
    coders: list[str]
    alpha: float | None
    pairs: list[Pair]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        lines = [f"{self.answered:,} of {counted(self.rows, 'row')} have an answer."]
        lines += [f"Krippendorff's alpha: {_figure(self.alpha)}."] * bool(self.pairs)
        lines += [
            f"Cohen's kappa of {' and '.join(pair.coders)}: {_figure(pair.kappa)}, on "
            f"{counted(pair.rows, 'row')}."
            for pair in self.pairs
        ]
        if self.disputed:
            lines.append(f"Coders differ on {counted(self.disputed, 'row')}. Use --settle.")
        return "\n".join(lines)


def agreement(sheet: Sheet) -> Agreement:
    place_of, coders = {label: place for place, label in enumerate(sheet.choices)}, sheet.coders
    given = [[place_of.get(row[column_of(name)], -1) for name in coders] for row in sheet.rows]
    answers, votes = np.array(given, int).reshape(len(given), len(coders)), sheet.votes()
    pairs = [
        Pair((coders[one], coders[other]), both, cohens_kappa(answers[:, one], answers[:, other]))
        for one, other in combinations(range(len(coders)), 2)
        if (both := int((answers[:, [one, other]] >= 0).all(1).sum()))
    ]
    disputed = sum(len(set(own)) > 1 for own in votes)
    answered = sum(map(bool, votes))
    return Agreement(len(votes), answered, disputed, coders, krippendorffs_alpha(answers), pairs)


def coders_answers(sheet: Sheet, row: Row) -> dict[str, str]:
    return {name: label for name in sheet.coders if (label := row[column_of(name)])}


def column_for(sheet: Sheet, coder: str) -> str:
    """The coder's column, added if it is new."""
    if not (coder := " ".join(coder.replace("_", " ").split())) or len(coder) > 60:
        raise InputError("A coder's name has from 1 to 60 characters.")
    if not sheet.coders:
        sheet.unsettle()
    name = column_of(
        next((own for own in sheet.coders if own.casefold() == coder.casefold()), coder)
    )
    for row in sheet.rows:
        row.setdefault(name, "")
    return name


def _drop_inherited(copy: Sheet, sheet: Sheet) -> None:
    """Answers that a copy came with are not its coder's, and would pass for perfect agreement."""
    name = column_of(FIRST) if sheet.coders else LABEL
    given = {row["key"]: row[name] for row in sheet.rows if row.get(name)}
    shared = [row for row in copy.rows if row["key"] in given]
    if not copy.coders and all(row[LABEL] == given[row["key"]] for row in shared):
        for row in shared:
            row[LABEL] = ""


def merge(path: Path, copies: Sequence[Path]) -> None:
    """A copy with no coder's column stands for one coder, who is named after its file."""
    if len({file.stem.casefold() for file in copies}) < len(copies):
        raise InputError("Two copies have the same name. Name each file after its coder.")
    with label_sheet.editing(path) as sheet:
        row_of = {row["key"]: row for row in sheet.rows}
        for file in copies:
            copy = label_sheet.read(file)
            if copy.choices != sheet.choices or any(row["key"] not in row_of for row in copy.rows):
                raise InputError(f"{file} is no copy of {path}: it has other rows or labels.")
            _drop_inherited(copy, sheet)
            columns = {column_of(name): column_for(sheet, name) for name in copy.coders}
            columns[LABEL] = LABEL if copy.coders else column_for(sheet, file.stem)
            for row, (theirs, ours) in (
                (row, both) for row in copy.rows for both in columns.items()
            ):
                known = row_of[row["key"]]
                if row[theirs] and known[ours] not in ("", row[theirs]):
                    raise InputError(
                        f'{file} and {path} differ under "{ours}", in the row with the key '
                        f"{listing([row['key']])}.\nMend one of them, or rename the copy's column."
                    )
                known[ours] = row[theirs] or known[ours]
