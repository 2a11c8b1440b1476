import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from stancekit.core.labels import STANCES
from stancekit.stats.metrics import Outcomes, calibration_error, ranking_scores

rows = st.lists(st.tuples(st.integers(0, 2), st.integers(-1, 2), st.integers(0, 2)), min_size=1)


@given(rows)
def test_the_three_f1s_match_scikit_learn(rows):
    gold, predicted, targets = np.array(rows).T
    targets = np.unique(targets, return_inverse=True)[1]

    def f1(labels, rows=slice(None)):
        return f1_score(
            gold[rows], predicted[rows], labels=labels, average="macro", zero_division=0
        )

    assert Outcomes(STANCES, gold, predicted, targets).scores() == pytest.approx(
        {
            "f1_avg": f1([0, 1]),
            "f1_avg_by_target": np.mean([f1([0, 1], targets == t) for t in set(targets)]),
            "macro_f1": f1(np.unique(gold)),
            "accuracy": np.mean(gold == predicted),
        }
    )


def test_the_interval_has_the_binomial_width():
    gold = np.arange(1000) % 2
    predicted = np.where(np.arange(1000) < 800, gold, 1 - gold)
    interval = Outcomes(("a", "b"), gold, predicted, gold * 0).intervals()["accuracy"]
    assert interval == pytest.approx((0.775, 0.825), abs=0.005)


def test_the_majority_baseline_goes_by_target():
    gold, targets = np.array([0, 0, 1, 1, 1, 2]), np.array([0, 0, 0, 1, 1, 1])
    assert Outcomes(STANCES, gold, gold, targets).majority().predicted.tolist() == [
        0,
        0,
        0,
        1,
        1,
        1,
    ]


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    assert calibration_error(
        np.array([0, 0, 0, 1]), np.tile([0.95, 0.05], (4, 1))
    ) == pytest.approx(0.2)


def test_a_row_with_no_answer_lowers_the_ranking_scores():
    gold, probabilities = (
        np.array([0, 0, 1, 1]),
        np.array([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7], [0.1, 0.9]]),
    )
    assert ranking_scores(gold, probabilities) == {"auroc": 1, "auprc": 1}
    probabilities[0] = np.nan
    assert ranking_scores(gold, probabilities)["auroc"] == 0.5
