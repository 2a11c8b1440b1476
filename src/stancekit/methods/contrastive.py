"""Stance with no target: mean pooling and one linear layer, with a supervised contrastive loss."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Self

import torch
from pydantic import Field
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn import functional

from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods import routing, tuning
from stancekit.methods.base import WEIGHTS, Training
from stancekit.methods.encoded import EncoderMethod, changed_backbone, pairs_of
from stancekit.nn import device, loading, loop, losses
from stancekit.nn.batching import Batch, masked_mean
from stancekit.nn.classifier import trained_changes
from stancekit.nn.frozen import FrozenLayers
from stancekit.nn.scorer import Pass

_STEPS, _HEAD_RATE = 500, 1e-3


class ContrastiveOptions(tuning.TuningOptions):
    #: The contrastive loss's share beside the loss on labels.
    alpha: float = Field(0.5, ge=0, lt=1)
    temperature: float = Field(0.3, gt=0)
    dropout: float = Field(0.5, ge=0, lt=1)
    #: How many of the top layers learn: half of them, unless given.
    layers: int | None = Field(None, ge=1)

    presets: ClassVar = {
        "paper": {
            "backbone": "google-bert/bert-base-multilingual-cased",
            "layers": 12,
            "batch_size": 8,
            "rate": 1e-5,
        }
    }


class Contrastive(EncoderMethod):
    name = "contrastive"
    options_type = ContrastiveOptions

    @classmethod
    def fit(cls, training: Training, options: ContrastiveOptions, runtime: Runtime) -> Self:
        backbone = routing.backbone_for(options.backbone, training, runtime)
        hardware, tokenizer = device.choose(runtime), loading.load_tokenizer(backbone)
        rows = tuning.whole_rows(tokenizer(pairs_of(training.examples, False)), training)
        is_routed = not options.backbone
        with loop.seeded(training.seed):
            network = changed_backbone(backbone, {}, len(training.labels), torch.float32)
            count = len(network.encoder.layers)
            layers = min(count, options.layers or -(-count // 2))
            settled = {
                "backbone": backbone.name,
                "layers": layers,
                "epochs": options.epochs_for(_STEPS, len(training.train)),
                "rate": options.rate or (5e-4 if options.rank else 1e-4),
            }
            options = options.model_copy(update=settled)
            tuning.make_trainable(network.encoder, count - layers, options.rank or 0, hardware)
            network.head.to(hardware.device)
        frozen = FrozenLayers(network.encoder, rows, count - layers, tokenizer.pad_id, hardware)
        frozen.fill(options.cache_mb << 20, training.progress)
        classes = torch.from_numpy(training.classes(training.train)).to(hardware.device)
        on_labels = tuning.label_loss(training, options.balance, hardware)

        def vectors(places: list[int]) -> Tensor:
            states, batch = frozen.token_states(places)
            return masked_mean(states, batch.mask)

        def loss(places: list[int]) -> Tensor:
            own, alike = vectors(places), classes[places, None] == classes[places]
            apart = losses.contrastive(own, alike, options.temperature)
            wrong = on_labels(network.head(functional.dropout(own, options.dropout)), places)
            return options.alpha * apart + (1 - options.alpha) * wrong

        steps = tuning.tune(
            network,
            rows,
            lambda places: network.head(vectors(places)),
            training,
            options,
            hardware,
            loss,
            new=(network.head, _HEAD_RATE),
        )
        manifest = cls.manifest(training, options, backbone=asdict(backbone), steps=steps)
        contents = Contents(manifest, {WEIGHTS: save(trained_changes(network, {}))})
        return cls(routing.routed(contents, runtime) if is_routed else contents, runtime)

    def build(self) -> nn.Module:
        changes = load(self.contents.files[WEIGHTS])
        return changed_backbone(self.backbone, changes, len(self.labels), self.hardware.dtype)

    def pass_over(self, network: Any, batch: Sequence[Example]) -> Pass:
        def logits(_: list[int], tokens: Batch) -> Tensor:
            out: Tensor = network.head(masked_mean(network.encoder.read(tokens), tokens.mask))
            return out

        pairs = [(text, t if self.needs_target else None) for text, t in pairs_of(batch, False)]
        return Pass(self.tokenizer, pairs, logits)
