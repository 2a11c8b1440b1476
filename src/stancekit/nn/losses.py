"""Losses that several methods add to the loss on labels."""

import torch
from torch import Tensor
from torch.nn import functional


def contrastive(vectors: Tensor, positives: Tensor, temperature: float) -> Tensor:
    """Draw each row towards its `positives` and away from all other rows.

    A row with no positive in the batch adds nothing.
    """
    unit = functional.normalize(vectors)
    itself = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
    positives = positives & ~itself
    shares = (unit @ unit.T / temperature).masked_fill(itself, -1e4).log_softmax(1)
    counts = positives.sum(1)
    each = -(shares * positives).sum(1) / counts.clamp(min=1)
    return each.sum() / (counts > 0).sum().clamp(min=1)


def disagreement(logits: Tensor, others: Tensor) -> Tensor:
    """The squared distance between two sets of probabilities for the same rows."""
    return (logits.softmax(1) - others.softmax(1)).square().sum(1).mean()
