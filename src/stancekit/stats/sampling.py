"""Draw rows at random within strata."""

import numpy as np

from stancekit.core.answers import Array


def allocate(count: int, room: Array, wishes: Array, taken: Array) -> Array:
    """Share out `count` more rows, so that the strata come nearest to the ratio of `wishes`."""
    most = np.minimum(room, count)
    strata = np.repeat(np.arange(len(room)), most)
    ranks = np.arange(len(strata)) - np.repeat(most.cumsum() - most, most) + taken[strata]
    # Every stratum gets two rows first, the fewest that show a spread.
    turns = np.where(ranks < 2, ranks - 2, ranks / wishes[strata])
    return np.bincount(strata[np.argsort(turns, kind="stable")[:count]], minlength=len(room))


def first_of_each(strata: Array, counts: Array) -> Array:
    """The places of each stratum's first rows, in their order."""
    sizes = np.bincount(strata, minlength=len(counts))
    ranks = np.arange(len(strata)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return np.sort(np.argsort(strata, kind="stable")[ranks < np.repeat(counts, sizes)])


def draw(strata: Array, counts: Array, rng: np.random.Generator) -> Array:
    """Places in random order, so that a sheet that is half filled in is still a random sample."""
    shuffled = rng.permutation(len(strata))
    return rng.permutation(shuffled[first_of_each(strata[shuffled], counts)])
