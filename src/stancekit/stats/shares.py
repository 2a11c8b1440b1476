"""Shares of labels in the cells of a corpus, corrected by a random sample of gold labels.

This is prediction-powered inference with power tuning (Angelopoulos, Duchi and Zrnic 2023), for a
finite population: the model's mean over a whole cell is known, and only its error is sampled.
"""

from dataclasses import dataclass

import numpy as np

from stancekit.core.answers import Array

Z = 1.959964
LEAST_GOLD = 2
#: A cell's own labels set its power weight once they outnumber this. Before, all cells' do.
_PULL_TO_POOLED = 50
#: Added to the squared errors of both the model and a constant, so that a few labels on which
#: the model happens to be right do not prove it flawless.
_DOUBT = 2
_MOST_POWER = 1.5


@dataclass(frozen=True)
class Gold:
    """`truth` has a column for each label. Coders who differ share a row's 1 among theirs."""

    rows: Array
    truth: Array
    chances: Array

    def __len__(self) -> int:
        return len(self.rows)

    def within(self, kept: Array) -> Gold:
        """The part that lies in the marked rows, numbered among those."""
        own = kept[self.rows]
        return Gold(kept.cumsum()[self.rows[own]] - 1, self.truth[own], self.chances[own])


@dataclass(frozen=True)
class Shares:
    """By cell and label. All are NaN in a cell with too few gold labels."""

    share: Array
    low: Array
    high: Array
    #: How many independent labels, with no model, would give this interval.
    worth: Array


def sums(cells: Array, values: Array, count: int) -> Array:
    return np.stack([np.bincount(cells, column, count) for column in values.T], 1, dtype=float)


def means(cells: Array, weights: Array, values: Array, count: int) -> Array:
    with np.errstate(invalid="ignore"):
        totals = np.bincount(cells, weights, count)[:, None]
        return np.asarray(sums(cells, weights[:, None] * values, count) / totals)


def wilson(share: Array, size: Array) -> tuple[Array, Array]:
    spread = Z**2 / size
    middle = (share + spread / 2) / (1 + spread)
    reach = np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return (middle - reach).clip(0, share), (middle + reach).clip(share, 1)


def _power(cells: Array, sway: Array, truth: Array, scores: Array, count: int) -> Array:
    """One weight for all labels of a cell, so that its shares add up to 1."""
    joint = np.bincount(cells, sway * (truth * scores).sum(1), count)
    own = np.bincount(cells, sway * (scores**2).sum(1), count)
    sizes, is_known = np.bincount(cells, minlength=count), own > 1e-15
    # Sway falls with the square of a cell's size, and the pool should count each label once.
    pooled = (joint @ sizes**2) / max(float(own @ sizes**2), 1e-15)
    slopes = np.divide(joint, own, out=np.full(count, pooled), where=is_known)
    mixed = (sizes * slopes + _PULL_TO_POOLED * pooled) / (sizes + _PULL_TO_POOLED)
    return np.asarray(mixed.clip(0, _MOST_POWER))


def _unevenness(cells: Array, weights: Array, copies: Array | int, count: int) -> Array:
    """Kish's design effect of each cell's weights, where a row stands for some `copies`."""
    rows, total, squares = (np.bincount(cells, copies * weights**n, count) for n in range(3))
    return np.asarray(rows * squares / total**2)[:, None]


def corrected_shares(
    cells: Array, weights: Array, scores: Array, gold: Gold, count: int, power: float | None = None
) -> Shares:
    """`cells` has each row's cell, below `count`. A `power` of 0 uses the gold labels alone."""
    own = cells[gold.rows]
    stands_for = weights[gold.rows] / gold.chances
    parts = stands_for / np.bincount(own, stands_for, count)[own]
    true_mean, sample_mean = (
        sums(own, parts[:, None] * values, count) for values in (gold.truth, scores[gold.rows])
    )
    truth, guesses = gold.truth - true_mean[own], scores[gold.rows] - sample_mean[own]
    sway = parts**2 * (1 - gold.chances)
    tuned = _power(own, sway, truth, guesses, count) if power is None else np.full(count, power)
    share = true_mean + tuned[:, None] * (means(cells, weights, scores, count) - sample_mean)
    sizes = np.bincount(own, minlength=count)
    # Where every row has a label, nothing is left to doubt.
    is_whole = (sizes == np.bincount(cells, minlength=count)) & (sizes > 0)
    exact = means(own, weights[gold.rows], gold.truth, count)
    share = np.where(is_whole[:, None], exact, share).clip(0)
    with np.errstate(invalid="ignore", divide="ignore"):
        share /= share.sum(1, keepdims=True)
        # A sample that happens to miss a cell's heavy rows must not pass for an even one.
        missed = _unevenness(cells, weights, 1, count)
        missed = (missed / _unevenness(own, weights[gold.rows], 1 / gold.chances, count)).clip(1)
        swayed = np.bincount(own, sway, count)[:, None]
        even_size = 1 / (np.bincount(own, parts**2, count)[:, None] * missed)
        errors = sums(own, sway[:, None] * (truth - tuned[own, None] * guesses) ** 2, count)
        # The mean and the power were fitted to these same labels, which hides some error.
        errors *= (even_size + 2 * (tuned[:, None] > 0)) / swayed
        left = (errors + _DOUBT) / (even_size * share * (1 - share) + _DOUBT)
        worth = np.where(is_whole[:, None], np.inf, 1 / (swayed * missed * left))
    is_known = (is_whole | ((sizes >= LEAST_GOLD) & (swayed[:, 0] > 0)))[:, None]
    share, worth = np.where(is_known, share, np.nan), np.where(is_known, worth, np.nan)
    return Shares(share, *wilson(share, worth), worth)


def difference(first: Array, second: Array) -> tuple[float, float, float]:
    """`first` less `second`, each a share with its bounds, by Newcombe's method."""
    (one, one_low, one_high), (other, other_low, other_high) = first, second
    below = float(np.hypot(one - one_low, other_high - other))
    above = float(np.hypot(one_high - one, other - other_low))
    return one - other, one - other - below, one - other + above


def labels_needed(shares: Shares, labelled: Array, rows: Array, width: float) -> Array:
    """By cell and label, about how many labels in all would make the interval this narrow."""
    middle = (shares.low + shares.high) / 2
    wanted = (2 * Z / width) ** 2 * middle * (1 - middle) - Z**2
    with np.errstate(invalid="ignore", divide="ignore"):
        open_part = (1 / labelled - 1 / rows)[:, None]
        needed = np.ceil(1 / (1 / rows[:, None] + open_part * shares.worth / wanted.clip(1)))
    is_narrow = shares.high - shares.low <= width
    return np.where(is_narrow, labelled[:, None], np.maximum(needed, labelled[:, None] + 1))
