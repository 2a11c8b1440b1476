"""Average the probabilities of several methods, or of one method over several folds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import Field

from stancekit import methods
from stancekit.core.answers import Answers
from stancekit.core.errors import InputError
from stancekit.core.evidence import Evidence
from stancekit.core.post import Example
from stancekit.core.progress import Progress
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods.base import MULTILINGUAL_ROUTE, Method, Options, Training
from stancekit.stats import splitting
from stancekit.text.content import content_digests


class EnsembleOptions(Options):
    #: Methods joined by +, each with any options of its own: finetune:rank=4+tfidf.
    members: str = "finetune+tfidf"
    #: Above 1, each member is trained this many times, each time stopping on another fold.
    folds: int = Field(1, ge=1, le=20)
    #: For those members that take one.
    backbone: str | None = None


def _folds(training: Training, count: int) -> list[Training]:
    if count == 1:
        return [training]
    rows = np.array(training.train, object)
    strata = training.classes(training.train)
    if np.bincount(strata).min() < count:
        raise InputError(
            f"{count} folds need {count} training rows of each label. Give fewer folds."
        )
    parts = splitting.stratified(
        content_digests(training.train), strata, [1 / count] * count, training.seed
    )
    return [
        replace(
            training,
            train=list(rows[parts != n]),
            dev=list(rows[parts == n]),
            seed=training.seed + n,
            made={},
        )
        for n in range(count)
    ]


def _pooled(found: Sequence[Evidence]) -> Evidence:
    """Each member's weights count the same in sum."""
    pooled = Evidence("members")
    for own in found:
        total = sum(abs(weight) for _, _, weight in own.pieces) or 1
        pooled.pieces += [(start, end, weight / total) for start, end, weight in own.pieces]
        pooled.paths += [path for path in own.paths if path not in pooled.paths]
        pooled.quotes += own.quotes
        pooled.reason, pooled.error = pooled.reason or own.reason, pooled.error or own.error
    return pooled


class Ensemble(Method):
    name = "ensemble"
    options_type = EnsembleOptions
    uses = frozenset({"llm", "network", "glossary", "language"})

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        self.members = [
            methods.from_contents(
                contents.inner(f"members/{number}", manifest), runtime
            ).with_labels(self.labels)
            for number, manifest in enumerate(contents.manifest["members"])
        ]
        self.chunk_size = int(1 / sum(1 / member.chunk_size for member in self.members))
        self.remembers = any(member.remembers for member in self.members)

    @classmethod
    def reads_with(cls, options: EnsembleOptions) -> frozenset[str]:
        return frozenset().union(
            *(own.reads for own in methods.recipes(options.members.split("+")))
        )

    @classmethod
    def fit(cls, training: Training, options: EnsembleOptions, runtime: Runtime) -> Self:
        shared = {"backbone": options.backbone} if options.backbone else {}
        recipes = methods.recipes(options.members.split("+"), shared)
        for recipe in recipes:
            if recipe.method is cls:
                raise InputError("An ensemble cannot be its own member. Name other methods.")
            recipe.method.check_fits(training, runtime)
        fitted: list[Contents] = []
        for recipe in recipes:
            for fold in _folds(training, options.folds if recipe.method.needs_labels else 1):
                name = f"members/{len(fitted)}"
                shelf = training.shelf.within(name) if training.shelf else None
                fitted.append(recipe.fit(replace(fold, shelf=shelf), runtime).contents)
        files: dict[str, bytes] = {}
        for number, contents in enumerate(fitted):
            files |= contents.files_in(f"members/{number}")
        manifest = cls.manifest(
            training, options, members=[contents.manifest for contents in fitted]
        )
        return cls(Contents(manifest, files), runtime)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"members": [member.describe() for member in self.members]}

    def prepare(self, corpus: Iterable[Example], progress: Progress) -> object:
        return [member.prepare(corpus, progress) for member in self.members]

    def predict(self, batch: Sequence[Example], context: Any = None) -> Answers:
        contexts = context or [None] * len(self.members)
        each = [
            member.predict(batch, own) for member, own in zip(self.members, contexts, strict=True)
        ]
        # A member that gives no probabilities casts a whole vote.
        votes = [
            np.where(np.isnan(a.probabilities), np.eye(len(self.labels))[a.chosen], a.probabilities)
            for a in each
        ]
        answers = self.answers_from(np.log(np.mean(votes, 0) + 1e-12))
        for theirs in each:
            answers.cut |= theirs.cut
            answers.decided_by[theirs.decided_by == MULTILINGUAL_ROUTE] = (
                f"{self.name}+{MULTILINGUAL_ROUTE}"
            )
            unanswered = np.flatnonzero(theirs.chosen < 0)
            answers.put(unanswered, replace(theirs.take(unanswered), extras={}))
        return answers

    def explain(
        self, batch: Sequence[Example], labels: Sequence[str], context: Any = None
    ) -> Sequence[Evidence | None]:
        contexts = context or [None] * len(self.members)
        each = [
            m.explain(batch, labels, own) for m, own in zip(self.members, contexts, strict=True)
        ]
        return [
            _pooled(list(filter(None, row))) if any(row) else None
            for row in zip(*each, strict=True)
        ]
