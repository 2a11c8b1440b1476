"""Teach a student on a sample of a job's own rows, and check it on others."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from stancekit.core.answers import Answers, Array
from stancekit.core.errors import counted, listing
from stancekit.core.model import Model
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.io.store import Shelf
from stancekit.jobs.agreement import Agreement, table_of
from stancekit.jobs.answering import answer_with
from stancekit.jobs.job import Job
from stancekit.methods.base import WEIGHTS, Training
from stancekit.methods.cascade import Cascade
from stancekit.stats.calibration import shifts_to_match
from stancekit.stats.picking import least_certain, margins
from stancekit.text.normalise import for_comparing

if TYPE_CHECKING:
    from stancekit.methods.student import Student


@dataclass(frozen=True)
class Plan:
    """Sizes for one target. With more, they grow by the root of the number."""

    lesson: int = 3_000
    check: int = 600
    #: Rows that set the student's shares and margins, for which no teacher is needed.
    survey: int = 1_500
    hand_back: float = 0.07
    least_agreement: float = 0.8
    #: The student's options.
    options: dict[str, Any] = field(default_factory=dict)


#: The most of a job's distinct rows that the teacher may label, if a student is to save time.
_MOST_TAUGHT = 1 / 3
_POOL_PER_LESSON, _LEAST_CHECKED = 10, 50


@dataclass
class Outcome:
    """`model` is the one to run: a cascade, or the teacher itself."""

    model: Model
    student: Student | None = None
    taught: int = 0
    agreements: Sequence[Agreement] = ()
    why_not: str = ""

    def to_dict(self) -> dict[str, Any]:
        found = list(map(asdict, self.agreements))
        return {"taught": self.taught, "targets": found, "note": self.why_not or None}

    def __str__(self) -> str:
        lines = [f"A student learned from {counted(self.taught, 'row')}."] * bool(self.taught)
        lines += [table_of(self.agreements)] if self.agreements else []
        return "\n".join([*lines, *filter(None, [self.why_not])])


def _pool(job: Job, size: int) -> tuple[list[Example], float]:
    """Random rows, no two alike, and about how many of those the whole job has."""
    rng, chance = np.random.default_rng(0), size / max(1, len(job))
    draws = (draw for _ in range(0, len(job), 10_000) for draw in rng.random(10_000) < chance)
    drawn = list(compress(job, draws))
    distinct = list({(e.target_name, for_comparing(e.post.text)): e for e in drawn}.values())
    return [distinct[n] for n in rng.permutation(len(distinct))], len(distinct) / min(1, chance)


class _Course:
    def __init__(self, job: Job, plan: Plan, runtime: Runtime, shelf: Shelf | None) -> None:
        self.job, self.plan, self.runtime, self.shelf = job, plan, runtime, shelf
        self.context = job.context
        self.asked: list[Example] = []
        self.answers: list[Answers] = []

    def ask(self, examples: Sequence[Example]) -> tuple[list[Example], Answers]:
        """The rows that the teacher could answer, with its answers."""
        job, shelf = self.job, self.shelf and self.shelf.within(f"teacher/{len(self.answers)}")
        whole = job.surroundings.attach_all(examples, job.progress)
        answers = answer_with(job.model, whole, self.context, job.progress, "Teaching", shelf)
        answered = answers.chosen >= 0
        self.asked += compress(whole, answered)
        self.answers.append(answers.take(answered))
        return list(compress(whole, answered)), self.answers[-1]

    def student(self, examples: list[Example], answers: Answers) -> Student:
        from stancekit.methods.student import Student, StudentOptions, scores_to_imitate

        job, shelf = self.job, self.shelf and self.shelf.within(f"student/{len(examples)}")
        training = Training(examples, (), job.model.labels, 0, shelf, job.progress)
        options = StudentOptions.parse("student", self.plan.options)
        if shelf and (stored := shelf.get("manifest")):
            files = {WEIGHTS: shelf.get(WEIGHTS) or b""}
            return Student(Contents(json.loads(stored), files), self.runtime)
        made = Student.imitating(training, scores_to_imitate(answers), options, self.runtime)
        if shelf:
            shelf.put(
                {"manifest": json.dumps(made.contents.manifest).encode(), **made.contents.files}
            )
        return made

    def on(self, student: Model, examples: Sequence[Example]) -> Answers:
        return answer_with(student, examples, None, self.job.progress, "Checking the student")


def _of(name: str, examples: Sequence[Example]) -> Array:
    return np.array([example.target_name == name for example in examples], bool)


def _balanced(
    student: Student, survey: list[Example], own: Answers, lesson: list[Example], taught: Answers
) -> Array:
    """Shift the student's scores so that it gives each label as often as its teacher did.

    Left alone it would favour the common labels, and so bend the shares that users report.
    """
    targets, classes = student.contents.manifest["targets"], len(student.labels)
    shifts, shares = np.zeros((len(targets), classes)), own.probabilities.copy()
    for name in {example.target_name for example in lesson}:
        rows, place = _of(name, survey) & (own.chosen >= 0), targets.index(name.casefold())
        counts = np.bincount(taught.chosen[_of(name, lesson)], minlength=classes)
        shifts[place] = shifts_to_match(shares[rows], counts / counts.sum()) if rows.any() else 0
        shares[rows] *= np.exp(shifts[place])
    student.amended(shifts=shifts.round(4).tolist())
    return np.asarray(shares / shares.sum(1, keepdims=True))


def _judged(
    course: _Course,
    student: Model,
    survey: list[Example],
    shares: Array,
    check: list[Example],
    wanted: Answers,
) -> tuple[dict[str, float], list[Agreement]]:
    own, leads, plan = course.on(student, check), margins(shares), course.plan
    least, found = dict[str, float](), list[Agreement]()
    for name in sorted({example.target_name for example in check}):
        rows, usable = _of(name, check), _of(name, survey) & np.isfinite(leads)
        if rows.sum() < _LEAST_CHECKED or not usable.any():
            continue
        margin = round(float(np.quantile(leads[usable], plan.hand_back)), 6)
        kept = margins(own.probabilities[rows]) >= margin
        found.append(
            Agreement.of(
                name,
                student.labels,
                wanted.chosen[rows],
                own.chosen[rows],
                kept,
                plan.least_agreement,
            )
        )
        least |= {name: margin} if found[-1].is_enough else {}
    return least, found


def teach(job: Job, plan: Plan, runtime: Runtime, shelf: Shelf | None) -> Outcome:
    from stancekit.methods.student import MOST_TARGETS

    teacher = job.model
    if not teacher.remembers or teacher.known_targets:
        return Outcome(teacher, why_not="This model is fast already, so no student was taught.")
    pool, distinct = _pool(job, _POOL_PER_LESSON * plan.lesson * max(2, round(job.per_post**0.5)))
    sizes = Counter(example.target_name for example in pool)
    names = {name for name, size in sizes.most_common(MOST_TARGETS) if size >= len(pool) / 100}
    distinct *= sum(sizes[name] for name in names) / max(1, len(pool))
    pool, scale = [e for e in pool if e.target_name in names], len(names) ** 0.5
    lesson_size, survey_size = round(plan.lesson * scale), round(plan.survey * scale)
    check_size = max(round(plan.check * scale), 2 * _LEAST_CHECKED * len(names))
    if not names or lesson_size + check_size > _MOST_TAUGHT * distinct:
        return Outcome(teacher, why_not="These rows are too few for a student to save time.")

    course = _Course(job, plan, runtime, shelf)
    # A post that is checked under one target must not be taught under another.
    held_out = {for_comparing(example.post.text) for example in pool[:check_size]}
    rest = [e for e in pool[check_size:] if for_comparing(e.post.text) not in held_out]
    check, wanted = course.ask(pool[:check_size])
    lesson, taught = first = course.ask(rest[:lesson_size])
    if not lesson:
        return Outcome(
            teacher, why_not="The teacher failed on its sample, so no student was taught."
        )
    rest = rest[lesson_size:]
    survey = rest[:survey_size]

    def examined(student: Student) -> tuple[dict[str, float], list[Agreement], set[str]]:
        shares = _balanced(student, survey, course.on(student, survey), *first)
        least, found = _judged(course, student, survey, shares, check, wanted)
        return least, found, {own.target for own in found if not own.is_enough}

    while True:
        least, found, weak = examined(student := course.student(lesson, taught))
        if weak and student.options.shortcut:
            # Giving up the shortcut costs far less than more of the teacher's time.
            least, found, weak = examined(student := student.careful_with(weak))
        if (
            not weak
            or len(lesson) > lesson_size
            or len(course.asked) + lesson_size > _MOST_TAUGHT * distinct
        ):
            break
        # The second lesson is of the rows where the student is least sure.
        others = [e for e in rest[survey_size:] if e.target_name in weak][: 3 * lesson_size]
        places = least_certain(course.on(student, others).probabilities, lesson_size)
        more, answers = course.ask([others[place] for place in places])
        if not more:
            break
        lesson, taught = lesson + more, Answers.joined([taught, answers])
    left = listing(name or "every row" for name in sorted(sizes.keys() - least.keys()))
    why_not = left and f"The teacher took {left}, where the student was not shown to agree enough."
    student = student.limited_to(
        least, teacher=teacher.describe(), agreement=list(map(asdict, found))
    )
    student.remembering(np.array(sorted(teacher.training_rows), np.uint64))
    known = course.asked, Answers.joined(course.answers)
    cascade = Cascade(teacher, student, least, known, course.context)
    return Outcome(cascade, student if least else None, len(lesson), found, why_not)
