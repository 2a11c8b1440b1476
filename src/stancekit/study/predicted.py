"""Read a table of predictions back."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stancekit.core.answers import OK, Answers, Array
from stancekit.core.errors import InputError, listing
from stancekit.core.labels import MISSING, map_labels, ordered
from stancekit.core.post import Example
from stancekit.io import cells
from stancekit.io.columns import are_predictions
from stancekit.io.corpus import Corpus
from stancekit.jobs.answering import examples_of

_MOSTLY = 0.8


@dataclass
class Predictions:
    corpus: Corpus
    labels: tuple[str, ...]
    answers: Answers

    @cached_property
    def examples(self) -> list[Example]:
        return [e for block in self.corpus.blocks() for e in examples_of(block, (), True)]


def _with_points(texts: pa.ChunkedArray, where: str) -> pa.ChunkedArray:
    """A comma is a decimal sign or parts thousands, and the whole column must tell which."""

    def has(pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())

    if not pc.any(pc.match_substring(texts, ",")).as_py():
        return texts
    if has(r"^-?(0,\d+|\d*,(\d\d?|\d{4,})|\d{4,},\d+)([eE][+-]?\d+)?$"):
        return pc.replace_substring(texts, ",", ".")
    if has(r"^-?\d{1,3},\d{3}[,.]\d"):
        return pc.replace_substring(texts, ",", "")
    if has(r"^-?\d{1,3},\d{3}$"):
        raise InputError(
            f"{where} has numbers such as 1,234, where the comma could be a decimal sign.\n"
            "Write them with no separator of thousands, and with a point for decimals."
        )
    return texts


def numbers_in(corpus: Corpus, name: str) -> Array | None:
    """NaN where a cell is empty. None if the column mostly holds text."""
    if {part.types.get(name) for part in corpus.filled_parts} == {pa.float64()}:
        columns = (block.column(name, pa.float64()) for block in corpus.blocks())
        return np.concatenate([own.to_numpy(zero_copy_only=False) for own in columns])
    where, texts = f'The column "{name}" of {corpus.name}', corpus.column(name)
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
    texts = _with_points(pc.if_else(pc.is_in(texts, pa.array(sorted(MISSING))), None, texts), where)
    with suppress(pa.ArrowInvalid):
        return np.asarray(texts.cast(pa.float64()).to_numpy())
    is_number = pc.match_substring_regex(texts, r"^[+-]?\d*\.?\d+(e[+-]?\d+)?$")
    if pc.mean(is_number).as_py() < _MOSTLY:
        return None
    stray = listing(texts.filter(pc.invert(is_number))[:1].to_pylist())
    raise InputError(f'{where} holds numbers, and also "{stray}".\nMend or empty such cells.')


def read_predictions(corpus: Corpus) -> Predictions:
    names = [name for part in corpus.filled_parts for name in part.types]
    if not all(part.columns.named("predicted_stance") for part in corpus.filled_parts):
        raise InputError(
            f"{corpus.name} has no column predicted_stance. Its columns are: {listing(names)}.\n"
            "Pass a file that stancekit predict wrote."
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
