"""Find the rows that people labelled, and each one's chance of having been picked."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress

import numpy as np

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, counted
from stancekit.core.labels import STANCES, are_stances, ordered
from stancekit.core.progress import silent
from stancekit.io import label_sheet
from stancekit.io.corpus import Corpus
from stancekit.io.label_sheet import Row, Sheet
from stancekit.jobs.examples import examples_of
from stancekit.jobs.surroundings import Needs
from stancekit.stats.shares import Gold
from stancekit.study import matching
from stancekit.study.finding.population import Population
from stancekit.study.labelled import check_known, read_labelled
from stancekit.text.content import content_digests

STRATUM, CHANCE = "stratum", "chance"
#: A stratum with no answers is passed over if it is no more than this share of its target.
_NEGLIGIBLE = 0.01
_ASSUME = "give --assume-random."


@dataclass
class Labels:
    """`covers` marks the rows of the population that the gold labels can speak for."""

    gold: Gold
    names: tuple[str, ...]
    covers: Array
    sheet: Sheet | None
    notes: list[str]
    #: Rows that were drawn and have no answer.
    waiting: int = 0


def unanswered_note(rows: int) -> str:
    return (
        f"{counted(rows, 'drawn row')} had no answer, or were deleted. The shares are wrong if "
        "coders passed over some kind of post, such as the hard or the neutral ones."
    )


def key_of(population: Population, row: int) -> str:
    return f"r{row + 1}-{population.digests[row]:016x}"


def rows_of(population: Population, sheet: Sheet) -> Array:
    """Each sheet row's place in the population, or -1. Rows that have moved are sought by text."""
    keys = [re.fullmatch(r"r(\d{1,12})-([0-9a-f]{16})", row["key"].strip()) for row in sheet.rows]
    if not all(keys):
        raise InputError("The sheet has keys that stancekit sample did not write. Put them back.")
    places = np.array([int(key[1]) - 1 for key in keys if key], int).clip(0, len(population) - 1)
    wanted = np.array([int(key[2], 16) for key in keys if key], np.uint64)
    is_same = sheet.design.get("population") == population.fingerprint
    if not (is_same and (population.digests[places] == wanted).all()):
        places = _sought(population, sheet, wanted, is_same)
    _check_texts(population, list(compress(sheet.rows, places >= 0)), places[places >= 0])
    return places


def _sought(population: Population, sheet: Sheet, digests: Array, is_same: bool) -> Array:
    """Among other rows than it was drawn from, a copy of a row's text cannot stand in for it."""
    order = np.argsort(population.digests, kind="stable")
    lined_up, rng = population.digests[order], np.random.default_rng(0)
    ids, places = population.corpus.gathered(lambda block: block.ids), np.full(len(digests), -1)
    is_free = np.ones(len(population) + 1, bool)
    for place, (row, digest) in enumerate(zip(sheet.rows, digests, strict=True)):
        copies = order[lined_up.searchsorted(digest) : lined_up.searchsorted(digest, "right")]
        copies = rng.permutation(copies[is_free[copies]])
        named = copies[ids.take(copies).to_numpy() == row.get("id")]
        places[place] = [*named[:1], *copies[: int(is_same)], -1][0]
        is_free[places[place]] = False
    return places


def _check_texts(population: Population, rows: list[Row], places: Array) -> None:
    """A spreadsheet may mangle a text, but only a bad sort gives it another row's."""
    drawn = [example.post.text for example in population.examples(places)]
    known = set(drawn)
    if moved := [r["key"] for r, own in zip(rows, drawn, strict=True) if own != r["text"] in known]:
        raise InputError(
            f"The text beside the key {moved[0]} belongs to another row, as if some columns were "
            "sorted alone.\nUndo that, and sort whole rows."
        )


def _truth(votes: list[list[str]], names: tuple[str, ...]) -> Array:
    return np.array([[own.count(name) / len(own) for name in names] for own in votes])


def strata_of(sheet: Sheet, name: str = "The sheet") -> tuple[list[str], Array, Array]:
    """Each row's stratum, and how many rows were drawn from that, of how many."""
    found = [
        re.fullmatch(r"(\d+) of ([1-9]\d*)", row.get(CHANCE, "").strip()) for row in sheet.rows
    ]
    strata = [row.get(STRATUM, "").removesuffix(".0") for row in sheet.rows]
    if not all(found) or len(set(strata)) != sheet.design.get("strata", 0):
        raise InputError(
            f"{name} has lost a stratum, or its columns {STRATUM} and {CHANCE} were edited.\n"
            "Put them back as they were drawn."
        )
    drawn, sizes = np.array([own.groups() for own in found if own], int).reshape(-1, 2).T
    return strata, drawn, sizes


def _chances(sheet: Sheet, is_answered: Array, name: str) -> tuple[Array, Array, int]:
    """With each row's stratum's size, and the number of rows that were drawn.

    A row with no answer counts as not drawn, so the others in its stratum weigh more.
    """
    strata, drawn, sizes = strata_of(sheet, name)
    answered = Counter(compress(strata, is_answered))
    chances = (np.array([answered[own] for own in strata]) / sizes).clip(max=1)
    return chances, sizes, int(sum(dict(zip(strata, drawn, strict=True)).values()))


def _from_sheet(population: Population, table: Corpus, assume_random: bool) -> Labels:
    sheet, notes, covers = label_sheet.read(table), [], population.is_member.copy()
    is_random = sheet.role == "random"
    if not is_random and not assume_random:
        raise InputError(
            f"{table.name} was picked for training, and not at random, so it would bend the "
            "shares.\nDraw a sheet with stancekit sample, without --uncertain."
        )
    if sheet.design.get("population") != population.fingerprint and not assume_random:
        raise InputError(
            f"{table.name} was drawn from other rows than those of {population.corpus.name}.\n"
            f"Give the predictions that it came from. If these are a part of those, {_ASSUME}"
        )
    rows, votes = rows_of(population, sheet), sheet.votes()
    is_answered = np.array(list(map(bool, votes)))
    used = is_answered & (rows >= 0)
    if not used.any():
        raise InputError(
            f"{table.name} has no answer about these rows yet.\n"
            "Fill in its column label, or run stancekit label."
        )
    chances, drawn = np.full(len(rows), used.sum() / covers.sum()), len(rows)
    if is_random:
        chances, sizes, drawn = _chances(sheet, is_answered, table.name)
        targets = population.targets.codes
        matters = sizes > _NEGLIGIBLE * np.bincount(targets)[targets[rows]]
        if len(unheard := np.flatnonzero((chances == 0) & (rows >= 0) & matters)):
            covers &= ~np.isin(targets, targets[rows[unheard]])
            notes.append(
                "A stratum has no answer yet, so its targets stay uncorrected. Label the row with "
                f"the key {sheet.rows[unheard[0]]['key']}, and others of its stratum."
            )
    if (waiting := drawn - int(is_answered.sum())) > 0:
        notes.append(unanswered_note(waiting))
    if disputed := sum(len(set(own)) > 1 for own in votes):
        notes.append(
            f"Coders differ on {counted(disputed, 'row')}, where each answer counts in part. "
            "Settle them with stancekit label --settle."
        )
    votes = list(compress(votes, used))
    found = ordered([*population.labels, *(label for own in votes for label in own)])
    return Labels(
        Gold(rows[used], _truth(votes, found), chances[used]),
        found,
        covers,
        sheet,
        notes,
        max(0, waiting),
    )


def _from_table(population: Population, table: Corpus, assume_random: bool) -> Labels:
    if not assume_random:
        raise InputError(
            f"{table.name} did not come from stancekit sample, and labels that were not picked at "
            f"random bend the shares.\nIf every row had the same chance, {_ASSUME}"
        )
    labelled = read_labelled(table, (), Needs(), silent)
    known = STANCES if are_stances(population.labels) else population.labels
    check_known(labelled.examples, known, table.name)
    rows = np.array(matching.match(labelled, population.predictions))
    names = ordered([*population.labels, *labelled.labels])
    truth = _truth([[example.label or ""] for example in labelled.examples], names)
    chance = population.is_member[rows].sum() / population.is_member.sum()
    gold = Gold(rows, truth, np.full(len(rows), chance))
    notes = list(filter(None, [table.unreadable_note()]))
    return Labels(gold, names, population.is_member.copy(), None, notes)


def _leave_out_trained(population: Population, labels: Labels, trained: frozenset[int]) -> None:
    """A model is too good on rows that it learned from, and would seem to need no correction."""
    known, rows = np.array(sorted(trained), np.uint64), labels.gold.rows
    seen = np.zeros(len(rows), bool)
    for surrounded in (False, True):
        seen |= np.isin(content_digests(population.examples(rows, surrounded)), known)
    if seen.all():
        raise InputError(
            "The model was trained on all these gold rows, so they cannot correct it.\n"
            "Draw and label a new sheet with stancekit sample and another --seed."
        )
    if seen.any():
        every = (examples_of(block, (), True) for block in population.corpus.blocks())
        learned = np.isin(np.concatenate(list(map(content_digests, every))), known)
        learned[rows[seen]] = True
        labels.covers &= ~learned
        labels.notes.append(
            f"The model was trained on {counted(int(learned.sum()), 'row')}, {seen.sum():,} of "
            "them in the gold sample. Corrected shares describe the other rows."
        )


def read(
    population: Population, table: Corpus, assume_random: bool, trained: frozenset[int]
) -> Labels:
    reader = _from_sheet if label_sheet.is_sheet(table) else _from_table
    labels = reader(population, table, assume_random)
    if trained:
        _leave_out_trained(population, labels, trained)
    return labels
