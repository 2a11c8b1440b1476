"""A random sample of a stream, in memory that does not grow with the stream."""

from collections.abc import Iterable
from itertools import islice

import numpy as np


def sample_of[Item](items: Iterable[Item], size: int, seed: int) -> list[Item]:
    """Up to `size` items in random order, so that any start of the list is a random sample too."""
    rng, stream = np.random.default_rng(seed), iter(items)
    kept: list[Item] = []
    draws = np.empty(0)
    while new := list(islice(stream, size)):
        kept, draws = kept + new, np.concatenate([draws, rng.random(len(new))])
        lowest = np.argsort(draws, kind="stable")[:size]
        kept, draws = [kept[place] for place in lowest.tolist()], draws[lowest]
    return kept
