"""A student that answers most rows, and its teacher for the rest."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from stancekit.core.answers import Answers
from stancekit.core.model import Model, Wrapper
from stancekit.core.post import Example
from stancekit.core.progress import Progress
from stancekit.stats.picking import margins
from stancekit.text.content import all_that_is_read


class Cascade(Wrapper):
    """`least_margins` holds, for each target that the student takes, the lead that it needs.

    `taught` has the teacher's answers so far, and `context` is what its `prepare` gave.
    """

    def __init__(
        self,
        teacher: Model,
        student: Model,
        least_margins: Mapping[str, float],
        taught: tuple[Sequence[Example], Answers] | None = None,
        context: object = None,
    ) -> None:
        super().__init__(teacher)
        self.student, self.least_margins = student, least_margins
        self.chunk_size = min(student.chunk_size, 20 * teacher.chunk_size)
        examples, self._taught = taught or ([], Answers.blank(0, len(self.labels)))
        self._place_of = {all_that_is_read(example): n for n, example in enumerate(examples)}
        self._context = context

    def describe(self) -> dict[str, Any]:
        student = self.student.describe() | {"least_margins": dict(self.least_margins)}
        return self.model.describe() | {"student": student}

    def prepare(self, corpus: Iterable[Example], progress: Progress) -> object:
        return self._context

    def by_student(self, batch: Sequence[Example]) -> Answers:
        """The student's answers where it is sure enough. The other rows have none."""
        answers = Answers.blank(len(batch), len(self.labels))
        least = np.array([self.least_margins.get(e.target_name, np.inf) for e in batch])
        # The student has no sight of images.
        blind = np.array([bool(e.post.images) for e in batch], bool)
        if len(rows := np.flatnonzero(np.isfinite(least) & ~blind)):
            own = self.student.predict([batch[row] for row in rows.tolist()])
            sure = margins(own.probabilities) >= least[rows]
            answers.put(rows[sure], own.take(sure))
        return answers

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        places = np.array([self._place_of.get(all_that_is_read(e), -1) for e in batch], int)
        answers, new = Answers.blank(len(batch), len(self.labels)), np.flatnonzero(places < 0)
        answers.put(places >= 0, self._taught.take(places[places >= 0]))
        answers.put(new, self.by_student([batch[row] for row in new.tolist()]))
        if len(rest := np.flatnonzero(answers.chosen < 0)):
            answers.put(rest, self.model.predict([batch[row] for row in rest.tolist()], context))
        return answers

    def save(self, path: str | PathLike[str]) -> None:
        self.student.save(path)
