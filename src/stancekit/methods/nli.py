"""Stance with no labels, from a model that judges whether a post entails a statement."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from stancekit.core.model import Model
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io import model_folder
from stancekit.io.model_folder import Contents
from stancekit.methods.base import WEIGHTS, Options, Training
from stancekit.methods.encoded import EncoderMethod
from stancekit.nn import loading
from stancekit.nn.backbone import ENGLISH, Backbone
from stancekit.nn.scorer import Scorer, Scores
from stancekit.text import statements
from stancekit.text.normalise import for_encoder

SHIPPED = Path(__file__).with_name("adapters") / "english"


class NliOptions(Options):
    backbone: str = ENGLISH
    #: Use the shipped adapter, where the backbone is the one that it was trained on.
    adapter: bool = True


def shipped_adapter(backbone: Backbone) -> Contents | None:
    contents = model_folder.read(SHIPPED)
    return contents if contents.manifest["backbone"] == asdict(backbone) else None


class Nli(EncoderMethod):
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
        backbone = Backbone.find(options.backbone)
        if options.adapter and (contents := shipped_adapter(backbone)):
            return cls(contents, runtime)
        return cls(
            Contents(cls.manifest(Training(), options, backbone=asdict(backbone)), {}), runtime
        )

    @cached_property
    def _bare(self) -> Scorer:
        classes = len(self.backbone.config["id2label"])
        network = loading.load_with_own_head(self.backbone)
        return Scorer(network, classes, loading.load_tokenizer(self.backbone), self.hardware)

    def scores(self, batch: Sequence[Example]) -> Scores:
        if self.has_adapter:
            return super().scores(batch)
        pairs = [
            (for_encoder(example.post.text), statements.for_label(example.target, label))
            for example in batch
            if example.target
            for label in self.labels
        ]
        scores, shape = self._bare(pairs), (len(batch), len(self.labels))
        return Scores(
            scores.logits[:, self._entailment].reshape(shape),
            scores.cut.reshape(shape).max(1),
            scores.too_long.reshape(shape).max(1),
        )

    def _narrowed(self, labels: tuple[str, ...]) -> Model:
        if self.has_adapter:
            return super()._narrowed(labels)
        manifest = self.contents.manifest | {"labels": list(labels)}
        return type(self)(replace(self.contents, manifest=manifest), self.runtime)
