"""Spare a model the pairs in which the post has nothing to do with the target."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from stancekit.core.answers import OFF_TOPIC, Answers, Array
from stancekit.core.model import Model, Wrapper
from stancekit.core.post import Example, Target
from stancekit.core.progress import Progress
from stancekit.core.runtime import Runtime
from stancekit.methods import routing
from stancekit.nn.backbone import SENTENCES, Backbone
from stancekit.nn.sentences import SentenceEncoder, unit
from stancekit.stats.reservoir import sample_of
from stancekit.text.language import is_foreign_target
from stancekit.text.normalise import for_encoder
from stancekit.text.statements import described

_SAMPLE, _NEAREST, _STEM = 1_000, 20, 5
_FEEDBACK, _WORDS = 0.5, 0.6
#: A pair stays from this score, or else from the least if it is near the post's best.
_SURE, _LEAST, _NEAR = 0.6, 0.1, 0.08


def _stems(text: str) -> set[str]:
    words = re.findall(r"\w+", text.casefold())
    return {word.removesuffix("s")[:_STEM] for word in words if word not in ENGLISH_STOP_WORDS}


def _named(texts: Sequence[str], targets: Sequence[Target]) -> Array:
    """The share of a target's words that a text has, by its best name."""
    names = [[own for n in (t.name, *t.aliases) if (own := _stems(n))] for t in targets]
    shares = [
        [max((len(name & words) / len(name) for name in own), default=0) for own in names]
        for words in map(_stems, texts)
    ]
    return np.array(shares, float).reshape(len(texts), len(targets))


@dataclass(frozen=True)
class Topics:
    """What each target's name means, and what the posts that are nearest to it have in common."""

    targets: Sequence[Target]
    names: Array
    centres: Array
    mean: Array

    @classmethod
    def of(
        cls, targets: Sequence[Target], names: Array, texts: Sequence[str], vectors: Array
    ) -> Topics:
        mean, plain = vectors.mean(0), vectors @ names.T + _WORDS * _named(texts, targets)
        nearest = np.argsort(-plain, 0, kind="stable")[: min(_NEAREST, len(texts) // 20)]
        return cls(targets, names, unit(unit(vectors - mean)[nearest].sum(0)), mean)

    def relevant(self, texts: Sequence[str], vectors: Array) -> Array:
        named, feedback = _named(texts, self.targets), unit(vectors - self.mean) @ self.centres.T
        scores = vectors @ self.names.T + _FEEDBACK * feedback
        least = (scores.max(1, keepdims=True) - _NEAR).clip(_LEAST, _SURE)
        return np.asarray((scores >= least) | (named >= 0.5))


def _text(example: Example) -> str:
    """A reply is about whatever its thread is."""
    around = [*example.thread[:1], *example.thread[1:][-1:], *filter(None, [example.quoted])]
    return " ".join(for_encoder(post.text[:1_000]) for post in (example.post, *around))


class RelevantOnly(Wrapper):
    def __init__(self, model: Model, targets: Sequence[Target], runtime: Runtime) -> None:
        super().__init__(model)
        self.targets, self.runtime = list(targets), runtime
        self.chunk_size *= min(4, len(targets))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.targets, self.runtime)

    @cached_property
    def _encoder(self) -> SentenceEncoder:
        return SentenceEncoder(Backbone.find(SENTENCES), self.runtime)

    def describe(self) -> dict[str, Any]:
        return self.model.describe() | {"relevant_only": asdict(self._encoder.backbone)}

    def prepare(self, corpus: Iterable[Example], progress: Progress) -> object:
        posts = (e.post.text for e in corpus if e.target == self.targets[0])
        texts = list(
            dict.fromkeys(for_encoder(t[:1_000]) for t in sample_of(posts, _SAMPLE, 0))
        ) or [""]
        names = self._encoder(list(map(described, self.targets)))
        topics = Topics.of(self.targets, names, texts, self._encoder(texts, progress))
        return topics, self.model.prepare(corpus, progress)

    def predict(self, batch: Sequence[Example], context: Any = None) -> Answers:
        topics, own_context = context
        by_post = {id(example.post): example for example in batch}
        texts = list(map(_text, by_post.values()))
        relevant = topics.relevant(texts, self._encoder(texts))
        # The encoder reads English text alone, and what it cannot read must not be dropped.
        bare = [Example(example.post) for example in by_post.values()]
        relevant[routing.are_foreign(bare, self.runtime.language)] = True
        relevant[[any(p.images for p in (e.post, *e.thread)) for e in by_post.values()]] = True
        relevant[:, [is_foreign_target(target.name) for target in self.targets]] = True
        row_of = {key: row for row, key in enumerate(by_post)}
        column_of: dict[Target | None, int] = {own: n for n, own in enumerate(self.targets)}
        kept = np.flatnonzero([relevant[row_of[id(e.post)], column_of[e.target]] for e in batch])
        answers = Answers.blank(len(batch), len(self.labels), OFF_TOPIC)
        if len(kept):
            answers.put(
                kept, self.model.predict([batch[row] for row in kept.tolist()], own_context)
            )
        return answers

    def save(self, path: str | PathLike[str]) -> None:
        self.model.save(path)
