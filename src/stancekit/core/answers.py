"""What a model says about a batch of examples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

OK, EMPTY, OFF_TOPIC = "ok", "empty", "off-topic"
FAILED = "failed: "

Array = NDArray[Any]
Rows = Sequence[int] | Array


def repeated(value: str | None, count: int) -> Array:
    column = np.empty(count, object)
    column.fill(value)
    return column


@dataclass(slots=True)
class Answers:
    """Columns with one entry for each example.

    `chosen` indexes the model's labels and is -1 unless the status is ok. Probabilities are NaN
    where the model gives none. `cut` marks posts that were too long to be read whole.
    """

    chosen: Array
    probabilities: Array
    status: Array
    decided_by: Array
    cut: Array
    extras: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def blank(cls, count: int, classes: int, status: str = EMPTY) -> Answers:
        return cls(
            np.full(count, -1),
            np.full((count, classes), np.nan),
            repeated(status, count),
            repeated(None, count),
            np.zeros(count, bool),
        )

    @classmethod
    def from_probabilities(cls, probabilities: Array, decided_by: str) -> Answers:
        count = len(probabilities)
        answers = cls(
            probabilities.argmax(1),
            probabilities.astype(np.float64),
            repeated(OK, count),
            repeated(decided_by, count),
            np.zeros(count, bool),
        )
        # argmax would turn NaN into the first label.
        answers.fail(
            np.flatnonzero(~np.isfinite(probabilities).all(1)), "the model gave no usable score"
        )
        return answers

    @classmethod
    def joined(cls, parts: Sequence[Answers]) -> Answers:
        whole, start = cls.blank(sum(map(len, parts)), parts[0].probabilities.shape[1]), 0
        for part in parts:
            whole.put(range(start, start + len(part)), part)
            start += len(part)
        return whole

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def failed(self) -> Array:
        failed = self.chosen < 0
        failed[failed] = [status.startswith(FAILED) for status in self.status[failed]]
        return failed

    def fail(self, rows: Rows, reason: str) -> None:
        self.chosen[rows] = -1
        self.probabilities[rows] = np.nan
        self.status[rows] = FAILED + reason

    def _columns(self) -> tuple[Array, Array, Array, Array, Array]:
        return self.chosen, self.probabilities, self.status, self.decided_by, self.cut

    def take(self, rows: Rows) -> Answers:
        chosen, probabilities, status, decided_by, cut = (c[rows] for c in self._columns())
        extras = {name: column[rows] for name, column in self.extras.items()}
        return Answers(chosen, probabilities, status, decided_by, cut, extras)

    def put(self, rows: Rows, other: Answers) -> None:
        for mine, theirs in zip(self._columns(), other._columns(), strict=True):
            mine[rows] = theirs
        for name, column in other.extras.items():
            if name not in self.extras:
                self.extras[name] = repeated(None, len(self))
            self.extras[name][rows] = column
