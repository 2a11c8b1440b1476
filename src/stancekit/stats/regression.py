"""Logistic regression on a model's answers, corrected by gold labels, with clustered errors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, stdtrit

from stancekit.core.answers import Array
from stancekit.stats.shares import Gold, sums

_MOST_STEPS, _LARGEST_LOGIT = 50, 30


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
    coefficients, _, inverse, residuals = solved(power)
    sizes = np.bincount(clusters, weights)
    pulls = sums(clusters, terms * residuals[:, None], len(sizes)) @ inverse
    # A large cluster draws the fit towards itself, and so hides its own error.
    errors = np.sqrt(((pulls / (1 - sizes / sizes.sum())[:, None]) ** 2).sum(0))
    freedom = min(sizes.sum() ** 2 / (sizes**2).sum() - 1, len(gold) - terms.shape[1])
    return Fit(coefficients, errors, stdtrit(max(1, freedom), 0.975) * errors)
