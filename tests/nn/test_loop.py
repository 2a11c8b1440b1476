import pytest
import torch

from stancekit import StancekitError
from stancekit.io.store import Shelf
from stancekit.nn import loop

SCHEDULE = loop.Schedule(epochs=10, rate=0.05, batch_size=8)


def problem():
    with loop.seeded(0):
        module = torch.nn.Sequential(torch.nn.Dropout(0.1), torch.nn.Linear(4, 1))
        inputs = torch.randn(64, 4)
    return module, lambda rows: (module(inputs[rows])[:, 0] - inputs[rows, 0]).square().mean()


def test_the_loss_falls_and_the_callers_random_numbers_are_left_alone():
    module, loss = problem()
    before = torch.get_rng_state()
    loop.fit(module, [1] * 64, loss, SCHEDULE)
    assert loss(list(range(64))) < 0.05
    assert torch.equal(before, torch.get_rng_state())


def test_it_stops_early_and_keeps_the_best_weights():
    module, loss = problem()
    scores, seen = iter([2, 1, 1, 9]), []

    def score():
        seen.append(module[1].weight.clone())
        return next(scores)

    outcome = loop.fit(module, [1] * 64, loss, SCHEDULE, score)
    assert (outcome.best_step, outcome.steps) == (20, 60)
    assert torch.equal(module[1].weight, seen[0])


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "_WORK_PER_CHECKPOINT", 0)
    shelf, steps = Shelf(tmp_path / "shelf"), []

    def fit(shelf, progress):
        module, loss = problem()
        loop.fit(module, [1] * 64, loss, SCHEDULE, lambda: -float(loss([0, 1])), shelf, progress)
        return module[1].weight

    def stop(stage, done, total):
        if done == 33:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(shelf, stop)
    assert torch.equal(
        fit(shelf, lambda _, done, __: steps.append(done)), fit(None, lambda *_: None)
    )
    assert steps[0] == 33


def test_divergence_is_an_error():
    module, loss = problem()
    with pytest.raises(StancekitError, match="diverged"):
        loop.fit(module, [1] * 64, lambda rows: loss(rows) * float("nan"), SCHEDULE)


def test_only_a_rare_class_is_weighted_up():
    assert loop.class_weights(torch.tensor([0, 0, 1]), 2, 1.0).tolist() == [1, 1]
    common, rare = loop.class_weights(torch.tensor([0] * 19 + [1]), 2, 1.0)
    assert rare / common == pytest.approx(5)
