"""How far coders agree. Labels are numbers from 0, and -1 is no answer."""

import numpy as np

from stancekit.core.answers import Array


def cohens_kappa(first: Array, second: Array) -> float | None:
    both = (first >= 0) & (second >= 0)
    if not both.any():
        return None
    count = max(first.max(), second.max()) + 1
    one, other = (np.bincount(own[both], minlength=count) / both.sum() for own in (first, second))
    by_chance, seen = float(one @ other), float((first == second)[both].mean())
    return (seen - by_chance) / (1 - by_chance) if by_chance < 1 else None


def krippendorffs_alpha(answers: Array) -> float | None:
    """For nominal labels, with a row for each item and a column for each coder."""
    counts = (answers[:, :, None] == np.arange(answers.max(initial=0) + 1)).sum(1)
    counts = counts[counts.sum(1) > 1]
    sizes, totals = counts.sum(1), counts.sum(0)
    if not (expected := totals.sum() ** 2 - (totals**2).sum()):
        return None
    seen = ((sizes**2 - (counts**2).sum(1)) / (sizes - 1)).sum()
    return float(1 - (totals.sum() - 1) * seen / expected)
