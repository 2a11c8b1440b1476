"""Gather the report: shares, trends, groups, each side's posts, and the model's accuracy."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from stancekit.core.answers import OFF_TOPIC, Array
from stancekit.core.errors import InputError, counted
from stancekit.io import sidecar, store
from stancekit.io.pseudonyms import names_people
from stancekit.pages import charts
from stancekit.pages.colours import colours_of
from stancekit.pages.templating import page
from stancekit.stats.shares import Gold, corrected_shares
from stancekit.study.finding import grouping
from stancekit.study.finding.estimates import (
    ON_TOPIC,
    UNCORRECTED,
    Cell,
    Table,
    differences_table,
    table_of,
)
from stancekit.study.finding.estimating import Study, differences
from stancekit.study.finding.gold import unanswered_note
from stancekit.study.finding.methods_paragraph import methods_paragraph
from stancekit.study.finding.population import Groups
from stancekit.study.finding.sides import Side, sides_of
from stancekit.text.tables import percent

_TARGETS, _TARGETS_LISTED, _GROUPS, _PERIODS = 12, 200, 12, 120
_POSTS_READ = 40_000
#: With fewer gold labels or posts than this in a period, a trend is mostly noise.
_GOLD_IN_A_PERIOD, _POSTS_IN_A_PERIOD = 15, 30


def check_destination(path: Path, inputs: Sequence[Path] = ()) -> None:
    store.check_suffix(path, (".html", ".htm"))
    store.check_destination(path, inputs)


@dataclass(frozen=True)
class Report:
    methods: str
    notes: list[str]
    _values: Mapping[str, Any]

    def to_html(self) -> str:
        return page("report.html", methods=self.methods, notes=self.notes, **self._values)

    def _repr_html_(self) -> str:
        return page("report_body.html", methods=self.methods, notes=self.notes, **self._values)

    def __repr__(self) -> str:
        return "\n".join([self.methods, *self.notes])

    def save(self, path: str | PathLike[str]) -> None:
        check_destination(path := Path(path))
        store.write_text(path, self.to_html())


@dataclass(frozen=True)
class _Division:
    title: str
    groups: Groups | None
    #: For periods, the time of each.
    places: Mapping[str, float] | None = None


def _over_time(study: Study, field: str) -> _Division | None:
    population = study.population
    seconds = np.where(study.is_wanted, grouping.times_of(population), np.nan)
    if np.isnan(seconds).all():
        return None
    if (period := field.lower()) not in grouping.PERIODS:
        room = (
            len(study.labels.gold.within(study.is_wanted)) / _GOLD_IN_A_PERIOD
            if study.labels
            else study.is_wanted.sum() / _POSTS_IN_A_PERIOD
        )
        period = grouping.fitting_period(
            seconds, np.clip(room / len(population.targets.names), 4, 60)
        )
    groups = grouping.by_period(seconds, period)
    if len(groups.names) > _PERIODS:
        raise InputError(
            f"By {period}, these posts make {len(groups.names):,} periods, and a report draws up "
            f"to {_PERIODS}.\nGive --by a longer period, or use estimate."
        )
    first_rows = np.unique(groups.codes, return_index=True)[1]
    starts = grouping.period_starts(seconds[first_rows], period)
    places = {n: own for n, own in zip(groups.names, starts.tolist(), strict=True) if own == own}
    return _Division(f"By {period}", groups, places) if len(places) > 1 else None


def _divisions(
    study: Study, by: Sequence[str], with_authors: bool, notes: list[str]
) -> list[_Division]:
    population, found = study.population, [_Division("", None)]
    periods = [field for field in by if grouping.is_period(population, field)]
    for period in periods or [""] * population.corpus.has("date"):
        try:
            found += filter(None, [_over_time(study, period)])
        except InputError as error:
            if period:
                raise
            notes.append(f"There is no trend. {error}")
    columns = population.corpus.filled_parts[0].columns
    for field in by:
        name = columns.named(field) or field
        is_personal = names_people(name) or name in map(columns.find, ("author", "id", "text"))
        if is_personal and not with_authors:
            raise InputError(f"--by {field} could name people in the report.\nAdd --authors.")
        if field not in periods and field.lower() != "target":
            found.append(_Division(f"By {field}", grouping.by_fields(population, [field])))
    return found


def _view(
    division: _Division, cells: Sequence[Cell], target: str, colours: Mapping[str, str]
) -> dict[str, Any]:
    title, caption = division.title, ""
    if cells[0].scope == ON_TOPIC:
        title = f"{title or 'Shares'}, on-topic posts only"
    sizes = {cell.group: cell.rows for cell in cells}
    if division.places is None and len(sizes) > _GROUPS:
        largest = set(sorted(sizes, key=lambda group: -sizes[group])[:_GROUPS])
        cells = [cell for cell in cells if cell.group in largest]
        caption = f"The {_GROUPS} largest of {len(sizes):,} groups. "
    points = [
        charts.Point(cell.group or "", cell.label, cell.share, cell.low, cell.high)
        for cell in cells
        if cell.share is not None and (division.places is None or cell.group in division.places)
    ]
    name, is_trend = f"{target}. {title}", division.places is not None
    if any(cell.corrected for cell in cells):
        caption += f"{'Bands' if is_trend else 'Whiskers'} are 95% intervals. "
    if not all(cell.corrected for cell in cells):
        caption += f"{'Hollow points' if is_trend else 'Pale bars'} are uncorrected."
    gaps = differences(cells, is_trend) if len(sizes) <= 2 * _GROUPS else []
    return {
        "title": title,
        "caption": caption,
        "chart": charts.trend(name, points, division.places, colours)
        if division.places
        else charts.bars(name, points, colours),
        "tables": [_without_target(table) for table in (table_of(cells), differences_table(gaps))],
    }


def _without_target(table: Table) -> Table:
    return table[0][1:], [line[1:] for line in table[1]]


def _accuracy(study: Study, title: str, groups: Groups) -> Table:
    """Weighted as the sample was drawn, and over the gold rows that the model answered."""
    assert study.labels
    population, count = study.population, len(groups.names)
    kept = study.labels.covers & study.is_counted & (population.answers.chosen >= 0)
    gold, cells = study.labels.gold.within(kept), groups.codes[kept]
    chosen = np.array(list(map(study.names.index, population.labels)))[
        population.answers.chosen[kept]
    ]
    right = gold.truth[np.arange(len(gold)), chosen[gold.rows]]
    checked = Gold(gold.rows, np.stack([right, 1 - right], 1), gold.chances)
    found = corrected_shares(
        cells, np.ones(len(cells)), np.zeros((len(cells), 2)), checked, count, 0
    )
    sizes = np.bincount(cells[gold.rows], minlength=count)
    lines = [
        [
            groups.names[place] or "all",
            f"{sizes[place]:,}",
            percent(found.share[place, 0]),
            f"{percent(found.low[place, 0])} to {percent(found.high[place, 0])}",
        ]
        for place in np.sort(np.argsort(-sizes, kind="stable")[:_PERIODS])
        if not np.isnan(found.share[place, 0])
    ]
    return [title, "gold rows", "right %", "95% interval"], lines


def _sides(study: Study, codes: Array, with_authors: bool) -> list[list[Side]]:
    population, rng = study.population, np.random.default_rng(0)
    answered = study.is_counted & (population.answers.chosen >= 0)
    every = [np.flatnonzero(answered & (population.targets.codes == code)) for code in codes]
    samples = [rng.permutation(rows)[: _POSTS_READ // len(codes)] for rows in every]
    posts = iter(population.examples(np.concatenate(samples)))
    return [
        sides_of(population, rows, own, [next(posts).post.text for _ in own], with_authors)
        for rows, own in zip(every, samples, strict=True)
    ]


def report(study: Study, by: Sequence[str], with_authors: bool, title: str | None) -> Report:
    population, notes = study.population, study.notes
    divisions, targets = _divisions(study, by, with_authors, notes), population.targets
    sizes = np.bincount(targets.codes, study.is_counted & population.is_member)
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    colours, whole = colours_of([*study.names, OFF_TOPIC]), study.cells()
    views: dict[str, list[dict[str, Any]]] = {targets.names[code]: [] for code in ranked[:_TARGETS]}
    for division in divisions:
        parts: dict[tuple[str, str | None], list[Cell]] = defaultdict(list)
        for cell in study.cells(division.groups) if division.groups else whole:
            parts[cell.target or "", cell.scope].append(cell)
        for (target, _), cells in parts.items():
            if target in views:
                views[target].append(_view(division, cells, target, colours))
    if len(ranked) > _TARGETS:
        notes.append(f"Only the {_TARGETS} largest of {len(ranked):,} targets have a section.")
    listed = {targets.names[code] for code in ranked[:_TARGETS_LISTED]}
    accuracy = []
    if study.labels:
        everything = Groups(np.zeros(len(population), int), [""])
        named = [("", everything), *[("By target", targets)] * (len(ranked) > 1)]
        named += [(own.title, own.groups) for own in divisions if own.groups]
        accuracy = [table for own in named if (table := _accuracy(study, *own))[1]]
    labelled = len(study.labels.gold.within(study.is_counted)) if study.labels else 0
    gold = f", corrected by {counted(labelled, 'gold label')}" if study.labels else ""
    sides = _sides(study, ranked[:_TARGETS], with_authors)
    warning = "" if study.labels else f"{UNCORRECTED} Label a sample to correct them."
    if study.labels and study.labels.waiting:
        warning = unanswered_note(study.labels.waiting)
    if not population.sidecars and population.corpus.paths:
        notes.append(f"The model is unknown: no {sidecar.SUFFIX} lies beside the predictions.")
    values = {
        "title": title or "Who is for and who is against",
        "lead": f"Shares of {study.unit}s in {counted(int(sizes.sum()), 'row')}{gold}.",
        "warning": warning,
        "overview": table_of([cell for cell in whole if (cell.target or "") in listed]),
        "sections": [
            {"target": name or "All posts", "views": own, "sides": said}
            for (name, own), said in zip(views.items(), sides, strict=True)
        ],
        "colours": colours,
        "accuracy": accuracy,
    }
    return Report(methods_paragraph(study), notes, values)
