"""The results of `estimate`, for programs, terminals and notebooks."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

from stancekit.core.errors import InputError, counted
from stancekit.core.printed import Printed
from stancekit.io import label_sheet, store, writers
from stancekit.pages.templating import page
from stancekit.text.tables import percent, plain_table

ALL_POSTS, ON_TOPIC = "all", "on-topic"
UNCORRECTED = "Uncorrected shares are counts of the model's labels, and can be far from the truth."
_MOST_LINES = 60

Table = tuple[list[str], list[list[str]]]


def check_destination(path: Path, inputs: Sequence[Path] = ()) -> None:
    writers.writer_for(path)
    store.check_destination(path, inputs)
    label_sheet.check_holds_no_answers(path)


@dataclass(frozen=True)
class Cell:
    """One label's share of a target's rows, or of a group of them. Shares run from 0 to 1."""

    target: str | None
    label: str
    share: float | None
    #: The 95% interval, where gold labels corrected the share.
    low: float | None
    high: float | None
    corrected: bool
    #: The share among the model's labels.
    uncorrected: float | None
    rows: int
    gold: int
    failed: int
    empty: int
    off_topic: int
    #: About how many more labels of this cell would bring the interval to the wanted width.
    more_labels: int | None = None
    group: str | None = None
    #: Where rows are off-topic: whether they count ("all") or not ("on-topic").
    scope: str | None = None

    @property
    def place(self) -> tuple[str | None, str | None, str | None]:
        return self.target, self.scope, self.group

    @property
    def figure(self) -> str:
        bounds = f" ({percent(self.low)} to {percent(self.high)})" if self.corrected else ""
        return percent(self.share) + bounds


@dataclass(frozen=True)
class Difference:
    """The share in `group` less that in `other`."""

    target: str | None
    label: str
    group: str
    other: str
    difference: float
    low: float | None
    high: float | None
    scope: str | None = None


@dataclass(frozen=True)
class Coefficient:
    """A term's effect on the log odds of `label`, against all other labels."""

    target: str | None
    label: str
    term: str
    coefficient: float
    standard_error: float | None
    low: float | None
    high: float | None
    corrected: bool


def records(items: Sequence[Cell | Difference | Coefficient]) -> list[dict[str, Any]]:
    return [
        {k: v for k, v in asdict(item).items() if v is not None or k not in ("group", "scope")}
        for item in items
    ]


def _title(target: str | None, scope: str | None = None) -> str:
    return (target or "all posts") + (", on-topic only" if scope == ON_TOPIC else "")


def table_of(cells: Sequence[Cell]) -> Table:
    """A line for each target and group, and a column for each label."""
    labels = list(dict.fromkeys(cell.label for cell in cells))
    counts = [
        n for n in ("gold", "failed", "empty", "off_topic") if any(getattr(c, n) for c in cells)
    ]
    has_groups, lines = any(cell.group is not None for cell in cells), []
    for _, found in groupby(cells, lambda cell: cell.place):
        figures = {cell.label: cell for cell in found}
        first = next(iter(figures.values()))
        lines.append(
            [
                _title(first.target, first.scope),
                *[first.group or ""] * has_groups,
                *(figures[label].figure if label in figures else "" for label in labels),
                *(f"{getattr(first, name):,}" for name in ("rows", *counts)),
                "" if first.corrected else "uncorrected",
            ]
        )
    names = [name.replace("_", "-") for name in counts]
    return [
        "target",
        *["group"] * has_groups,
        *(f"{n} %" for n in labels),
        "rows",
        *names,
        "",
    ], lines


def differences_table(differences: Sequence[Difference]) -> Table:
    lines = [
        [
            _title(own.target, own.scope),
            f"{own.group} less {own.other}",
            own.label,
            f"{100 * own.difference:+.1f}",
            "uncorrected" if own.low is None else f"{percent(own.low)} to {percent(own.high)}",
        ]
        for own in differences
    ]
    return ["target", "groups", "label", "points", "95% interval"], lines


def _coefficients_table(coefficients: Sequence[Coefficient]) -> Table:
    lines = [
        [
            _title(own.target),
            own.label,
            own.term,
            f"{own.coefficient:.3f}",
            "" if own.standard_error is None else f"{own.standard_error:.3f}",
            f"{own.low:.3f} to {own.high:.3f}" if own.corrected else "uncorrected",
        ]
        for own in coefficients
    ]
    return ["target", "label", "term", "log odds", "error", "95% interval"], lines


@dataclass(repr=False)
class Estimate(Printed):
    cells: list[Cell]
    unit: str = "post"
    differences: list[Difference] = field(default_factory=list)
    coefficients: list[Coefficient] = field(default_factory=list)
    width: float = 0.1
    #: About how many more random labels would make every interval as narrow as `width`.
    more_labels: int | None = None
    notes: list[str] = field(default_factory=list)
    #: Rows of the sheet that have no answer yet.
    waiting: int = 0
    #: The files that it was made from, which `save` does not replace.
    inputs: Sequence[Path] = ()

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.cells)

    def to_list(self) -> list[dict[str, Any]]:
        """The cells, as `pandas.DataFrame` takes them."""
        return records(self.cells)

    def save(self, path: str | PathLike[str], part: str = "cells") -> None:
        """Write the `cells`, `differences` or `coefficients` as a table."""
        check_destination(path := Path(path), self.inputs)
        if not (rows := self.records_of(part)):
            raise InputError("\n".join([f"There are no {part} to write.", *self.notes]))
        writers.write_records(path, rows)

    def records_of(self, part: str) -> list[dict[str, Any]]:
        return records(getattr(self, part))

    @property
    def remarks(self) -> list[str]:
        kinds, lines = {cell.corrected for cell in self.cells}, []
        if True in kinds:
            lines.append(f"Shares of {self.unit}s, corrected by gold labels, with 95% intervals.")
        if False in kinds:
            has_gold = True in kinds or self.waiting or any(cell.gold for cell in self.cells)
            mend = "They have too few gold labels." if has_gold else "Give --gold to correct them."
            lines.append(f"{UNCORRECTED} {mend}")
        if self.more_labels:
            to_draw = self.more_labels - self.waiting
            lines.append(
                f"Intervals no wider than {100 * self.width:g} points take about "
                f"{counted(self.more_labels, 'more label')}."
                + f" Add rows: stancekit sample PREDICTIONS -o SHEET --more -n {to_draw}"
                * (to_draw > 0)
            )
        return lines + self.notes

    def _tables(self) -> list[Table]:
        tables = table_of(self.cells), differences_table(self.differences)
        return [table for table in (*tables, _coefficients_table(self.coefficients)) if table[1]]

    def __str__(self) -> str:
        parts = [
            plain_table(header, lines[:_MOST_LINES])
            + f"\n... and {len(lines) - _MOST_LINES:,} more, which -o and --json give."
            * (len(lines) > _MOST_LINES)
            for header, lines in self._tables()
        ]
        return "\n\n".join([*parts, "\n".join(self.remarks)])

    def _repr_html_(self) -> str:
        return page("tables.html", tables=self._tables(), remarks=self.remarks)
