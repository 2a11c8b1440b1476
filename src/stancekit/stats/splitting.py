"""The one splitter: stratified, by group, or by time."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from stancekit.core.answers import Array


def codes(values: Iterable[Hashable]) -> Array:
    """Number distinct values from 0, in order of appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)


def _fill_empty(parts: Array, sizes: Array, count: int) -> None:
    for part in range(count):
        fullest = np.bincount(parts, minlength=count).argmax()
        if part not in parts and len(spare := np.flatnonzero(parts == fullest)) > 1:
            parts[spare[sizes[spare].argmin()]] = part


def stratified(groups: Array, strata: Array, shares: Sequence[float], seed: int) -> Array:
    """Each row's part. A group stays whole, and each stratum is shared out in the same way.

    Groups are lined up by stratum, and each goes to the part that is furthest behind its share.
    """
    _, first_rows, group_of, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), strata[first_rows]))
    parts, behind = np.zeros(len(sizes), int), [0.0] * len(shares)
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        behind = [owed + share * size for owed, share in zip(behind, shares, strict=True)]
        parts[group] = part = behind.index(max(behind))
        behind[part] -= size
    _fill_empty(parts, sizes, len(shares))
    return np.asarray(parts[group_of])


def by_time(times: Array, shares: Sequence[float]) -> Array:
    """Each row's part, the earliest rows first. Rows of one moment stay together."""
    moments, moment_of, sizes = np.unique(times, return_inverse=True, return_counts=True)
    middles = (sizes.cumsum() - sizes / 2) / len(times)
    parts = np.searchsorted(np.cumsum(shares)[:-1], middles)
    if len(moments) > 1:
        parts[0], parts[-1] = 0, len(shares) - 1
    return np.asarray(parts[moment_of])


def without_content(rows: Array, contents: Array, held_out: Array) -> Array:
    """Those of `rows` whose content is not among the `held_out` contents."""
    return np.asarray(rows[~np.isin(contents[rows], held_out)])
