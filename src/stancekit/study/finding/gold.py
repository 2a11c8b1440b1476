"""Find the rows that people labelled, and each one's chance of having been picked."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress

import numpy as np

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, counted, listing
from stancekit.core.labels import STANCES, are_stances, ordered
from stancekit.core.progress import silent
from stancekit.io import label_sheet
from stancekit.io.corpus import Corpus
from stancekit.io.label_sheet import Sheet
from stancekit.jobs.answering import examples_of
from stancekit.jobs.surroundings import Needs
from stancekit.stats.shares import Gold
from stancekit.study import matching
from stancekit.study.finding.population import Population
from stancekit.study.labelled import check_known, read_labelled
from stancekit.text.content import content_digests

STRATUM, CHANCE = "stratum", "chance"
_ASSUME = "give --assume-random."


@dataclass
class Labels:
    """`covers` marks the rows of the population that the gold labels can speak for."""

    gold: Gold
    names: tuple[str, ...]
    covers: Array
    sheet: Sheet | None
    notes: list[str]


def key_of(population: Population, row: int) -> str:
    return f"r{row + 1}-{population.digests[row]:016x}"


def rows_of(population: Population, sheet: Sheet) -> Array:
    """Each sheet row's place in the population, or -1. Rows that have moved are sought by text."""
    keys = [re.fullmatch(r"r(\d{1,12})-([0-9a-f]{16})", row["key"].strip()) for row in sheet.rows]
    if not all(keys):
        raise InputError("The sheet has keys that stancekit sample did not write. Put them back.")
    places = np.array([int(key[1]) - 1 for key in keys if key], int).clip(0, len(population) - 1)
    wanted = np.array([int(key[2], 16) for key in keys if key], np.uint64)
    if (population.digests[places] == wanted).all() and len(set(places)) == len(places):
        return places
    order = np.argsort(population.digests, kind="stable")
    lined_up, ids, rng = population.digests[order], None, np.random.default_rng(0)
    for place, (row, digest) in enumerate(zip(sheet.rows, wanted, strict=True)):
        copies = order[lined_up.searchsorted(digest) : lined_up.searchsorted(digest, "right")]
        if len(copies) > 1:
            ids = population.corpus.gathered(lambda block: block.ids) if ids is None else ids
            copies = rng.permutation(np.setdiff1d(copies, places[:place]))
            copies = copies[np.argsort(ids.take(copies).to_numpy() != row.get("id"), kind="stable")]
        places[place] = copies[0] if len(copies) else -1
    return places


def _truth(votes: list[list[str]], names: tuple[str, ...]) -> Array:
    return np.array([[own.count(name) / len(own) for name in names] for own in votes])


def _chances(sheet: Sheet, is_answered: Array, name: str) -> Array:
    """Those who were not answered count as not drawn, so the others in a stratum weigh more."""
    found = [re.fullmatch(r"\d+ of ([1-9]\d*)", row.get(CHANCE, "").strip()) for row in sheet.rows]
    strata = [row.get(STRATUM, "") for row in sheet.rows]
    if not all(found) or len(set(strata)) != sheet.design["strata"]:
        raise InputError(
            f"{name} has lost a stratum, or its columns {STRATUM} and {CHANCE} were edited.\n"
            "Put them back as they were drawn."
        )
    answered = Counter(compress(strata, is_answered))
    sizes = (int(own[1]) for own in found if own)
    return np.array([min(1, answered[own] / size) for own, size in zip(strata, sizes, strict=True)])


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
    even = np.full(len(rows), used.sum() / covers.sum())
    chances = _chances(sheet, is_answered, table.name) if is_random else even
    if len(unheard := np.unique(population.targets.codes[rows[(chances == 0) & (rows >= 0)]])):
        covers &= ~np.isin(population.targets.codes, unheard)
        names = listing(population.targets.names[code] or "every row" for code in unheard)
        notes.append(f"A stratum has no answer yet, so these stay uncorrected: {names}.")
    if waiting := int((~is_answered).sum()):
        notes.append(
            f"{counted(waiting, 'drawn row')} had no answer. If those were skipped for being "
            "hard, the shares may be bent."
        )
    if disputed := sum(len(set(own)) > 1 for own in votes):
        notes.append(
            f"Coders differ on {counted(disputed, 'row')}, where each answer counts in part. "
            "Settle them with stancekit label --settle."
        )
    votes = list(compress(votes, used))
    found = ordered([*population.labels, *(label for own in votes for label in own)])
    return Labels(
        Gold(rows[used], _truth(votes, found), chances[used]), found, covers, sheet, notes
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
