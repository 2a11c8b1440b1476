"""Predictions as the population that samples are drawn from and that shares describe."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stancekit.core.answers import EMPTY, OFF_TOPIC, Array
from stancekit.core.errors import InputError
from stancekit.core.post import Example
from stancekit.core.progress import silent
from stancekit.io import cells, sidecar
from stancekit.io.corpus import Corpus
from stancekit.jobs.examples import examples_of
from stancekit.jobs.surroundings import Needs, Surroundings
from stancekit.study.predicted import read_predictions


@dataclass(frozen=True)
class Groups:
    """Each row's place in `names`."""

    codes: Array
    names: list[str]

    def crossed(self, other: Groups) -> Groups:
        pairs, codes = np.unique(self.codes * len(other.names) + other.codes, return_inverse=True)
        places = zip(*np.divmod(pairs, len(other.names)), strict=True)
        return Groups(codes, [f"{self.names[a]} / {other.names[b]}" for a, b in places])


class Population:
    """Its members are the rows that have content, whether or not the model could judge them."""

    def __init__(self, corpus: Corpus) -> None:
        if not len(corpus):
            raise InputError("The predictions have no rows.")
        if len({path.resolve() for path in corpus.paths}) < len(corpus.paths):
            raise InputError("A file of predictions is given twice. Give each once.")
        self.predictions = predictions = read_predictions(corpus)
        self.corpus, self.labels, self.answers = corpus, predictions.labels, predictions.answers
        self.is_member: Array = self.answers.status != EMPTY
        self.is_off_topic: Array = self.answers.status == OFF_TOPIC
        if not (self.answers.chosen >= 0).any():
            raise InputError(f"No row of {corpus.name} has a stance. See its column status.")
        self.targets = Groups(*cells.coded(corpus.gathered(lambda block: block.trimmed("target"))))
        self.sidecars: list[dict[str, Any]] = list(filter(None, map(sidecar.read, corpus.paths)))

    def __len__(self) -> int:
        return len(self.corpus)

    @cached_property
    def authors(self) -> Groups:
        """A post with no author has one of its own, past the end of `names`."""
        self.corpus.require("author")
        names = self.corpus.gathered(lambda block: block.trimmed("author"))
        codes, found = cells.coded(pc.utf8_lower(pc.utf8_ltrim(names, "@")))
        nameless = np.array([name in ("", "[deleted]") for name in found])[codes]
        codes[nameless] = len(found) + np.arange(nameless.sum())
        return Groups(codes, found)

    def author_weights(self, rows: Array, cell_of: Array) -> Array:
        """An author weighs one in each cell, shared among their posts there."""
        pairs = cell_of * (len(self) * 2) + self.authors.codes[rows]
        _, places, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
        return np.asarray(1 / sizes[places])

    @cached_property
    def is_repost(self) -> Array:
        marks = (
            pc.or_(pc.is_valid(block.trimmed("repost")), pc.starts_with(block.texts, "RT @"))
            for block in self.corpus.blocks()
        )
        return np.concatenate([mark.to_numpy(zero_copy_only=False) for mark in marks])

    @cached_property
    def digests(self) -> Array:
        """Of each row's target and text, which stay when the file is sorted or judged anew."""
        both = (
            pc.binary_join_element_wise(
                block.trimmed("target").fill_null(""), pc.utf8_trim_whitespace(block.texts), "\0"
            ).cast(pa.binary())
            for block in self.corpus.blocks()
        )
        packed = b"".join(
            hashlib.blake2b(row, digest_size=8).digest()
            for rows in both
            for row in rows.to_numpy(zero_copy_only=False)
        )
        return np.frombuffer(packed, "<u8")

    @property
    def fingerprint(self) -> str:
        """Equal for the same members in any order."""
        return f"{int(self.digests[self.is_member].sum()):016x}"

    def examples(self, rows: Sequence[int] | Array, surrounded: bool = False) -> list[Example]:
        """The posts of these rows, in the order given."""
        wanted, found = np.unique(rows), {}
        for block in self.corpus.blocks():
            first, last = wanted.searchsorted([block.start, block.start + len(block)])
            if len(own := wanted[first:last]):
                part = replace(block, table=block.table.take(own - block.start), _converted={})
                for row, example in zip(own.tolist(), examples_of(part, (), True), strict=True):
                    example.post.row, found[row] = row, example
        examples = [found[row] for row in rows]
        if not surrounded:
            return examples
        return Surroundings(self.corpus, Needs(), for_splitting=True).attach_all(examples, silent)
