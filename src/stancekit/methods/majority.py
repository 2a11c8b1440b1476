"""The baseline that ignores the text: each target's commonest label."""

import json
from collections.abc import Sequence
from typing import Self

import numpy as np

from stancekit.core.answers import Answers
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods.base import Method, Options, Training

_COUNTS = "counts.json"


class Majority(Method):
    name = "majority"
    chunk_size, remembers = 10_000_000, False

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        counts: dict[str, list[int]] = json.loads(contents.files[_COUNTS])
        self._place_of = {target: place for place, target in enumerate(counts)}
        # The last row, for a target never seen, counts over all targets.
        self._logits = np.log(np.array([*counts.values(), np.sum(list(counts.values()), 0)]) + 0.5)

    @classmethod
    def fit(cls, training: Training, options: Options, runtime: Runtime) -> Self:
        counts: dict[str, list[int]] = {}
        for example, label in zip(training.train, training.classes(training.train), strict=True):
            counts.setdefault(example.target_name.casefold(), [0] * len(training.labels))[
                label
            ] += 1
        files = {_COUNTS: json.dumps(counts).encode()}
        return cls(Contents(cls.manifest(training, options), files), runtime)

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        places = [self._place_of.get(example.target_name.casefold(), -1) for example in batch]
        return self.answers_from(self._logits[places])
