"""Draw rows of predictions into a sheet for people to label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, counted
from stancekit.core.labels import STANCES, are_stances
from stancekit.core.post import Example
from stancekit.core.printed import Printed
from stancekit.io import cells, label_sheet, writers
from stancekit.io.label_sheet import LABEL, Row, Sheet
from stancekit.stats import sampling
from stancekit.stats.picking import least_certain
from stancekit.study.finding import gold, grouping
from stancekit.study.finding.gold import CHANCE, STRATUM
from stancekit.study.finding.population import Groups, Population

MOST_ROWS = 50_000
SUGGESTION = "suggestion"
_ANCESTORS_SHOWN = 4


@dataclass(frozen=True, repr=False)
class Sample(Printed):
    path: Path
    role: str
    rows: int
    population: int
    strata: int
    #: Where the sheet was kept, as a spreadsheet had saved it, before it was written anew.
    copy: Path | None = None

    def __str__(self) -> str:
        kept = f"\nIt has plain values only. Other tabs and formats are kept in {self.copy}."
        return self._summary() + kept * bool(self.copy)

    def _summary(self) -> str:
        drawn = f"{self.rows:,} of {counted(self.population, 'row')}"
        if self.role == "training":
            return f"{self.path} holds {drawn}, the least certain, for training."
        within = f" within {self.strata:,} strata" if self.strata > 1 else ""
        return f"{self.path} holds {drawn}, drawn at random{within}."


def _thread(example: Example) -> str:
    above = example.thread
    shown = above if len(above) <= _ANCESTORS_SHOWN else (*above[: _ANCESTORS_SHOWN - 1], above[-1])
    lines = [f"Earlier: {post.text or '(deleted)'}" for post in reversed(shown)]
    return "\n\n".join(lines + ([f"Quoted: {example.quoted.text}"] if example.quoted else []))


def _rows(population: Population, places: Array) -> list[Row]:
    described = {
        target["name"]: target["description"]
        for facts in population.sidecars
        for target in facts.get("targets", ())
    }
    # The thread's own images are dropped when it is attached, so the post's are read apart.
    bare, surrounded = population.examples(places), population.examples(places, surrounded=True)
    rows = [
        {
            "target": own.target_name,
            "description": described.get(own.target_name, ""),
            "thread": _thread(whole)[-writers.XLSX_CHARACTERS :],
            "text": own.post.text[: writers.XLSX_CHARACTERS],
            "images": cells.to_json([i.source for i in own.post.images]) * bool(own.post.images),
            LABEL: "",
            "id": own.post.id,
            "key": gold.key_of(population, own.post.row),
        }
        for own, whole in zip(bare, surrounded, strict=True)
    ]
    used = {name for row in rows for name, value in row.items() if value} | {"text", LABEL}
    return [{name: value for name, value in row.items() if name in used} for row in rows]


def _strata(population: Population, by: Sequence[str], unit: str) -> tuple[Array, Array]:
    """Each member's stratum, and how much of the sample each stratum should get."""
    members = np.flatnonzero(population.is_member)
    groups, weights = grouping.by_fields(population, by).codes[members], np.ones(len(members))
    if unit == "author":
        weights = population.author_weights(members, population.targets.codes[members])
    # Posts of authors who write about as much share a stratum.
    activity = np.ceil(-np.log2(weights) / 2).astype(int)
    _, strata = np.unique(groups * 64 + activity, return_inverse=True)
    return strata, np.bincount(strata, weights / np.bincount(groups, weights)[groups])


def _at_random(population: Population, sheet: Sheet, taken: Array, count: int) -> None:
    design, members = sheet.design, np.flatnonzero(population.is_member)
    strata, wishes = _strata(population, design["by"], design["unit"])
    sizes, old_strata = np.bincount(strata), strata[members.searchsorted(taken)]
    named, _, old_sizes = gold.strata_of(sheet)
    pairs = set(zip(named, old_strata, strict=True))
    if (
        not len(pairs) == len(set(named)) == len(set(old_strata))
        or (old_sizes != sizes[old_strata]).any()
    ):
        raise InputError(
            "These predictions fall into other strata than the sheet's.\n"
            "Give the predictions that it was drawn from."
        )
    if len(taken) + count < sizes.clip(max=2).sum():
        raise InputError(
            f"-n is {count:,}, and two rows from each stratum make "
            f"{sizes.clip(max=2).sum():,}.\nDraw more, or stratify by less."
        )
    had, is_free = np.bincount(old_strata, minlength=len(sizes)), ~np.isin(members, taken)
    counts = sampling.allocate(count, sizes - had, wishes, had)
    rng = np.random.default_rng([design["seed"], len(taken)])
    drawn = sampling.draw(strata[is_free], counts, rng)
    sheet.rows += _rows(population, members[is_free][drawn]) if len(drawn) else []
    for row, own in zip(sheet.rows, [*old_strata, *strata[is_free][drawn]], strict=True):
        row |= {STRATUM: str(own + 1), CHANCE: f"{had[own] + counts[own]} of {sizes[own]}"}
    design["strata"] = len(sizes)


def _uncertain(population: Population, sheet: Sheet, taken: Array, count: int) -> None:
    """Each group gives its own least certain rows, and no text comes twice."""
    answers, digests = population.answers, population.digests
    if np.isnan(answers.probabilities).all():
        raise InputError("--uncertain needs probabilities, and this model gave none.")
    is_new = np.zeros(len(population), bool)
    is_new[np.unique(digests, return_index=True)[1]] = True
    ranked = least_certain(
        answers.probabilities, len(population), is_new & ~np.isin(digests, digests[taken])
    )
    groups: Groups = grouping.by_fields(population, sheet.design["by"])
    own = groups.codes[ranked]
    room = np.bincount(own)
    counts = sampling.allocate(count, room, np.ones(len(room)), np.zeros_like(room))
    places = ranked[sampling.first_of_each(own, counts)]
    rows = _rows(population, places) if len(places) else []
    for row, chosen in zip(rows, answers.chosen[places], strict=True):
        sheet.rows.append(row | {SUGGESTION: population.labels[chosen]})


def _fill(population: Population, sheet: Sheet, count: int, path: Path) -> Sample:
    if not 1 <= count <= MOST_ROWS - len(sheet.rows):
        raise InputError(f"-n was given {count:,}. A sheet holds from 1 to {MOST_ROWS:,} rows.")
    taken = gold.rows_of(population, sheet)
    (_at_random if sheet.role == "random" else _uncertain)(population, sheet, taken, count)
    members = int(population.is_member.sum())
    return Sample(path, sheet.role, len(sheet.rows), members, sheet.design.get("strata", 1))


def new(
    population: Population,
    path: Path,
    count: int,
    by: Sequence[str],
    unit: str,
    seed: int,
    uncertain: bool,
) -> Sample:
    # People may find a post neutral although the model was never offered that.
    choices = STANCES if are_stances(population.labels) else population.labels
    design = {"population": population.fingerprint, "by": list(by), "unit": unit, "seed": seed}
    if {field.lower() for field in by} & set(grouping.PREDICTION):
        design["hidden"] = [STRATUM, CHANCE]
    role: Literal["random", "training"] = "training" if uncertain else "random"
    result = _fill(population, sheet := Sheet(role, choices, [], design), count, path)
    sheet.write(path)
    return result


def extend(population: Population, path: Path, count: int) -> Sample:
    with label_sheet.editing(path) as sheet:
        if sheet.design.get("population") != population.fingerprint:
            raise InputError(
                f"{path} was not drawn from these rows.\nGive the predictions that it came from."
            )
        drawn = _fill(population, sheet, count, path)
    return replace(drawn, copy=sheet.copy)
