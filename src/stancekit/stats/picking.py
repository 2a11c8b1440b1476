"""Choose the rows whose labels would teach a model most."""

import numpy as np

from stancekit.core.answers import Array


def margins(probabilities: Array) -> Array:
    """Each row's lead of its likeliest label over the next. NaN where there are none."""
    top = np.sort(probabilities, 1)
    return np.asarray(top[:, -1] - top[:, -2])


def least_certain(probabilities: Array, count: int, among: Array | None = None) -> Array:
    """The places of up to `count` rows, least certain first. `among` marks those to pick from."""
    leads = margins(probabilities)
    places = np.flatnonzero(np.isfinite(leads) & (True if among is None else among))
    return np.asarray(places[np.argsort(leads[places], kind="stable")[:count]])
