"""What the methods that tune an encoder on labels share: options, freezing and the loss."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, listing
from stancekit.methods.base import Options, Training
from stancekit.nn import loop
from stancekit.nn.batching import Tokens, by_token_budget
from stancekit.nn.classifier import add_adapters
from stancekit.nn.device import Hardware
from stancekit.nn.encoder import Encoder
from stancekit.stats.calibration import best_temperature, log_loss

#: The logits of the rows at these places, among the training rows and then the dev rows.
Logits = Callable[[list[int]], Tensor]

_ROWS_TO_STOP_EARLY = 100


class TuningOptions(Options):
    """Options left at None follow from the backbone and the rows."""

    backbone: str | None = None
    #: The rank of the adapters. 0 tunes every weight of the layers that learn.
    rank: int | None = Field(None, ge=0, le=512)
    epochs: int | None = Field(None, ge=1, le=1000)
    rate: float | None = Field(None, gt=0)
    batch_size: int = Field(16, ge=1)
    #: How far, from 0 to 1, a rare label is weighted up towards half of an even share.
    balance: float = Field(0.5, ge=0, le=1)
    cache_mb: int = Field(1024, ge=0)

    def epochs_for(self, steps: int, rows: int) -> int:
        """The epochs that were asked for, or else about as many as make these steps."""
        return self.epochs or min(20, max(2, round(steps / -(-rows // self.batch_size))))


def make_trainable(encoder: Encoder, depth: int, rank: int, hardware: Hardware) -> None:
    """Let the layers from `depth` up learn, through adapters or, at rank 0, whole."""
    # Small steps vanish in bf16, so weights that learn stay in fp32 and only their products round.
    encoder.requires_grad_(False).to(hardware.device, hardware.dtype if rank else torch.float32)
    for layer in list(encoder.layers)[depth:]:
        if rank:
            add_adapters(layer, rank)
        else:
            layer.requires_grad_(True)


def whole_rows(rows: Sequence[Tokens | None], training: Training) -> list[Tokens]:
    """Refuse a target that leaves no room for its post."""
    if None in rows:
        target = listing([training.examples[rows.index(None)].target_name])
        raise InputError(f'The target "{target}" is too long for the backbone. Shorten it.')
    return [row for row in rows if row]


def label_loss(
    training: Training, balance: float, hardware: Hardware
) -> Callable[[Tensor, list[int]], Tensor]:
    """The cross-entropy of some training rows' logits, with rare labels weighted up."""
    labels = torch.from_numpy(training.classes(training.train)).to(hardware.device)
    weights = loop.class_weights(labels, len(training.labels), balance)

    def loss(logits: Tensor, places: list[int]) -> Tensor:
        return functional.cross_entropy(logits, labels[places], weights, reduction="none").mean()

    return loss


def dev_scorer(
    logits: Logits, lengths: Sequence[int], gold: Array, budget: int
) -> Callable[[], float] | None:
    """The dev rows come last. Their log loss is taken after calibration, as the model will be used.

    With few dev rows, a choice made on them would be noise.
    """
    first = len(lengths) - len(gold)

    def score() -> float:
        batches = list(by_token_budget(lengths[first:], budget))
        shares = torch.cat([logits([first + p for p in batch]) for batch in batches]).softmax(1)
        probabilities, labels = shares.cpu().numpy(), gold[[p for batch in batches for p in batch]]
        return -log_loss(probabilities, labels, best_temperature(probabilities, labels))

    return score if len(gold) >= _ROWS_TO_STOP_EARLY else None


def tune(
    network: nn.Module,
    rows: Sequence[Tokens],
    logits: Logits,
    training: Training,
    options: TuningOptions,
    hardware: Hardware,
    loss: Callable[[list[int]], Tensor] | None = None,
    **more: Any,
) -> int:
    """Train on the label loss, or on `loss`, and return the steps that the kept weights took.

    `more` goes to the training loop.
    """
    assert options.epochs and options.rate
    lengths, on_labels = list(map(len, rows)), label_loss(training, options.balance, hardware)
    outcome = loop.fit(
        network,
        lengths[: len(training.train)],
        loss or (lambda places: on_labels(logits(places), places)),
        loop.Schedule(options.epochs, options.rate, options.batch_size, training.seed),
        dev_scorer(logits, lengths, training.classes(training.dev), hardware.batch_tokens),
        training.shelf,
        training.progress,
        **more,
    )
    return outcome.best_step or outcome.steps
