"""How well answers agree with gold labels."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from stancekit.core.answers import Answers, Array
from stancekit.core.errors import InputError, counted
from stancekit.core.labels import STANCES, ordered
from stancekit.core.model import Model
from stancekit.core.post import Example
from stancekit.core.printed import Printed
from stancekit.core.progress import Progress
from stancekit.io import sidecar
from stancekit.jobs.answering import answer_all
from stancekit.jobs.examples import require_targets
from stancekit.stats.metrics import Outcomes, calibration_error, ranking_scores
from stancekit.stats.splitting import codes
from stancekit.study import matching
from stancekit.study.labelled import Labelled, check_known
from stancekit.study.predicted import Predictions
from stancekit.study.rows import field_values
from stancekit.text.content import content_digests
from stancekit.text.tables import percent, plain_table

NO_ANSWER = "(none)"
_TARGETS_SHOWN, MOST_GROUPS = 20, 50


@dataclass(repr=False)
class Evaluation(Printed):
    """Scores run from 0 to 1, and are printed times 100. One that does not apply is None."""

    rows: int
    unanswered: int
    macro_f1: float
    accuracy: float
    auroc: float | None
    auprc: float | None
    calibration_error: float | None
    intervals: dict[str, tuple[float, float]]
    majority: dict[str, float]
    per_class: dict[str, dict[str, float]]
    per_target: dict[str, dict[str, float]]
    confusion: dict[str, dict[str, int]]
    f1_avg: float | None = None
    f1_avg_by_target: float | None = None
    #: With `by`, the scores for each value of that field.
    per_group: dict[str, dict[str, float]] = field(default_factory=dict)
    seen_in_training: int = 0
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _tables(self) -> Iterator[str]:
        rows = [
            [
                name,
                percent(getattr(self, name)),
                f"{percent(low)} to {percent(high)}",
                percent(self.majority[name]),
            ]
            for name, (low, high) in self.intervals.items()
        ]
        rows += [
            [n, percent(getattr(self, n)), "", ""] for n in ("auroc", "auprc", "calibration_error")
        ]
        yield plain_table([counted(self.rows, "row"), "score", "95% interval", "majority"], rows)
        for title, figures in (
            ("class", self.per_class),
            ("target", self.per_target),
            ("group", self.per_group),
        ):
            rows = [
                [name, *(f"{v:,}" if isinstance(v, int) else percent(v) for v in values.values())]
                for name, values in list(figures.items())[:_TARGETS_SHOWN]
            ]
            if len(rows) > (title != "group"):
                yield plain_table([title, *next(iter(figures.values()))], rows)
            if len(figures) > _TARGETS_SHOWN:
                yield f"... and {len(figures) - _TARGETS_SHOWN:,} more, which --json lists."
        rows = [[gold, *(f"{n:,}" for n in row.values())] for gold, row in self.confusion.items()]
        yield plain_table(["gold \\ predicted", *next(iter(self.confusion.values()))], rows)

    def __str__(self) -> str:
        return "\n\n".join([*self._tables(), *self.notes])


def outcomes_of(examples: Sequence[Example], answers: Answers, labels: Sequence[str]) -> Outcomes:
    """`labels` are those of the answers. The gold may have others, which are then never right."""
    every = ordered([*labels, *(example.label for example in examples if example.label)])
    places = np.array([*map(every.index, labels), -1])
    targets = codes(example.target_name for example in examples)
    gold = [every.index(example.label) for example in examples]
    return Outcomes(every, np.array(gold), places[answers.chosen], targets)


def groups_of(gold: Labelled, by: str | None) -> dict[str, Array]:
    rows = [example.post.row for example in gold.examples]
    return groups_in(field_values(gold.corpus, by)[rows], by) if by else {}


def groups_in(values: Array, by: str) -> dict[str, Array]:
    """For each value of a field, which rows have it."""
    if len(distinct := set(values.tolist())) > MOST_GROUPS:
        raise InputError(f"{by} has more than {MOST_GROUPS} values. Give --by a field with fewer.")
    in_order = sorted(distinct - {None}) + [None] * (None in distinct)
    return {f"{by} {'(none)' if value is None else value}": values == value for value in in_order}


def score(
    gold: Labelled, answers: Answers, labels: Sequence[str], groups: dict[str, Array]
) -> Evaluation:
    outcomes = outcomes_of(gold.examples, answers, labels)
    every = outcomes.labels
    probabilities = np.zeros((len(answers), len(every)))
    probabilities[:, list(map(every.index, labels))] = answers.probabilities
    probabilities[np.isnan(probabilities).any(1)] = np.nan
    names = dict.fromkeys(example.target_name for example in gold.examples)
    per_target = sorted(zip(names, outcomes.per_target(), strict=True), key=lambda t: -t[1]["rows"])
    counts = outcomes.confusion().sum(0).tolist()
    notes = list(gold.notes)
    if unanswered := int((answers.chosen < 0).sum()):
        notes.append(f"Counted as wrong: {counted(unanswered, 'row')} with no stance.")
    if (extra := set(labels) - set(gold.labels)) and len(gold.labels) > 1:
        notes.append(
            f"No gold row is {' or '.join(sorted(extra))}. If that was never a choice, give "
            f"--labels {','.join(gold.labels)}."
        )
    figures: dict[str, Any] = outcomes.scores() | ranking_scores(outcomes.gold, probabilities)
    return Evaluation(
        rows=len(answers),
        unanswered=unanswered,
        **figures,
        calibration_error=calibration_error(outcomes.gold, probabilities),
        intervals=outcomes.intervals(),
        majority=outcomes.majority().scores(),
        per_class=outcomes.per_class(),
        per_target=dict(per_target),
        per_group={
            name: {"rows": int(rows.sum())}
            | {n: float(v) for n, v in outcomes.scores_of(outcomes.confusion(rows)).items()}
            for name, rows in groups.items()
        },
        confusion={
            label: dict(zip([*every, NO_ANSWER], row, strict=True))
            for label, row in zip(every, counts, strict=True)
        },
        notes=notes,
    )


def _check_labels(gold: Labelled, labels: Sequence[str]) -> None:
    known = STANCES if set(labels) <= set(STANCES) else labels
    check_known(gold.examples, known, gold.corpus.name)


def _note_overlap(evaluation: Evaluation, gold: Labelled, training_rows: frozenset[int]) -> None:
    digests = content_digests(gold.examples).tolist() if training_rows else []
    if seen := sum(digest in training_rows for digest in digests):
        evaluation.seen_in_training = seen
        evaluation.notes.append(
            f"{seen:,} of these {evaluation.rows:,} gold rows were in the model's training "
            "data, so the scores are too high. Evaluate on rows that it has not seen."
        )


def evaluate_model(
    gold: Labelled, model: Model, progress: Progress, groups: dict[str, Array]
) -> Evaluation:
    gold.corpus.require("text")
    if model.needs_target and not any(example.target for example in gold.examples):
        require_targets(gold.corpus)
    _check_labels(gold, model.labels)
    evaluation = score(gold, answer_all(model, gold.examples, progress), model.labels, groups)
    _note_overlap(evaluation, gold, model.training_rows)
    return evaluation


def evaluate_predictions(
    gold: Labelled, predictions: Predictions, groups: dict[str, Array]
) -> Evaluation:
    if not predictions.examples:
        raise InputError("The predictions have no rows.")
    if not np.isnan(predictions.answers.probabilities).all():
        _check_labels(gold, predictions.labels)
    places = matching.match(gold, predictions)
    evaluation = score(gold, predictions.answers.take(places), predictions.labels, groups)
    if not gold.corpus.has("text"):
        for example, place in zip(gold.examples, places, strict=True):
            example.post.text = predictions.examples[place].post.text
    _note_overlap(evaluation, gold, sidecar.training_rows(predictions.corpus.paths))
    return evaluation
