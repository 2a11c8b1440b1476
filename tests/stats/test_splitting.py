import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stancekit.stats import splitting
from stancekit.stats.calibration import best_temperature
from stancekit.stats.metrics import Outcomes, paired_bootstrap

numbers = st.lists(st.integers(0, 9), min_size=1, max_size=60).map(np.array)


@given(numbers, st.integers(0, 9))
def test_groups_stay_whole_and_no_part_is_needlessly_empty(groups, seed):
    parts = splitting.stratified(groups, groups % 3, [0.8, 0.1, 0.1], seed)
    assert all(len(set(parts[groups == group])) == 1 for group in groups)
    assert len(set(parts)) == min(3, len(set(groups)))


@given(st.lists(st.integers(10, 80), min_size=1, max_size=4), st.integers(0, 9))
def test_each_stratum_gets_its_share(sizes, seed):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    parts = splitting.stratified(np.arange(len(strata)), strata, [0.75, 0.25], seed)
    assert all(abs(parts[strata == n].sum() - size / 4) <= 1 for n, size in enumerate(sizes))


@given(numbers)
def test_later_rows_are_held_out(times):
    parts = splitting.by_time(times, [0.8, 0.2])
    assert len(set(times)) == 1 or times[parts == 0].max() < times[parts == 1].min()


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    true = rng.dirichlet([1, 1, 1], 3000)
    gold = (rng.random((3000, 1)) > true.cumsum(1)).sum(1)
    assert best_temperature(true**3 / (true**3).sum(1, keepdims=True), gold) == pytest.approx(
        3, rel=0.1
    )


def test_the_paired_test_tells_a_gain_from_noise():
    gold = np.arange(400) % 2

    def wrong_on(rows):
        return [
            [
                Outcomes(
                    ("a", "b"),
                    gold,
                    np.where(np.isin(np.arange(400), rows), 1 - gold, gold),
                    gold * 0,
                )
            ]
        ]

    # Unpaired intervals of 75% and 78% would overlap widely.
    (low, _), p = paired_bootstrap(wrong_on(range(100)), wrong_on(range(88)), "accuracy")
    assert low > 0 and p < 0.01
    assert paired_bootstrap(wrong_on(range(100)), wrong_on(range(100, 198)), "accuracy")[1] > 0.5
