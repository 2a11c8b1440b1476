"""Tune an encoder on the user's labels, starting from the zero-shot default where that fits."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import ClassVar, Self

import numpy as np
import torch
from pydantic import Field
from safetensors.torch import load, save
from torch import Tensor
from torch.nn import functional

from stancekit.core.errors import InputError, listing
from stancekit.core.labels import are_stances
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods.base import WEIGHTS, Options, Training
from stancekit.methods.encoded import EncoderMethod, changed_backbone, pairs_of
from stancekit.methods.nli import shipped_adapter
from stancekit.nn import device, loading, loop
from stancekit.nn.backbone import ENGLISH, Backbone
from stancekit.nn.batching import Tokens, by_token_budget
from stancekit.nn.classifier import Classifier, add_adapters, trained_changes
from stancekit.nn.frozen import FrozenLayers
from stancekit.stats.calibration import best_temperature, log_loss

_ROWS_TO_STOP_EARLY = 100
_STEPS_FROM_COLD = 450
_ROWS_FOR_EVERY_WEIGHT = 1_500


class FinetuneOptions(Options):
    """Options left at None follow from the backbone and the number of rows."""

    backbone: str = ENGLISH
    #: How many of the top layers learn: half of them when starting from a stance model, else all.
    layers: int | None = Field(None, ge=1)
    #: The rank of the adapters. 0 tunes every weight of those layers.
    rank: int | None = Field(None, ge=0, le=512)
    epochs: int | None = Field(None, ge=1, le=1000)
    rate: float | None = Field(None, gt=0)
    batch_size: int = Field(16, ge=1)
    #: How far, from 0 to 1, a rare label is weighted up towards half of an even share.
    balance: float = Field(0.5, ge=0, le=1)
    #: Start from the shipped adapter when the labels are stances.
    adapter: bool = True
    cache_mb: int = Field(1024, ge=0)

    presets: ClassVar = {"paper": {"backbone": "google-bert/bert-base-uncased"}}


def _start(training: Training, options: FinetuneOptions, backbone: Backbone) -> Contents | None:
    if training.start:
        return training.start
    fits = options.adapter and are_stances(training.labels) and training.has_targets
    return shipped_adapter(backbone) if fits else None


def _starting_changes(start: Contents | None, labels: Sequence[str]) -> dict[str, Tensor]:
    """The start's weights, with its head's rows for our labels if it knows them all."""
    changes = load(start.files[WEIGHTS]) if start else {}
    known = start.manifest["labels"] if start else []
    for name in ("head.weight", "head.bias"):
        if (head := changes.pop(name, None)) is not None and set(labels) <= set(known):
            changes[name] = head[[known.index(label) for label in labels]]
    return changes


def _settled(
    options: FinetuneOptions, layers: int, rows: int, warm: bool, is_nli: bool
) -> FinetuneOptions:
    few = rows < _ROWS_FOR_EVERY_WEIGHT
    if warm:
        # A model that knows the task has much to lose, so a few labels move it only a little.
        usual = {"layers": math.ceil(layers / 2), "epochs": 3 if few else 2}
        adapter_rate = round(1e-3 * min(1, max(0.25, math.sqrt(rows / 2_000))), 5)
    else:
        epochs = round(_STEPS_FROM_COLD / math.ceil(rows / options.batch_size))
        usual, adapter_rate = {"layers": layers, "epochs": min(20, max(2, epochs))}, 5e-4
    rank = options.rank if options.rank is not None else 8 if is_nli and (few or not warm) else 0
    return options.model_copy(
        update={
            "layers": min(layers, options.layers or usual["layers"]),
            "epochs": options.epochs or usual["epochs"],
            "rank": rank,
            "rate": options.rate or (adapter_rate if rank else 4e-5),
        }
    )


def _make_trainable(network: Classifier, depth: int, rank: int, hardware: device.Hardware) -> None:
    network.requires_grad_(False)
    # Small steps vanish in bf16, so weights that learn stay in fp32 and only their products round.
    network.place(hardware if rank else device.Hardware(hardware.device, torch.float32))
    for layer in list(network.encoder.layers)[depth:]:
        if rank:
            add_adapters(layer, rank)
        else:
            layer.requires_grad_(True)
    network.head.requires_grad_(True)


def _tokens(training: Training, backbone: Backbone, as_statement: bool) -> tuple[list[Tokens], int]:
    tokenizer, examples = loading.load_tokenizer(backbone), [*training.train, *training.dev]
    rows = tokenizer(pairs_of(examples, as_statement))
    if None in rows:
        target = listing([examples[rows.index(None)].target_name])
        raise InputError(f'The target "{target}" is too long for {backbone.name}. Shorten it.')
    return [row for row in rows if row], tokenizer.pad_id


def dev_scorer(
    logits: Callable[[list[int]], Tensor], lengths: Sequence[int], gold: np.ndarray, budget: int
) -> Callable[[], float] | None:
    """The dev rows come last. Their log loss is taken after calibration, as the model will be used.

    With few dev rows, a choice made on them would be noise.
    """
    first = len(lengths) - len(gold)

    def score() -> float:
        batches = list(by_token_budget(lengths[first:], budget))
        shares = torch.cat([logits([first + p for p in batch]) for batch in batches]).softmax(1)
        probabilities, labels = shares.cpu().numpy(), gold[np.concatenate(batches)]
        return -log_loss(probabilities, labels, best_temperature(probabilities, labels))

    return score if len(gold) >= _ROWS_TO_STOP_EARLY else None


class Finetune(EncoderMethod):
    name = "finetune"
    options_type = FinetuneOptions
    continues_from = ("finetune",)

    @classmethod
    def fit(cls, training: Training, options: FinetuneOptions, runtime: Runtime) -> Self:
        given = training.start.manifest["backbone"] if training.start else None
        backbone = Backbone.saved(given) if given else Backbone.find(options.backbone)
        hardware, is_nli = device.choose(runtime), loading.is_nli(backbone)
        rows, pad_id = _tokens(training, backbone, is_nli)
        start = _starting_changes(_start(training, options, backbone), training.labels)
        with loop.seeded(training.seed):
            network = changed_backbone(backbone, start, len(training.labels), torch.float32)
            count = len(network.encoder.layers)
            options = _settled(options, count, len(training.train), "head.bias" in start, is_nli)
            assert options.layers and options.epochs and options.rate and options.rank is not None
            _make_trainable(network, count - options.layers, options.rank, hardware)

        frozen = FrozenLayers(network.encoder, rows, count - options.layers, pad_id, hardware)
        frozen.fill(options.cache_mb << 20, training.progress)
        labels = torch.from_numpy(training.classes(training.train)).to(hardware.device)
        weights = loop.class_weights(labels, len(training.labels), options.balance)

        def logits(places: list[int]) -> Tensor:
            out: Tensor = network.head(frozen.vectors(places))
            return out

        def loss(places: list[int]) -> Tensor:
            each = functional.cross_entropy(
                logits(places), labels[places], weights, reduction="none"
            )
            return each.mean()

        lengths = list(map(len, rows))
        outcome = loop.fit(
            network,
            lengths[: len(labels)],
            loss,
            loop.Schedule(options.epochs, options.rate, options.batch_size, training.seed),
            dev_scorer(logits, lengths, training.classes(training.dev), hardware.batch_tokens),
            training.shelf,
            training.progress,
        )
        options = options.model_copy(update={"backbone": backbone.name})
        facts = {
            "backbone": asdict(backbone),
            "as_statement": is_nli,
            "steps": outcome.best_step or outcome.steps,
        }
        files = {WEIGHTS: save(trained_changes(network, start))}
        return cls(Contents(cls.manifest(training, options, **facts), files), runtime)
