"""Group token sequences into padded batches that hold a fixed number of tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True, slots=True)
class Tokens:
    """One model input. `cut` is true when the post did not fit and lost part of its text."""

    ids: tuple[int, ...]
    types: tuple[int, ...]
    cut: bool = False

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, slots=True)
class Batch:
    ids: Tensor
    types: Tensor
    mask: Tensor

    @classmethod
    def pad(cls, rows: Sequence[Tokens], pad_id: int, device: torch.device) -> Batch:
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, pad_id)
        types = np.zeros_like(ids)
        ids[mask] = np.concatenate([row.ids for row in rows])
        types[mask] = np.concatenate([row.types for row in rows])
        return cls(*(torch.from_numpy(array).to(device) for array in (ids, types, mask)))


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """The mean of each row's token states, without its padding."""
    return (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def standardised(vectors: Tensor) -> Tensor:
    return torch.layer_norm(vectors, vectors.shape[-1:])


def by_token_budget(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Yield positions, longest first, so that each padded batch holds at most `budget` tokens."""
    order = sorted(range(len(lengths)), key=lambda position: -lengths[position])
    start = 0
    while start < len(order):
        size = max(1, budget // lengths[order[start]])
        yield order[start : start + size]
        start += size


def shuffled(
    lengths: Sequence[int], size: int, rng: np.random.Generator, groups: Sequence[int] = ()
) -> list[list[int]]:
    """Random training batches of `size` rows whose lengths are alike, to waste little padding.

    With `groups`, each batch takes its share of every group, and lengths are alike within those.
    """
    # Noise on the lengths keeps the same rows from meeting in every epoch.
    order = np.argsort(np.asarray(lengths) * rng.uniform(0.93, 1.07, len(lengths)))
    starts = range(size, len(order), size)
    if len(set(groups)) > 1:
        group_of = np.asarray(groups)[order]
        parts = [np.array_split(order[group_of == g], len(starts) + 1) for g in sorted(set(groups))]
    else:
        parts = [np.split(order, starts)]
    mixed = zip(*([own[n] for n in rng.permutation(len(own))] for own in parts), strict=True)
    return [batch for pieces in mixed if (batch := np.concatenate(pieces).tolist())]
