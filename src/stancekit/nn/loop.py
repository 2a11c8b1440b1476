"""The one training loop. A method supplies its loss, and its score on dev data."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from stancekit.core.errors import StancekitError
from stancekit.core.progress import Progress, silent
from stancekit.io.store import Shelf
from stancekit.nn.batching import shuffled

CHECKPOINT_SECONDS = 20.0
_WORK_PER_CHECKPOINT = 15
_WARM_UP = 0.08
_NEAR_TIE = 0.05


@dataclass(frozen=True)
class Schedule:
    """Dev data is scored `checks` times, and training stops after `patience` with no gain."""

    epochs: int
    rate: float
    batch_size: int
    seed: int = 0
    checks: int = 4
    patience: int = 2
    decay: float = 0.01


@dataclass
class Outcome:
    steps: int = 0
    best_step: int = 0
    best_score: float = -math.inf
    checks_without_gain: int = 0


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fix torch's random numbers for a while, and leave the caller's as they were."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def class_weights(labels: Tensor, classes: int, strength: float) -> Tensor:
    """Weights with a mean of 1 over the rows, higher for classes below half an even share.

    Weighting mild imbalance only costs accuracy and calibration.
    """
    counts = torch.bincount(labels, minlength=classes).float()
    weights = counts.clamp(1, max(1, len(labels) / classes / 2)) ** -strength
    return weights / weights[labels].mean()


class _State:
    """All that a resumed run needs to take the steps that an unbroken one would."""

    def __init__(
        self,
        module: nn.Module,
        schedule: Schedule,
        new: tuple[nn.Module, float] | None,
        shelf: Shelf | None,
    ) -> None:
        self.parameters = [p for p in module.parameters() if p.requires_grad]
        rate = schedule.rate
        rates = dict.fromkeys(new[0].parameters(), new[1]) if new else {}
        groups = [
            {"params": [p for p in self.parameters if rates.get(p, rate) == peak], "peak": peak}
            for peak in sorted({rate, *rates.values()})
        ]
        self.optimizer = torch.optim.AdamW(groups, rate, weight_decay=schedule.decay, fused=True)
        self.best: list[Tensor] = []
        self.outcome = Outcome()
        self._shelf, self._due = shelf, time.monotonic() + CHECKPOINT_SECONDS
        if shelf and (outcome := shelf.get("training")):
            self.outcome = Outcome(**json.loads(outcome))
            for number, parameter in enumerate(self.parameters):
                stored = load(shelf.get(f"training/{number}") or b"")
                tensors = {name: tensor.to(parameter.device) for name, tensor in stored.items()}
                parameter.data = tensors.pop("value")
                self.best += [tensors.pop("best")] if "best" in tensors else []
                self.optimizer.state[parameter] = tensors

    def store_if_due(self) -> None:
        if not self._shelf or (start := time.monotonic()) < self._due:
            return
        items = {"training": json.dumps(asdict(self.outcome)).encode()}
        for number, parameter in enumerate(self.parameters):
            best = {"best": self.best[number]} if self.best else {}
            tensors = {"value": parameter.data, **best, **self.optimizer.state[parameter]}
            items[f"training/{number}"] = save(tensors)
        self._shelf.put(items)
        # Storing every weight of an encoder takes seconds, and must not become the main work.
        now = time.monotonic()
        self._due = now + max(CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * (now - start))

    def check(self, score: float) -> None:
        # Dev scores are noisy, and later weights have had a lower rate, so they win near ties.
        if score >= (best := self.outcome.best_score) - _NEAR_TIE * abs(best):
            self.outcome = Outcome(self.outcome.steps, self.outcome.steps, max(score, best))
            self.best = [parameter.detach().clone() for parameter in self.parameters]
        else:
            self.outcome.checks_without_gain += 1


def fit(
    module: nn.Module,
    lengths: Sequence[int],
    loss: Callable[[list[int]], Tensor | Iterator[Tensor]],
    schedule: Schedule,
    dev_score: Callable[[], float] | None = None,
    shelf: Shelf | None = None,
    progress: Progress = silent,
    new: tuple[nn.Module, float] | None = None,
    groups: Sequence[int] = (),
) -> Outcome:
    """Train the parameters that require gradients, and leave them as they scored best.

    `loss` gets the positions of a batch's rows, whose numbers of tokens are in `lengths`.
    It may yield parts of its sum, each of which is freed before the next is made.
    `new` is a part of the module with a rate of its own. Every batch mixes the rows' `groups`.
    """
    rng = np.random.default_rng(schedule.seed)
    batches = [
        b
        for _ in range(schedule.epochs)
        for b in shuffled(lengths, schedule.batch_size, rng, groups)
    ]
    total = len(batches)
    checks = {math.ceil(total * (n + 1) / schedule.checks) for n in range(schedule.checks)}
    state = _State(module, schedule, new, shelf)
    while (step := state.outcome.steps) < total:
        if state.outcome.checks_without_gain >= schedule.patience:
            break
        progress("Training", step, total)
        share = min((step + 1) / (_WARM_UP * total), (total - step) / ((1 - _WARM_UP) * total), 1)
        for group in state.optimizer.param_groups:
            group["lr"] = group["peak"] * share
        module.train()
        with seeded(schedule.seed * 1_000_003 + step), torch.enable_grad():
            parts = loss(batches[step])
            for part in [parts] if isinstance(parts, Tensor) else parts:
                part.backward()
        if not torch.nn.utils.clip_grad_norm_(state.parameters, 1.0).isfinite():
            raise StancekitError("Training diverged.\nTry a lower rate, with --set rate=NUMBER.")
        state.optimizer.step()
        state.optimizer.zero_grad()
        state.outcome.steps += 1
        module.eval()
        if dev_score and state.outcome.steps in checks:
            with torch.no_grad():
                state.check(dev_score())
        state.store_if_due()
    for parameter, best in zip(state.parameters, state.best, strict=False):
        parameter.data = best
    progress("Training", total, total)
    return state.outcome
