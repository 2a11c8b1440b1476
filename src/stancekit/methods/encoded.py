"""What the methods that run one encoder over a post and its target have in common."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor

from stancekit.core.answers import Answers, Array
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods.base import WEIGHTS, Method
from stancekit.nn import device, loading
from stancekit.nn.backbone import Backbone
from stancekit.nn.classifier import Classifier, apply_changes
from stancekit.nn.linear import linear_from
from stancekit.nn.scorer import Scorer, Scores
from stancekit.nn.tokenizer import Pair
from stancekit.text import statements
from stancekit.text.normalise import for_encoder


def pairs_of(examples: Sequence[Example], as_statement: bool = True) -> list[Pair]:
    """An NLI backbone reads the target as a statement, and any other reads it bare."""
    word = statements.one_pass if as_statement else statements.described
    return [(for_encoder(e.post.text), word(e.target) if e.target else None) for e in examples]


def changed_backbone(
    backbone: Backbone, changes: dict[str, Tensor], classes: int, dtype: torch.dtype
) -> Classifier:
    encoder = loading.load_encoder(backbone)
    if "head.weight" in changes:
        head = linear_from(changes["head.weight"], changes["head.bias"])
    else:
        head = torch.nn.Linear(encoder.width, classes)
    classifier = Classifier(encoder, head)
    apply_changes(classifier, changes, dtype)
    return classifier


class EncoderMethod(Method):
    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        self.backbone = Backbone.saved(contents.manifest["backbone"])
        self.hardware = device.choose(runtime)
        self.chunk_size = self.hardware.chunk_size

    @cached_property
    def scorer(self) -> Scorer:
        changes, classes = load(self.contents.files[WEIGHTS]), len(self.labels)
        classifier = changed_backbone(self.backbone, changes, classes, self.hardware.dtype)
        tokenizer = loading.load_tokenizer(self.backbone)
        return Scorer(classifier, classes, tokenizer, self.hardware)

    def describe(self) -> dict[str, Any]:
        return super().describe() | self.hardware.describe()

    def _scores(self, batch: Sequence[Example], with_vectors: bool) -> Scores:
        pairs = pairs_of(batch, self.contents.manifest.get("as_statement", True))
        return self.scorer(pairs, with_vectors)

    def scores(self, batch: Sequence[Example]) -> Scores:
        return self._scores(batch, with_vectors=False)

    def _answers(self, scores: Scores) -> Answers:
        answers = self.answers_from(scores.logits)
        answers.cut = scores.cut
        answers.fail(scores.too_long, "the target is too long for this model")
        return answers

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        return self._answers(self.scores(batch))

    def vectors_and_answers(self, batch: Sequence[Example]) -> tuple[Array, Answers]:
        """With the encoder's vectors, for a method that builds on them."""
        scores = self._scores(batch, with_vectors=True)
        logits, vectors = np.split(scores.logits, [len(self.labels)], 1)
        return vectors, self._answers(scores._replace(logits=logits))
