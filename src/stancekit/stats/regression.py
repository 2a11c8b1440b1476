"""Logistic regression on a model's answers, corrected by gold labels, with clustered errors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, stdtrit

from stancekit.core.answers import Array
from stancekit.stats.shares import Gold, sums

_MOST_STEPS, _LARGEST_LOGIT = 50, 30
_LARGE_SHARE = 0.005


@dataclass(frozen=True)
class Fit:
    coefficients: Array
    errors: Array | None = None
    #: Half of each 95% interval.
    reach: Array | None = None


def _solve(terms: Array, trials: Array, successes: Array) -> tuple[Array, Array, Array]:
    """The coefficients, each row's fitted chance, and the inverse of the information."""
    coefficients = np.zeros(terms.shape[1])
    for _ in range(_MOST_STEPS):
        if np.abs(logits := terms @ coefficients).mean() > _LARGEST_LOGIT:
            break
        chances = expit(logits)
        inverse = np.linalg.inv(terms.T @ (terms * (trials * chances * (1 - chances))[:, None]))
        step = inverse @ (terms.T @ (successes - trials * chances))
        if np.abs(terms @ step).max() < 1e-8:
            return coefficients, chances, inverse
        coefficients += step
    raise np.linalg.LinAlgError("a coefficient has no finite value")


def uncorrected(terms: Array, weights: Array, outcomes: Array) -> Fit:
    return Fit(_solve(terms, weights, weights * outcomes)[0])


def corrected(
    terms: Array,
    weights: Array,
    scores: Array,
    gold: Gold,
    clusters: Array,
    power: float | None = None,
) -> Fit:
    """For the one label in `scores` and `gold.truth`. Raises LinAlgError if there is no answer."""
    stands_for, truth = np.zeros(len(terms)), np.zeros(len(terms))
    stands_for[gold.rows], truth[gold.rows] = weights[gold.rows] / gold.chances, gold.truth
    stands_for *= weights.sum() / stands_for.sum()

    def solved(power: float) -> tuple[Array, Array, Array, Array]:
        trials = power * weights + (1 - power) * stands_for
        successes = power * weights * scores + stands_for * (truth - power * scores)
        coefficients, chances, inverse = _solve(terms, trials, successes)
        return coefficients, chances, inverse, successes - trials * chances

    if power is None:
        _, chances, inverse, _ = solved(0.5)
        pulls = (terms[gold.rows] @ inverse) * stands_for[gold.rows, None]
        true, guessed = (pulls * (own - chances)[gold.rows, None] for own in (truth, scores))
        guessed -= guessed.mean(0)
        power = float(np.clip((true * guessed).sum() / max((guessed**2).sum(), 1e-300), 0, 1))
    coefficients, chances, inverse, residuals = solved(power)
    sizes = np.bincount(clusters, weights)
    pulls = sums(clusters, terms * residuals[:, None], len(sizes))
    moves, information = pulls @ inverse, np.linalg.inv(inverse)
    # A large cluster draws the fit towards itself and hides its error, so it is left out in turn.
    for large in np.flatnonzero(sizes > _LARGE_SHARE * sizes.sum()):
        own = clusters == large
        firm = (power * weights + (1 - power) * stands_for)[own] * (chances * (1 - chances))[own]
        others = information - terms[own].T @ (terms[own] * firm[:, None])
        moves[large] = np.linalg.solve(others, pulls[large])
    # The fewer clusters carry a variance, the less sure it is. Normal errors have a kurtosis of 3.
    variances = (moves**2).sum(0)
    most = min(sizes.sum() ** 2 / (sizes**2).sum() - 1, len(gold) - terms.shape[1])
    freedom = np.minimum(most, 3 * variances**2 / (moves**4).sum(0).clip(1e-300)).clip(1)
    return Fit(coefficients, np.sqrt(variances), stdtrit(freedom, 0.975) * np.sqrt(variances))
