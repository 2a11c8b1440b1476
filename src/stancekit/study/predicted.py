"""Read a table of predictions back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stancekit.core.answers import OK, Answers, Array
from stancekit.core.errors import InputError, listing
from stancekit.core.labels import canonical, map_labels, ordered
from stancekit.core.post import Example
from stancekit.io import cells
from stancekit.io.columns import are_predictions
from stancekit.io.corpus import Corpus
from stancekit.io.part import Block
from stancekit.jobs.answering import examples_of


@dataclass
class Predictions:
    corpus: Corpus
    labels: tuple[str, ...]
    answers: Answers

    @cached_property
    def examples(self) -> list[Example]:
        return [e for block in self.corpus.blocks() for e in examples_of(block, (), True)]


def numbers_in(corpus: Corpus, name: str) -> Array:
    """NaN where a cell is empty. Raises ArrowInvalid where one holds text."""

    def numbers(block: Block) -> Array:
        own = block.part.columns.named(name)
        if own in block.table.column_names and pa.types.is_floating(block.table[own].type):
            return np.asarray(block.table[own].to_numpy())
        texts = pc.replace_substring(pc.utf8_trim_whitespace(block.text(own)), ",", ".")
        filled = pc.if_else(pc.is_in(texts, pa.array(["", "NA"])), None, texts)
        return np.asarray(filled.cast(pa.float64()).to_numpy(zero_copy_only=False))

    return np.concatenate([np.zeros(0), *map(numbers, corpus.blocks())])


def read_predictions(corpus: Corpus) -> Predictions:
    names = [name for part in corpus.filled_parts for name in part.types]
    if not all(part.columns.named("predicted_stance") for part in corpus.filled_parts):
        raise InputError(
            f"{corpus.name} has no column predicted_stance. Its columns are: {listing(names)}.\n"
            "Pass a file that stancekit predict wrote."
        )
    places, stances = cells.coded(corpus.column("predicted_stance"))
    where = f'The column "predicted_stance" of {corpus.name}'
    label_of = map_labels(stances, corpus.options.label_map, where)
    # The user's own columns, such as p_value, come before ours.
    scored = {
        canonical(name[2:]): name
        for own in (list(part.types) for part in corpus.filled_parts)
        for name in (own[own.index("predicted_stance") :] if "predicted_stance" in own else [])
        if name.startswith("p_")
    }
    labels = ordered([*scored, *filter(None, label_of.values())])
    # Probabilities for some labels only would make every score of them wrong.
    scored = scored if len(scored) == len(labels) else {}
    answers = Answers.blank(len(places), len(labels), OK)
    numbers = [labels.index(label) if label else -1 for label in label_of.values()]
    answers.chosen[:] = np.array(numbers, int)[places]
    if are_predictions(names):
        places, statuses = cells.coded(corpus.column("status"))
        answers.status[:] = np.array([status or OK for status in statuses], object)[places]
    for label, name in scored.items():
        try:
            answers.probabilities[:, labels.index(label)] = numbers_in(corpus, name)
        except pa.ArrowInvalid as error:
            raise InputError(
                f'The column "{name}" of {corpus.name} holds text ({listing([error])}).'
            ) from error
    answers.fail((answers.chosen < 0) & (answers.status == OK), "no stance")
    answers.chosen[unanswered := answers.status != OK] = -1
    answers.probabilities[unanswered] = np.nan
    return Predictions(corpus, labels, answers)
