"""How often a student gave its teacher's answer, on rows that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stancekit.core.answers import Array
from stancekit.text.tables import percent, plain_table

#: A label with fewer checked rows says too little to fail a student.
_LEAST_OF_A_LABEL = 30
_LEAST_OF_ITS_AGREEMENT = 0.5


@dataclass(frozen=True)
class Agreement:
    """For one target. `by_label` goes by the teacher's label. Handed-back rows agree."""

    target: str
    rows: int
    agreement: float
    student_alone: float
    by_label: dict[str, float | None]
    is_enough: bool

    @classmethod
    def of(
        cls,
        target: str,
        labels: Sequence[str],
        teacher: Array,
        student: Array,
        is_kept: Array,
        least: float,
    ) -> Agreement:
        same = (teacher == student) | ~is_kept
        groups = [same[teacher == number] for number in range(len(labels))]
        floor = least * _LEAST_OF_ITS_AGREEMENT
        is_enough = same.mean() >= least and all(
            own.mean() >= floor for own in groups if len(own) >= _LEAST_OF_A_LABEL
        )
        by_label = [round(float(own.mean()), 4) if len(own) else None for own in groups]
        whole, alone = (round(float(np.mean(own)), 4) for own in (same, teacher == student))
        return cls(
            target,
            len(same),
            whole,
            alone,
            dict(zip(labels, by_label, strict=True)),
            bool(is_enough),
        )


def table_of(found: Sequence[Agreement]) -> str:
    rows = [
        [own.target, f"{own.rows:,}", percent(own.agreement), *map(percent, own.by_label.values())]
        for own in found
    ]
    return plain_table(["agreement with the teacher", "rows", "all", *found[0].by_label], rows)
