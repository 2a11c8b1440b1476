import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score

from stancekit.stats import regression, sampling
from stancekit.stats.reliability import cohens_kappa, krippendorffs_alpha
from stancekit.stats.shares import Gold, corrected_shares, difference, labels_needed


def corpus(size, share=0.4, seed=0):
    """True labels, and the probabilities of a model that overrates the first."""
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < share
    scores = expit(3 * truth - 0.7 + rng.normal(size=size))
    return np.stack([truth, ~truth], 1).astype(float), np.stack([scores, 1 - scores], 1)


def shares_from(truth, scores, rows, weights=None, power=None, chances=None):
    size = len(truth)
    gold = Gold(
        rows, truth[rows], np.full(len(rows), len(rows) / size) if chances is None else chances
    )
    weights = np.ones(size) if weights is None else weights
    return corrected_shares(np.zeros(size, int), weights, scores, gold, 1, power)


def test_shares_match_ppi_python_where_the_corpus_is_large():
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    truth, scores = corpus(200_000)
    theirs = truth[:2000, 0], scores[:2000, 0], scores[2000:, 0]
    # Their weight is on the unlabelled rows' mean, and ours on that of all rows.
    fixed = shares_from(truth, scores, np.arange(2000), power=0.8).share[0, 0]
    assert fixed == pytest.approx(ppi_mean_pointestimate(*theirs, lam=0.8 * 0.99)[0], abs=1e-9)
    ours = shares_from(truth, scores, np.arange(2000), power=1)
    bounds = np.ravel(ppi_mean_ci(*theirs, alpha=0.05, lam=0.99))
    assert [ours.low[0, 0], ours.high[0, 0]] == pytest.approx(bounds, abs=5e-4)


def test_tuning_matches_ppi_python():
    from ppi_py import ppi_mean_ci

    truth, scores = corpus(200_000)
    scores = scores.round()
    ours = shares_from(truth, scores, np.arange(2000))
    bounds = ppi_mean_ci(truth[:2000, 0], scores[:2000, 0], scores[2000:, 0], alpha=0.05)
    assert [ours.low[0, 0], ours.high[0, 0]] == pytest.approx(np.ravel(bounds), abs=1e-3)


def test_coefficients_match_ppi_python(monkeypatch):
    from ppi_py import ppi_logistic_ci

    # It finds its starting point with a keyword that scikit-learn has dropped.
    def unpenalised(penalty, **others):
        return LogisticRegression(alpha=0, **others)

    monkeypatch.setattr("ppi_py.ppi.LogisticRegression", unpenalised)

    rng, size = np.random.default_rng(0), 100_000
    terms = np.stack([np.ones(size), rng.normal(size=size)], 1)
    truth = (rng.random(size) < expit(terms @ [-0.5, 1])).astype(float)
    scores = np.where(rng.random(size) < 0.85, truth, 1.0)
    gold = Gold(np.arange(1000), truth[:1000], np.full(1000, 0.01))
    for power in (0.7, None):
        fit = regression.corrected(terms, np.ones(size), scores, gold, np.arange(size), power)
        sample, rest = (terms[:1000], truth[:1000], scores[:1000]), (terms[1000:], scores[1000:])
        bounds = ppi_logistic_ci(*sample, *rest, alpha=0.05, lam=power and power * 0.99)
        ours = fit.coefficients - fit.reach, fit.coefficients + fit.reach
        # They tune on the spread of all rows' scores, and we on that of the sample's.
        assert np.array(ours) == pytest.approx(np.array(bounds), abs=0.003 if power else 0.02)


@pytest.mark.parametrize(("share", "size", "uneven"), [(0.4, 30, 0), (0.05, 100, 0), (0.4, 200, 1)])
def test_intervals_hold_the_truth_and_beat_the_labels_alone(share, size, uneven):
    (truth, scores), rng = corpus(3000, share), np.random.default_rng(1)
    weights = 1 / rng.zipf(2, 3000) ** (uneven * truth[:, 0])
    true, held, widths = np.average(truth[:, 0], weights=weights), [], []
    for _ in range(400):
        rows = rng.choice(3000, size, replace=False)
        ours, alone = (shares_from(truth, scores, rows, weights, power) for power in (None, 0))
        held.append(ours.low[0, 0] <= true <= ours.high[0, 0])
        widths.append((ours.high - ours.low - alone.high + alone.low)[0, 0])
    assert np.mean(held) >= 0.93 and np.mean(widths) < 0


def test_unequal_chances_are_weighted_back():
    truth, scores = corpus(20_000)
    chances = np.where(scores[:, 0] > 0.7, 0.3, 0.03)
    rows = np.flatnonzero(np.random.default_rng(2).random(20_000) < chances)
    assert truth[rows, 0].mean() > 0.7
    found = shares_from(truth, scores, rows, chances=chances[rows], power=0)
    assert found.low[0, 0] < truth[:, 0].mean() < found.high[0, 0]


@settings(derandomize=True, deadline=None)
@given(st.integers(2, 60), st.integers(2, 60), st.floats(0, 1), st.integers(0, 99))
def test_any_sample_gives_ordered_shares_that_add_up(size, labelled, share, seed):
    truth, scores = corpus(size, share, seed)
    found = shares_from(truth, scores, np.arange(min(size, labelled)))
    assert found.share.sum() == pytest.approx(1)
    assert (
        np.diff([0 * found.low, found.low, found.share, found.high, 1 + 0 * found.low], axis=0) >= 0
    ).all()
    if labelled >= size:
        assert found.low[0] == pytest.approx(truth.mean(0)) == found.high[0]


def test_the_labels_that_a_width_takes_do_give_it():
    truth, scores = corpus(5000)
    first = shares_from(truth, scores, np.arange(200))
    needed = int(labels_needed(first, np.array([200]), np.array([5000]), 0.04)[0, 0])
    then = shares_from(truth, scores, np.arange(needed))
    assert (then.high - then.low)[0, 0] == pytest.approx(0.04, abs=0.004)


def test_a_difference_is_newcombes_own_example():
    # 56 of 70 against 48 of 80, with their Wilson intervals.
    found = difference(np.array([0.8, 0.6918, 0.877]), np.array([0.6, 0.4905, 0.7004]))
    assert found == pytest.approx((0.2, 0.0524, 0.3339), abs=2e-4)


def test_alpha_is_krippendorffs_own_example():
    coders = ["12332141 2...", "1233224125.3", ".3332342251.", "12332441251."]
    answers = [[int(c) if c != "." else -1 for c in own.replace(" ", "")] for own in coders]
    assert krippendorffs_alpha(np.array(answers).T) == pytest.approx(0.743, abs=5e-4)
    assert krippendorffs_alpha(np.zeros((5, 2), int)) is None


def test_kappa_is_scikit_learns_on_the_rows_that_both_answered():
    first, second = np.random.default_rng(0).integers(-1, 3, (2, 200))
    both = (first >= 0) & (second >= 0)
    assert cohens_kappa(first, second) == pytest.approx(
        cohen_kappa_score(first[both], second[both])
    )


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(12, 200))
def test_a_draw_takes_distinct_rows_and_two_from_each_stratum(sizes, count):
    sizes = np.array(sizes)
    counts = sampling.allocate(count, sizes, np.ones(len(sizes)), 0 * sizes)
    strata = np.repeat(np.arange(len(sizes)), sizes)
    drawn = sampling.draw(strata, counts, np.random.default_rng(0))
    assert len(set(drawn)) == min(count, sizes.sum())
    assert (np.bincount(strata[drawn]) == counts).all() and (counts >= sizes.clip(max=2)).all()
