"""Tell a writer's own opinion from a report of facts: with no labels, and better with a few."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from safetensors.numpy import load, save
from scipy.optimize import minimize
from scipy.special import expit
from torch import Tensor

from stancekit.core.answers import Answers, Array
from stancekit.core.errors import InputError, listing
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods import routing
from stancekit.methods.base import WEIGHTS, Options, Training
from stancekit.methods.encoded import EncoderMethod
from stancekit.nn import loading
from stancekit.nn.backbone import ENGLISH, MULTILINGUAL, Backbone
from stancekit.nn.batching import Batch
from stancekit.nn.scorer import Pass
from stancekit.text.normalise import for_encoder

OBJECTIVE, SUBJECTIVE = LABELS = ("objective", "subjective")
_STATEMENT = "This text is an opinion."
# Log odds of entailment that best part the training split of Antici et al.'s news sentences.
_THRESHOLDS = {ENGLISH: -2.1, MULTILINGUAL: -2.3}
_TRUST_IN_ENTAILMENT, _WEIGHT_VARIANCE = 0.3, 0.003


class SubjectivityOptions(Options):
    #: An NLI model. Without one, the default for the sentences' language.
    backbone: str | None = None


def _width(backbone: Backbone) -> int:
    return next(
        int(backbone.config[k]) for k in ("hidden_size", "d_model", "dim") if k in backbone.config
    )


def _correction(features: Array, prior: Array, wanted: Array) -> Array:
    """Weights and a bias for what to add to the prior log odds, which a few answers barely move."""
    mean, spread = features.mean(0), features.std(0)
    spread = spread + 0.05 * spread.mean() + 1e-6
    inputs = np.c_[(features - mean) / spread, np.ones(len(wanted))]
    weights = 0.5 / np.where(wanted, wanted.mean(), 1 - wanted.mean()).clip(min=0.1)
    pull = np.r_[np.full(len(mean), 1 / _WEIGHT_VARIANCE), 1]

    def cost(own: Array) -> tuple[float, Array]:
        odds = prior + inputs @ own
        loss = weights @ (np.logaddexp(0, odds) - wanted * odds) + (pull * own) @ own / 2
        return loss, inputs.T @ (weights * (expit(odds) - wanted)) + pull * own

    found = minimize(cost, np.zeros(len(pull)), jac=True, method="L-BFGS-B").x
    return np.asarray(np.r_[found[:-1] / spread, found[-1] - (found[:-1] / spread) @ mean])


class Subjectivity(EncoderMethod):
    """A feature row is the log odds that the sentence is an opinion, and the encoder's vectors."""

    name = "subjectivity"
    options_type = SubjectivityOptions
    works_untrained = True

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        self._entailment = loading.entailment_class(self.backbone)
        self._head = load(contents.files[WEIGHTS])["head"]

    @classmethod
    def untrained(cls, backbone: Backbone, options: SubjectivityOptions, runtime: Runtime) -> Self:
        head = np.zeros(2 * _width(backbone) + 2, np.float32)
        head[[0, -1]] = _TRUST_IN_ENTAILMENT * np.array([1, -_THRESHOLDS.get(backbone.name, 0)])
        manifest = cls.manifest(Training(labels=LABELS), options, backbone=asdict(backbone))
        contents = Contents(manifest | {"needs_target": False}, {WEIGHTS: save({"head": head})})
        return cls(contents if options.backbone else routing.routed(contents, runtime), runtime)

    @classmethod
    def fit(cls, training: Training, options: SubjectivityOptions, runtime: Runtime) -> Self:
        if training.train and training.labels != LABELS:
            raise InputError(
                f"The method subjectivity learns the labels {listing(LABELS)}, and these rows have "
                f"{listing(training.labels)}.\nMap them with --label-map, or use contrastive."
            )
        is_other = runtime.language not in (None, "en")
        given = options.backbone or (MULTILINGUAL if is_other else None)
        model = cls.untrained(routing.backbone_for(given, training, runtime), options, runtime)
        labels = [example.label for example in training.train]
        return model.taught(model.features(training.train), labels) if labels else model

    def taught(self, features: Array, labels: Sequence[str | None]) -> Self:
        wanted = np.array([label == SUBJECTIVE for label in labels])
        change = _correction(features[:, 1:], self._odds(features), wanted)
        head = (self._head + np.r_[0, change]).astype(np.float32)
        files = self.contents.files | {WEIGHTS: save({"head": head})}
        return type(self)(Contents(self.contents.manifest, files), self.runtime)

    def build(self) -> Any:
        return loading.load_with_own_head(self.backbone)

    def _reading(self, network: Any, batch: Sequence[Example], head: Tensor | None) -> Pass:
        def run(_: list[int], tokens: Batch) -> Tensor:
            logits, vectors = network.logits_and_summary(tokens)
            is_other = torch.arange(logits.shape[1]) != self._entailment
            odds = logits[:, self._entailment] - logits[:, is_other].logsumexp(1)
            features = torch.cat([odds[:, None], vectors], 1)
            if head is None:
                return features
            lead = features @ head[:-1] + head[-1]
            return torch.stack([torch.zeros_like(lead), lead], 1)

        return Pass(self.tokenizer, [(for_encoder(e.post.text), _STATEMENT) for e in batch], run)

    def pass_over(self, network: Any, batch: Sequence[Example]) -> Pass:
        return self._reading(network, batch, torch.tensor(self._head, device=self.hardware.device))

    @torch.inference_mode()
    def features(self, batch: Sequence[Example]) -> Array:
        reading = self._reading(self.network, batch, None)
        return reading.scores(len(self._head) - 1, self.hardware).logits

    def _odds(self, features: Array) -> Array:
        return np.asarray(features @ self._head[:-1] + self._head[-1])

    def answers_for(self, features: Array) -> Answers:
        return self.answers_from(np.c_[np.zeros(len(features)), self._odds(features)])
