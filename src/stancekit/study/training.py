"""Train a method: hold out dev rows, fit, calibrate, and score it beside the baselines."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from stancekit import methods
from stancekit.core.errors import InputError, StancekitError, counted, listing
from stancekit.core.labels import are_stances
from stancekit.core.model import Model
from stancekit.core.post import Example
from stancekit.core.progress import Progress
from stancekit.core.runtime import Runtime
from stancekit.core.version import __version__
from stancekit.io.store import Workspace, fingerprint
from stancekit.jobs.answering import answer_all
from stancekit.methods.base import Method, Training
from stancekit.study.evaluation import outcomes_of
from stancekit.study.labelled import check_known
from stancekit.study.rows import Rows
from stancekit.text.content import all_that_is_read

_DEV_SHARE, _MOST_DEV_ROWS = 0.12, 600


@dataclass(frozen=True)
class Trainer:
    """The settings that stay the same over the trainings of one run."""

    runtime: Runtime
    progress: Progress
    split_by: str | None = None
    workspace: Workspace | None = None
    made: dict[str, dict[Hashable, Any]] = field(default_factory=dict)

    def divided(self, rows: Rows, dev: Rows | None, seed: int) -> tuple[Rows, Rows]:
        """Training rows and dev rows, with no content on both sides."""
        rows.check_trainable()
        labels = rows.labels
        if dev is None:
            share = min(_DEV_SHARE, _MOST_DEV_ROWS / len(rows))
            rows, dev = rows.parts([1 - share, share], self.split_by, seed)
        dev.check_like(rows)
        check_known(list(dev.examples), labels, dev.corpus.name)
        rows = rows.apart_from(dev)
        if missing := set(labels) - set(rows.labels):
            raise InputError(
                f"Once the dev rows and their copies are held out, no row is left with the label "
                f"{listing(sorted(missing))}.\n"
                "Split another way, or give a --dev file of other posts."
            )
        return rows, dev

    def fit(
        self, recipe: methods.Recipe, rows: Rows, dev: Rows, seed: int, start: Method | None = None
    ) -> Method:
        training = Training(
            list(rows.examples),
            list(dev.examples),
            rows.labels,
            seed,
            progress=self.progress,
            made=self.made.setdefault(self.identity(None, seed, rows, dev), {}),
            start=start.contents if start else None,
        )
        if self.workspace:
            job = [self.identity(recipe, seed, rows, dev), start.describe() if start else None]
            training = replace(training, shelf=self.workspace.checkpoint(job))
        model = recipe.fit(training, self.runtime)
        if not recipe.method.needs_labels:
            return model
        # Dev rows chose the stopping point and the temperature, so they are no longer unseen.
        earlier = np.array(sorted(start.training_rows) if start else [], np.uint64)
        return model.remembering(np.unique(np.concatenate([rows.contents, dev.contents, earlier])))

    def identity(self, recipe: methods.Recipe | None, seed: int, *sets: Rows) -> str:
        data = [[(all_that_is_read(e), e.target, e.label) for e in s.examples] for s in sets]
        return fingerprint(
            [__version__, recipe and recipe.describe(), self.runtime.identity(), seed, data]
        )


def _scores(model: Model, examples: Sequence[Example], progress: Progress) -> dict[str, float]:
    return outcomes_of(examples, answer_all(model, examples, progress), model.labels).scores()


def train(
    trainer: Trainer,
    recipe: methods.Recipe,
    rows: Rows,
    dev: Rows | None,
    seed: int,
    start: Model | None,
    zero_shot: bool,
    notes: list[str],
) -> Method:
    if not recipe.method.needs_labels:
        raise InputError(
            f"The method {recipe.name} learns nothing from labels.\nUse it with predict."
        )
    if start is not None and not (
        isinstance(start, Method) and start.name in recipe.method.continues_from
    ):
        raise InputError(
            f"The method {recipe.name} cannot go on from that model.\n"
            "Leave out --model, and train on all your labels."
        )
    expected = len(rows) + (len(dev) if dev else 0)
    rows, dev = trainer.divided(rows, dev, seed)
    if copies := expected - len(rows) - len(dev):
        notes.append(f"Left out {counted(copies, 'training row')} with the same text as a dev row.")
    model = trainer.fit(recipe, rows, dev, seed, start)
    models: dict[str, Model] = {recipe.name: model}
    models["majority"] = replace(trainer, workspace=None).fit(
        methods.recipe("majority"), rows, dev, seed
    )
    scores = {
        name: _scores(each, list(dev.examples), trainer.progress) for name, each in models.items()
    }
    if zero_shot and are_stances(rows.labels) and model.needs_target:
        try:
            default = (
                methods.recipe("nli").fit(Training(), trainer.runtime).with_labels(rows.labels)
            )
            scores["zero-shot"] = _scores(default, list(dev.examples), trainer.progress)
        except StancekitError as error:
            notes.append(f"There is no zero-shot score. {str(error).splitlines()[0]}")
    facts: dict[str, Any] = {
        "rows": len(rows),
        "dev_rows": len(dev),
        "seed": seed,
        "split_by": trainer.split_by,
    }
    facts["labels"] = dict(Counter(example.label for example in rows.examples).most_common())
    if are_stances(rows.labels) and not model.needs_target:
        notes.append("These stances have no target. With -t, a model learns what they are about.")
    targets = {example.target for example in (*rows.examples, *dev.examples)}
    targets |= {start.only_target} if start else set()
    if len(targets) == 1 and (only := targets.pop()):
        model.only_target = only
        model.amended(only_target=asdict(only) | {"aliases": list(only.aliases)})
    return model.amended(training=facts | {"dev_scores": scores, "notes": notes})
