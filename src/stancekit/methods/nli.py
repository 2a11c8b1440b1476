"""Stance with no labels, from a model that judges whether a post entails a statement."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import torch

from stancekit.core.answers import Answers
from stancekit.core.model import Model
from stancekit.core.post import Example, Target
from stancekit.core.runtime import Runtime
from stancekit.io import model_folder
from stancekit.io.model_folder import Contents
from stancekit.methods import inheriting, routing
from stancekit.methods.base import MULTILINGUAL_ROUTE, WEIGHTS, ThreadOptions, Training
from stancekit.methods.encoded import CrossEncoder
from stancekit.nn import loading
from stancekit.nn.backbone import ENGLISH, MULTILINGUAL, Backbone
from stancekit.nn.scorer import Pass, Scores
from stancekit.text import statements
from stancekit.text.normalise import for_encoder

ADAPTERS = Path(__file__).with_name("adapters")
#: The default backbones, by the folder of the adapter that ships for each.
SHIPPED = {ENGLISH: "english", MULTILINGUAL: "multilingual"}


class NliOptions(ThreadOptions):
    #: Without one, each post goes to the default backbone for its language.
    backbone: str | None = None
    #: Use the shipped adapter, where the backbone is the one that it was trained on.
    adapter: bool = True


def shipped_adapter(backbone: Backbone) -> Contents | None:
    if backbone.name not in SHIPPED:
        return None
    contents = model_folder.read(ADAPTERS / SHIPPED[backbone.name])
    return contents if contents.manifest["backbone"] == asdict(backbone) else None


class Nli(CrossEncoder):
    """One pass for a post and target with the shipped adapter, else one for each label."""

    name = "nli"
    options_type = NliOptions
    needs_labels, needs_stances = False, True

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        self.has_adapter = WEIGHTS in contents.files
        if not self.has_adapter:
            self._entailment = loading.entailment_class(self.backbone)
            # Three passes, on a backbone that may be three times as large.
            self.chunk_size //= 8

    @classmethod
    def fit(cls, training: Training, options: NliOptions, runtime: Runtime) -> Self:
        backbone = Backbone.find(options.backbone or ENGLISH)
        bare = Contents(cls.manifest(Training(), options, backbone=asdict(backbone)), {})
        contents = (options.adapter and shipped_adapter(backbone)) or bare
        # Threads have been tried with the shipped adapters alone.
        options = options.model_copy(update={"thread": options.thread and contents is not bare})
        contents = replace(
            contents, manifest=contents.manifest | {"options": options.model_dump(mode="json")}
        )
        return cls(
            contents if options.backbone else routing.routed(contents, runtime, options.adapter),
            runtime,
        )

    @property
    def signature(self) -> str:
        routes = {ENGLISH: "nli:english", MULTILINGUAL: MULTILINGUAL_ROUTE}
        return routes.get(self.backbone.name, self.name)

    @property
    def thread_tokens(self) -> int:
        return 0

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        if not (self.options.thread and any(e.thread or e.quoted for e in batch)):
            return super().predict(batch)
        return inheriting.with_threads(super().predict, batch, self.options.thread_tokens)

    def build(self) -> Any:
        return super().build() if self.has_adapter else loading.load_with_own_head(self.backbone)

    def pass_towards(self, network: Any, batch: Sequence[Example], labels: Sequence[str]) -> Pass:
        if self.has_adapter:
            return self.pass_over(network, batch)
        pairs = [
            (
                for_encoder(example.post.text),
                statements.for_label(example.target or Target(""), label),
            )
            for example, label in zip(batch, labels, strict=True)
        ]
        return Pass(self.tokenizer, pairs, lambda _, tokens: network(tokens)[:, [self._entailment]])

    @torch.inference_mode()
    def scores(self, batch: Sequence[Example]) -> Scores:
        if self.has_adapter:
            return super().scores(batch)
        count = len(self.labels)
        repeated = [example for example in batch for _ in self.labels]
        scores = self.pass_towards(self.network, repeated, self.labels * len(batch)).scores(
            1, self.hardware
        )
        return Scores(
            scores.logits.reshape(-1, count),
            scores.cut.reshape(-1, count).max(1),
            {row // count: reason for row, reason in scores.failures.items()},
        )

    def _narrowed(self, labels: tuple[str, ...]) -> Model:
        if self.has_adapter:
            return super()._narrowed(labels)
        return self.relabelled(labels)
