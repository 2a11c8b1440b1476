"""Read a table of predictions back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stancekit.core.answers import OK, Answers
from stancekit.core.errors import InputError, listing
from stancekit.core.labels import map_labels, ordered
from stancekit.core.post import Example
from stancekit.io import cells
from stancekit.io.columns import SHEET_MARK, are_predictions
from stancekit.io.corpus import Corpus
from stancekit.io.numbers import numbers_in
from stancekit.jobs.examples import examples_of


@dataclass
class Predictions:
    corpus: Corpus
    labels: tuple[str, ...]
    answers: Answers

    @cached_property
    def examples(self) -> list[Example]:
        return [e for block in self.corpus.blocks() for e in examples_of(block, (), True)]


def read_predictions(corpus: Corpus) -> Predictions:
    names = [name for part in corpus.filled_parts for name in part.types]
    for part in corpus.filled_parts:
        if not part.columns.named("predicted_stance"):
            raise InputError(
                f"{part.source.name} has no column predicted_stance. Its columns are: "
                f"{listing(list(part.types))}.\nPass a file that stancekit predict wrote."
                + " A label sheet goes after --gold."
                * (SHEET_MARK in part.types)
            )
    places, stances = cells.coded(corpus.column("predicted_stance"))
    where = f'The column "predicted_stance" of {corpus.name}'
    # The user's own columns, such as p_value, come before ours.
    suffixes = [
        name[2:]
        for own in (list(part.types) for part in corpus.filled_parts)
        for name in (own[own.index("predicted_stance") :] if "predicted_stance" in own else [])
        if name.startswith("p_")
    ]
    label_of = map_labels([*stances, *suffixes], corpus.options.label_map, where)
    scored = {label: f"p_{suffix}" for suffix in suffixes if (label := label_of[suffix])}
    labels = ordered(filter(None, label_of.values()))
    # Probabilities for some labels only would make every score of them wrong.
    scored = scored if len(scored) == len(labels) else {}
    answers = Answers.blank(len(places), len(labels), OK)
    numbers = [labels.index(label) if label else -1 for label in map(label_of.get, stances)]
    answers.chosen[:] = np.array(numbers, int)[places]
    if are_predictions(names):
        places, statuses = cells.coded(corpus.column("status"))
        answers.status[:] = np.array([status or OK for status in statuses], object)[places]
    for label, name in scored.items():
        if (shares := numbers_in(corpus, name)) is None:
            raise InputError(f'The column "{name}" of {corpus.name} holds text.')
        answers.probabilities[:, labels.index(label)] = shares
    answers.fail((answers.chosen < 0) & (answers.status == OK), "no stance")
    answers.chosen[unanswered := answers.status != OK] = -1
    answers.probabilities[unanswered] = np.nan
    return Predictions(corpus, labels, answers)
