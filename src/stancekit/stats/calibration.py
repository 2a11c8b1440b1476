"""Temperature scaling: one number that makes a model's confidence match its accuracy."""

import numpy as np

from stancekit.core.answers import Array

# A few dev rows that are all right would otherwise push every probability to 0 or 1.
_PULL_TO_ONE = 2.0


def log_loss(probabilities: Array, gold: Array, temperature: float = 1.0) -> float:
    """Summed over the rows."""
    logits = np.log(np.maximum(probabilities, 1e-30)) / temperature
    return float((np.logaddexp.reduce(logits, 1) - logits[np.arange(len(gold)), gold]).sum())


def best_temperature(probabilities: Array, gold: Array) -> float:
    from scipy.optimize import minimize_scalar

    known = np.isfinite(probabilities).all(1)

    def cost(log_temperature: float) -> float:
        loss = log_loss(probabilities[known], gold[known], np.exp(log_temperature))
        return loss + _PULL_TO_ONE * log_temperature**2

    return round(float(np.exp(minimize_scalar(cost, bounds=(-3, 3), method="bounded").x)), 4)


def best_mix(first: Array, second: Array, gold: Array) -> float:
    """The share, from 0 to 1, that the second model's logits should have beside the first's."""

    def loss(share: float) -> float:
        mixed = np.maximum(first, 1e-30) ** (1 - share) * np.maximum(second, 1e-30) ** share
        return log_loss(mixed, gold, best_temperature(mixed, gold))

    return min((step / 20 for step in range(21)), key=loss)


def shifts_to_match(probabilities: Array, shares: Array) -> Array:
    """What to add to each label's logit so that it is the likeliest in its share of the rows."""
    logits, shifts = np.log(np.maximum(probabilities, 1e-30)), np.zeros(len(shares))
    for label in list(range(len(shares))) * 10:
        rivals = np.delete(logits + shifts, label, 1).max(1)
        shifts[label] = np.quantile(rivals - logits[:, label], shares[label])
    return np.asarray(shifts - shifts.mean())
