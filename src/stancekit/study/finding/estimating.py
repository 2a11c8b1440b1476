"""Each label's share of each target's rows, corrected where there are gold labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from stancekit.core.answers import OFF_TOPIC, Array
from stancekit.core.errors import InputError, counted
from stancekit.core.labels import NEUTRAL
from stancekit.io.findings import notes_on
from stancekit.stats import shares as statistics
from stancekit.study.finding import grouping
from stancekit.study.finding.estimates import ALL_POSTS, ON_TOPIC, Cell, Difference, Estimate
from stancekit.study.finding.gold import Labels
from stancekit.study.finding.population import Groups, Population

MOST_CELLS = 200_000
_MOST_PAIRED = 6


def _number(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 6)


@dataclass
class Study:
    """What is counted, and the gold labels that correct it."""

    population: Population
    labels: Labels | None
    unit: str = "post"
    reposts: bool = True
    where: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.unit not in ("post", "author"):
            raise InputError(f'--unit was given "{self.unit}". Give post or author.')
        self.names = self.labels.names if self.labels else self.population.labels
        self.is_wanted: Array = np.full(len(self.population), True)
        for condition in self.where:
            self.is_wanted &= grouping.meeting(self.population, condition)
        if not (self.is_wanted & self.population.is_member).any():
            raise InputError("No row with content meets every --where.")
        self.is_counted: Array = self.is_wanted.copy()
        if not self.reposts:
            self.is_counted &= ~self.population.is_repost
            if not self.is_counted.any():
                raise InputError("Every row is a repost. Leave out --no-reposts.")

    @cached_property
    def scores(self) -> Array:
        """The model's guess at each label of each row. Gold labels correct any guess alike."""
        population = self.population
        answers, classes = population.answers, len(population.labels)
        certain = np.eye(classes + 1)[answers.chosen, :classes]
        own = np.where(np.isnan(answers.probabilities), certain, answers.probabilities)
        own[answers.chosen < 0] = own[answers.chosen >= 0].mean(0)
        scores = np.zeros((len(own), len(self.names)))
        scores[:, list(map(self.names.index, population.labels))] = own
        if NEUTRAL in self.names:
            scores[population.is_off_topic] = np.array(self.names) == NEUTRAL
        return scores

    def weights(self, rows: Array, cell_of: Array) -> Array:
        if self.unit == "author":
            return self.population.author_weights(rows, cell_of[rows])
        return np.ones(len(rows))

    def _uncorrected(self, cell_of: Array, kept: Array, count: int) -> Array:
        """The last column is for off-topic rows."""
        population = self.population
        rows = np.flatnonzero(kept & ((population.answers.chosen >= 0) | population.is_off_topic))
        places = np.array([*map(self.names.index, population.labels), len(self.names)])
        chosen = np.eye(len(self.names) + 1)[places[population.answers.chosen[rows]]]
        return statistics.means(cell_of[rows], self.weights(rows, cell_of), chosen, count)

    def _corrected(
        self, cell_of: Array, kept: Array, count: int, width: float
    ) -> tuple[statistics.Shares, Array, Array]:
        """With each cell's number of gold labels, and the number that each interval wants."""
        if not self.labels or not len(
            gold := self.labels.gold.within(kept := kept & self.labels.covers)
        ):
            nothing = np.full((count, len(self.names)), np.nan)
            return statistics.Shares(*[nothing] * 4), np.zeros(count, int), nothing
        rows = np.flatnonzero(kept)
        own, weights = cell_of[rows], self.weights(rows, cell_of)
        found = statistics.corrected_shares(own, weights, self.scores[rows], gold, count)
        sizes, labelled = (np.bincount(c, minlength=count) for c in (own, own[gold.rows]))
        return found, labelled, statistics.labels_needed(found, labelled, sizes, width)

    def _cells(self, groups: Groups | None, scope: str | None, width: float) -> Iterator[Cell]:
        population, size = self.population, len(groups.names) if groups else 1
        places = population.targets.codes * size + (groups.codes if groups else 0)
        places, cell_of = np.unique(places, return_inverse=True)
        if (count := len(places)) > MOST_CELLS:
            raise InputError(
                f"These targets and groups make {count:,} cells, and the limit is {MOST_CELLS:,}.\n"
                "Give --by a field with fewer values."
            )
        in_scope = self.is_counted & ~(population.is_off_topic & (scope == ON_TOPIC))
        kept = in_scope & population.is_member
        marks = kept, population.answers.failed, ~population.is_member, population.is_off_topic
        rows, failed, empty, off_topic = (
            np.bincount(cell_of[in_scope & own], minlength=count) for own in marks
        )
        counted_labels = self._uncorrected(cell_of, kept, count)
        found, gold, needed = self._corrected(cell_of, kept, count, width)
        for cell in np.flatnonzero(rows + empty).tolist():
            target, group = divmod(int(places[cell]), size)
            is_corrected = not np.isnan(found.share[cell, 0])
            names = self.names + (OFF_TOPIC,) * (scope == ALL_POSTS and not is_corrected)
            for place, label in enumerate(names):
                raw, at = _number(counted_labels[cell, place]), (cell, place)
                yield Cell(
                    population.targets.names[target] or None,
                    label,
                    _number(found.share[at]) if is_corrected else raw,
                    _number(found.low[at]) if is_corrected else None,
                    _number(found.high[at]) if is_corrected else None,
                    is_corrected,
                    raw,
                    int(rows[cell]),
                    int(gold[cell]),
                    int(failed[cell]),
                    int(empty[cell]),
                    int(off_topic[cell]),
                    more_labels=int(needed[at] - gold[cell]) if is_corrected else None,
                    group=groups.names[group] if groups else None,
                    scope=scope,
                )

    def cells(self, groups: Groups | None = None, width: float = 0.1) -> list[Cell]:
        scopes = (ALL_POSTS, ON_TOPIC) if self.population.is_off_topic.any() else (None,)
        found = [cell for scope in scopes for cell in self._cells(groups, scope, width)]
        place_of = {name or None: n for n, name in enumerate(self.population.targets.names)}
        return sorted(found, key=lambda cell: place_of[cell.target])

    @property
    def notes(self) -> list[str]:
        notes = notes_on(self.population.corpus) + (self.labels.notes if self.labels else [])
        if left := int((~self.is_wanted).sum()):
            notes.append(f"--where left out {counted(left, 'row')}.")
        if left := int((self.is_wanted & ~self.is_counted).sum()):
            notes.append(f"Left out {counted(left, 'repost')}.")
        if self.population.answers.failed.any():
            notes.append("Failed rows count in corrected shares, and not in uncorrected ones.")
        if self.unit == "author":
            if self.labels and self.labels.sheet and self.labels.sheet.design["unit"] != "author":
                notes.append("Where a few authors write much, sample --unit author does better.")
            authors = self.population.authors
            size = len(np.unique(authors.codes[self.is_counted & self.population.is_member]))
            notes.append(f"These rows have {counted(size, 'author')}.")
            if nameless := int(
                (authors.codes[self.population.is_member] >= len(authors.names)).sum()
            ):
                notes.append(f"{counted(nameless, 'row')} had no author, and each counts as one.")
        return notes


def differences(cells: Sequence[Cell], over_time: bool) -> list[Difference]:
    """Each period less the one before, all pairs of a few groups, or many less the largest."""
    series: dict[tuple[str | None, str | None, str], list[Cell]] = defaultdict(list)
    for cell in cells:
        if cell.share is not None and cell.group != grouping.NONE:
            series[cell.target, cell.scope, cell.label].append(cell)
    found = []
    for (target, scope, label), own in series.items():
        largest = max(own, key=lambda cell: cell.rows)
        pairs = (
            pairwise(own)
            if over_time
            else combinations(own, 2)
            if len(own) <= _MOST_PAIRED
            else ((largest, cell) for cell in own if cell is not largest)
        )
        for other, cell in pairs:
            # A corrected share less an uncorrected one would show the model's error as a change.
            if cell.corrected == other.corrected:
                bounds = (np.array([c.share, c.low, c.high], float) for c in (cell, other))
                gap, low, high = map(_number, statistics.difference(*bounds))
                names = cell.group or "", other.group or ""
                found.append(Difference(target, label, *names, gap or 0.0, low, high, scope))
    return found


def estimate(study: Study, by: Sequence[str], width: float) -> Estimate:
    width /= 100 if width >= 1 else 1
    if not 0.001 <= width < 1:
        raise InputError("--width takes an interval's whole width, such as 0.1 for ten points.")
    by = [field for field in by if field.lower() != "target"]
    cells = study.cells(grouping.by_fields(study.population, by) if by else None, width)
    over_time = len(by) == 1 and grouping.is_period(study.population, by[0])
    result = Estimate(
        cells, study.unit, differences(cells, over_time), [], width, None, study.notes
    )
    if study.labels and (ratios := [(c.more_labels or 0) / c.gold for c in cells if c.corrected]):
        labelled, members = len(study.labels.gold), int(study.population.is_member.sum())
        result.more_labels = min(int(np.ceil(max(ratios) * labelled)), members - labelled)
    result.waiting = study.labels.waiting if study.labels else 0
    return result
