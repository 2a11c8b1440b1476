"""Scores of predicted labels against gold labels, with bootstrap intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stancekit.core.answers import Array
from stancekit.core.labels import AGAINST, FAVOR

DRAWS = 1_000
_DRAWS_AT_ONCE = 50


def _ratio(above: Array, below: Array) -> Array:
    ratio: Array = np.divide(above, below, out=np.zeros(np.shape(above)), where=below > 0)
    return ratio


def _f1(confusion: Array) -> Array:
    """Each class's F1, from counts whose last two axes are gold and predicted (then no answer)."""
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    return _ratio(2 * right, confusion.sum(-1) + confusion.sum(-2)[..., :-1])


@dataclass(frozen=True)
class Outcomes:
    """Gold and predicted labels as places in `labels`, and targets as numbers from 0.

    A prediction of -1 is a row with no answer, which is wrong.
    """

    labels: Sequence[str]
    gold: Array
    predicted: Array
    targets: Array

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        return int(self.targets.max()) + 1, len(self.labels), len(self.labels) + 1

    @cached_property
    def cells(self) -> Array:
        places = self.targets, self.gold, self.predicted % self.shape[2]
        return np.asarray(np.ravel_multi_index(places, self.shape))

    def confusion(self, rows: Array | slice = slice(None)) -> Array:
        """Counts by target, gold label and predicted label."""
        return np.bincount(self.cells[rows], minlength=np.prod(self.shape)).reshape(self.shape)

    def scores_of(self, confusion: Array) -> dict[str, Array]:
        """Leading axes of `confusion`, such as bootstrap draws, are kept."""
        pooled = confusion.sum(-3)
        right = np.diagonal(pooled, axis1=-2, axis2=-1).sum(-1)
        scores = {}
        if FAVOR in self.labels and AGAINST in self.labels:
            sides = [self.labels.index(FAVOR), self.labels.index(AGAINST)]
            within = _f1(confusion)[..., sides].mean(-1)
            targets = (confusion.sum((-2, -1)) > 0).sum(-1)
            scores["f1_avg"] = _f1(pooled)[..., sides].mean(-1)
            scores["f1_avg_by_target"] = _ratio(within.sum(-1), targets)
        scores["macro_f1"] = _f1(pooled)[..., np.unique(self.gold)].mean(-1)
        return scores | {"accuracy": _ratio(right, pooled.sum((-2, -1)))}

    def scores(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.scores_of(self.confusion()).items()}

    def intervals(self, seed: int = 0) -> dict[str, tuple[float, float]]:
        """95% percentile intervals. Drawing rows equals drawing the counts, which is far faster."""
        rng, counts = np.random.default_rng(seed), self.confusion().ravel()
        batches = [
            self.scores_of(drawn.reshape(-1, *self.shape))
            for _ in range(DRAWS // _DRAWS_AT_ONCE)
            for drawn in [rng.multinomial(counts.sum(), counts / counts.sum(), _DRAWS_AT_ONCE)]
        ]
        return {name: interval(np.concatenate([b[name] for b in batches])) for name in batches[0]}

    def per_class(self) -> dict[str, dict[str, float]]:
        pooled = self.confusion().sum(0)
        right, gold = np.diagonal(pooled), pooled.sum(1)
        columns = {
            "precision": _ratio(right, pooled.sum(0)[:-1]),
            "recall": _ratio(right, gold),
            "f1": _f1(pooled),
            "support": gold,
        }
        return {
            label: {name: column[place].item() for name, column in columns.items()}
            for place, label in enumerate(self.labels)
        }

    def per_target(self) -> list[dict[str, float]]:
        order = np.argsort(self.targets, kind="stable")
        figures = []
        for rows in np.split(order, np.flatnonzero(np.diff(self.targets[order])) + 1):
            own = Outcomes(self.labels, self.gold[rows], self.predicted[rows], np.zeros_like(rows))
            scores = {k: v for k, v in own.scores().items() if k != "f1_avg_by_target"}
            figures.append({"rows": len(rows), **scores})
        return figures

    def majority(self) -> Outcomes:
        """What always giving each target's commonest gold label would score."""
        commonest = self.confusion().sum(-1).argmax(-1)
        return Outcomes(self.labels, self.gold, commonest[self.targets], self.targets)


def interval(draws: Array) -> tuple[float, float]:
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)


def paired_bootstrap(
    first: Sequence[Sequence[Outcomes]], second: Sequence[Sequence[Outcomes]], metric: str
) -> tuple[tuple[float, float], float]:
    """The 95% interval and two-sided p-value of how far `second` is above `first`.

    Both go by test set, then by seed. Each draw takes the same rows for every run on a test set.
    """
    rng, gaps = np.random.default_rng(0), np.zeros(DRAWS)
    for ours, theirs in zip(first, second, strict=True):
        rows = len(ours[0].gold)
        for start in range(0, DRAWS, _DRAWS_AT_ONCE):
            draws = rng.integers(rows, size=(_DRAWS_AT_ONCE, rows))
            before, after = (
                np.mean(
                    [
                        run.scores_of(np.stack([run.confusion(d) for d in draws]))[metric]
                        for run in runs
                    ],
                    0,
                )
                for runs in (ours, theirs)
            )
            gaps[start : start + _DRAWS_AT_ONCE] += (after - before) / len(first)
    rarer = min((gaps <= 0).sum(), (gaps >= 0).sum())
    return interval(gaps), min(1.0, 2 * float(rarer + 1) / (DRAWS + 1))


def ranking_scores(gold: Array, probabilities: Array) -> dict[str, float | None]:
    """AUROC and AUPRC of each gold class against the rest, averaged."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    if len(classes := np.unique(gold)) < 2 or np.isnan(probabilities).all():
        return {"auroc": None, "auprc": None}
    # A row with no answer is ranked as badly as it can be, so that failing never helps.
    columns = [
        (gold == c, np.where(np.isnan(probabilities[:, c]), 1.0 * (gold != c), probabilities[:, c]))
        for c in classes
    ]
    return {
        "auroc": float(np.mean([roc_auc_score(*column) for column in columns])),
        "auprc": float(np.mean([average_precision_score(*column) for column in columns])),
    }


def calibration_error(gold: Array, probabilities: Array, bins: int = 10) -> float | None:
    """The mean gap between confidence and accuracy, in equal bins, over rows that have both."""
    known = ~np.isnan(probabilities).any(1)
    if not known.any():
        return None
    confidence, right = probabilities[known].max(1), probabilities[known].argmax(1) == gold[known]
    places = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, confidence - right)).sum() / known.sum())


def mean_interval(values: Array) -> tuple[float, float]:
    """The 95% interval of a mean, by Student's t."""
    from scipy.special import stdtrit

    reach = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / len(values) ** 0.5
    return float(values.mean() - reach), float(values.mean() + reach)
