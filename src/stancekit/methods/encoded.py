"""What the methods that run an encoder over a post and its target have in common."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor

from stancekit.core.answers import Answers, Array
from stancekit.core.evidence import Evidence
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods.base import WEIGHTS, Method
from stancekit.methods.routing import OTHERS, Router
from stancekit.nn import device, loading
from stancekit.nn.backbone import Backbone
from stancekit.nn.classifier import Classifier, apply_changes
from stancekit.nn.linear import linear_from
from stancekit.nn.saliency import saliency
from stancekit.nn.scorer import Pass, Scores
from stancekit.nn.tokenizer import Pair, PairTokenizer
from stancekit.text import statements, threads
from stancekit.text.normalise import for_encoder
from stancekit.text.words import in_original


def pairs_of(
    examples: Sequence[Example], as_statement: bool = True, thread_tokens: int = 0
) -> list[Pair]:
    """An NLI backbone reads the target as a statement, and any other reads it bare."""
    word = statements.one_pass if as_statement else statements.described
    return [
        (
            threads.after_post(
                for_encoder(e.post.text), threads.turns(e, thread_tokens, for_encoder)
            ),
            word(e.target) if e.target else None,
        )
        for e in examples
    ]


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
    """A method supplies its network, and the pass that takes examples through it."""

    uses = frozenset({"language"})

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        self.backbone = Backbone.saved(contents.manifest["backbone"])
        self.hardware = device.choose(runtime)
        self.chunk_size = self.hardware.chunk_size
        #: What a post becomes before it is tokenized.
        self.rewrite: Callable[[str], str] = for_encoder
        self._router = Router(contents, runtime)

    @abstractmethod
    def build(self) -> Any:
        """A new copy of the trained network."""

    @abstractmethod
    def pass_over(self, network: Any, batch: Sequence[Example]) -> Pass: ...

    @cached_property
    def tokenizer(self) -> PairTokenizer:
        return loading.load_tokenizer(self.backbone)

    @cached_property
    def network(self) -> Any:
        return loading.frozen(self.build(), self.hardware, packed=True)

    def describe(self) -> dict[str, Any]:
        facts = super().describe() | self.hardware.describe()
        if OTHERS in (manifest := self.contents.manifest):
            facts[OTHERS] = manifest[OTHERS] and manifest[OTHERS]["backbone"]
            facts["language"] = self.runtime.language or "auto"
        return facts

    @torch.inference_mode()
    def scores(self, batch: Sequence[Example]) -> Scores:
        return self.pass_over(self.network, batch).scores(len(self.labels), self.hardware)

    def _answers(self, scores: Scores) -> Answers:
        answers = self.answers_from(scores.logits)
        answers.cut = scores.cut
        for row, reason in scores.failures.items():
            answers.fail([row], reason)
        return answers

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        return self._router.predict(batch, lambda own: self._answers(self.scores(own)))

    @cached_property
    def _open_network(self) -> Any:
        return loading.frozen(self.build(), self.hardware, packed=False)

    def pass_towards(self, network: Any, batch: Sequence[Example], labels: Sequence[str]) -> Pass:
        """The pass whose logits show these labels."""
        return self.pass_over(network, batch)

    def gradients(self, batch: Sequence[Example], labels: Sequence[str]) -> list[Evidence]:
        network, classes = self._open_network, [self.labels.index(label) for label in labels]
        reading = self.pass_towards(network, batch, labels)
        each = saliency(reading, loading.entrance_of(network), classes, self.hardware)
        return [
            Evidence("gradient", in_original(example.post.text, self.rewrite, tokens))
            for example, tokens in zip(batch, each, strict=True)
        ]

    def explain(
        self, batch: Sequence[Example], labels: Sequence[str], context: object = None
    ) -> Sequence[Evidence | None]:
        return self._router.explain(batch, labels, self.gradients)


class CrossEncoder(EncoderMethod):
    """One encoder reads the post and the target together, under a linear head."""

    @property
    def thread_tokens(self) -> int:
        """The room that the thread gets beside the post."""
        return int(self.options.thread * self.options.thread_tokens)

    def build(self) -> Any:
        changes = load(self.contents.files[WEIGHTS])
        return changed_backbone(self.backbone, changes, len(self.labels), self.hardware.dtype)

    def pass_over(self, network: Any, batch: Sequence[Example]) -> Pass:
        pairs = pairs_of(
            batch, self.contents.manifest.get("as_statement", True), self.thread_tokens
        )
        return Pass(self.tokenizer, pairs, lambda _, tokens: network(tokens))

    @torch.inference_mode()
    def vectors_and_answers(self, batch: Sequence[Example]) -> tuple[Array, Answers]:
        """With the encoder's vectors, for a method that builds on them."""
        network, classes = self.network, len(self.labels)
        both = self.pass_over(network.logits_and_vectors, batch)
        scores = both.scores(classes + network.encoder.width, self.hardware)
        logits, vectors = np.split(scores.logits, [classes], 1)
        answers, foreign = (
            self._answers(scores._replace(logits=logits)),
            self._router.parted(batch)[1],
        )
        answers.put(foreign, self.predict([batch[row] for row in foreign]))
        vectors[foreign] = 0
        return vectors, answers
