"""Pair each post of a corpus with its targets."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from stancekit.core.errors import InputError
from stancekit.core.labels import are_stances
from stancekit.core.model import Model
from stancekit.core.post import Example, Target
from stancekit.io import cells
from stancekit.io.corpus import Corpus
from stancekit.io.part import Block


def examples_of(
    block: Block, targets: Sequence[Target], from_column: bool, times: bool = False
) -> list[Example]:
    posts = block.posts(times)
    if targets:
        return [Example(post, target) for post in posts for target in targets]
    if not from_column:
        return list(map(Example, posts))
    names = cells.values_of(block.trimmed("target"))
    known = {name: Target(name) for name in set(names) if name}
    return list(map(Example, posts, map(known.get, names), strict=True))


def examples_to_ask(
    corpus: Corpus, targets: Sequence[Target], from_column: bool
) -> Iterator[Example]:
    """Those that have a text and, if it is to come from a column, a target."""
    for block in corpus.blocks():
        filled = np.repeat(~block.empty, len(targets) or 1)
        examples = compress(examples_of(block, targets, from_column), filled)
        yield from (example for example in examples if example.target or not from_column)


def targets_for(model: Model, corpus: Corpus, given: list[Target]) -> list[Target]:
    """Where neither the user nor a column names a target, the model's only one stands in."""
    if len(given) > 1 and not model.needs_target and are_stances(model.labels):
        raise InputError(
            "This model was trained with no target, so it would answer alike for each.\n"
            "Leave out -t, or train it again with -t."
        )
    return given or ([model.only_target] if model.only_target and not corpus.has("target") else [])


def require_targets(corpus: Corpus) -> None:
    advice = 'Give the target with -t "nuclear power", or name its column with --target-column.'
    corpus.require("target", advice)
