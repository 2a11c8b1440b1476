"""The interface of everything that gives examples a label."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from stancekit.core.answers import Answers
from stancekit.core.errors import InputError, listing
from stancekit.core.evidence import Evidence
from stancekit.core.labels import canonical
from stancekit.core.post import Example, Target
from stancekit.core.progress import Progress

THREAD, IMAGES, HISTORY = "thread", "images", "history"


class Model(ABC):
    labels: tuple[str, ...]
    needs_target = True
    #: The only targets that it can judge, in lower case, if there is such a limit.
    known_targets: tuple[str, ...] | None = None
    #: The target of all the rows that it learned from, if they had one and the same.
    only_target: Target | None = None
    #: What it takes in besides a post's text. An example is given only what is named here.
    reads: frozenset[str] = frozenset()
    #: Names of the text columns that `predict` adds in `Answers.extras`.
    extras: tuple[str, ...] = ()
    #: Characters of text in one chunk of a job: what the model gets through in a few seconds.
    chunk_size = 50_000
    #: Whether a job should keep answers for posts that repeat. Not worth it for a fast model.
    remembers = True
    #: Digests of the rows that the model learned from.
    training_rows: frozenset[int] = frozenset()

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """All that decides the answers, as JSON. A job reuses answers only while this is equal."""

    def prepare(self, corpus: Iterable[Example], progress: Progress) -> object:
        """Do any work that needs the whole input. The result is `predict`'s context."""
        return None

    @abstractmethod
    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        """Answer each example, the same alone as in any batch, up to rounding."""

    def explain(
        self, batch: Sequence[Example], labels: Sequence[str], context: object = None
    ) -> Sequence[Evidence | None]:
        """Why each example got its label. Where this gives None, words are removed one by one."""
        return [None] * len(batch)

    @abstractmethod
    def save(self, path: str | PathLike[str]) -> None:
        """Write a model folder, which `stancekit.load` opens."""

    def with_labels(self, labels: Sequence[str]) -> Model:
        """This model, choosing among some of its labels only."""
        names = (name if name in self.labels else canonical(name) for name in labels)
        wanted = tuple(dict.fromkeys(names))
        if len(wanted) < 2 or not set(wanted) <= set(self.labels):
            raise InputError(
                f"--labels was given {listing(labels)}, and this model knows "
                f"{listing(self.labels)}.\nName two or more of those, separated by commas."
            )
        return self if wanted == self.labels else self._narrowed(wanted)

    def _narrowed(self, labels: tuple[str, ...]) -> Model:
        return _Narrowed(self, labels)


class Wrapper(Model):
    """A model that stands in front of another, and starts out with its traits."""

    def __init__(self, model: Model) -> None:
        self.model, self.labels, self.extras = model, model.labels, model.extras
        self.needs_target, self.known_targets = model.needs_target, model.known_targets
        self.chunk_size, self.remembers = model.chunk_size, model.remembers
        self.training_rows, self.reads = model.training_rows, model.reads
        self.only_target = model.only_target


class _Narrowed(Wrapper):
    def __init__(self, model: Model, labels: tuple[str, ...]) -> None:
        super().__init__(model)
        self.labels = labels

    def describe(self) -> dict[str, Any]:
        return {**self.model.describe(), "labels": list(self.labels)}

    def prepare(self, corpus: Iterable[Example], progress: Progress) -> object:
        return self.model.prepare(corpus, progress)

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        answers = self.model.predict(batch, context)
        kept = answers.probabilities[:, [self.model.labels.index(name) for name in self.labels]]
        total, answered = kept.sum(1, keepdims=True), answers.chosen >= 0
        narrowed = replace(
            answers,
            chosen=np.where(answered, kept.argmax(1), -1),
            probabilities=kept / np.where(total > 0, total, np.nan),
        )
        narrowed.fail(answered & ~(total[:, 0] > 0), "the model chose none of the wanted labels")
        return narrowed

    def explain(
        self, batch: Sequence[Example], labels: Sequence[str], context: object = None
    ) -> Sequence[Evidence | None]:
        return self.model.explain(batch, labels, context)

    def save(self, path: str | PathLike[str]) -> None:
        raise InputError("A model with fewer labels is not saved. Save the model it came from.")
