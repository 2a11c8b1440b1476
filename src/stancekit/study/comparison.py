"""Compare methods on the same rows, over seeds, with a paired test against the first."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from stancekit import methods
from stancekit.core.answers import Answers
from stancekit.core.errors import InputError, counted, listing
from stancekit.core.model import Model
from stancekit.core.progress import Progress
from stancekit.core.runtime import Runtime
from stancekit.io import store
from stancekit.io.store import fingerprint
from stancekit.jobs.answering import answer_all
from stancekit.methods.base import Method, Training
from stancekit.stats.metrics import Outcomes, paired_bootstrap
from stancekit.study.comparison_table import Comparison, Result
from stancekit.study.evaluation import groups_in, outcomes_of
from stancekit.study.protocols import Protocol, Split
from stancekit.study.rows import Rows
from stancekit.study.training import Trainer

#: A method to train afresh for each split and seed, or a saved model to use as it is.
Contender = methods.Recipe | Method


@dataclass(frozen=True)
class _Run:
    labels: list[str]
    chosen: list[int]
    failed: int
    train_seconds: float
    predict_seconds: float

    def outcomes(self, test: Rows) -> Outcomes:
        answers = replace(Answers.blank(len(self.chosen), 0), chosen=np.array(self.chosen))
        return outcomes_of(list(test.examples), answers, self.labels)


def _run(
    trainer: Trainer, name: str, contender: Contender, rows: Rows, dev: Rows, test: Rows, seed: int
) -> _Run:
    """One training and test, or its result from an earlier run that was interrupted."""
    assert trainer.workspace
    shelf = trainer.workspace.checkpoint("results")
    if isinstance(contender, Model):
        key = fingerprint([contender.describe(), rows.labels, trainer.identity(None, 0, test)])
    elif contender.method.needs_labels:
        key = trainer.identity(contender, seed, rows, dev, test)
    else:
        key = fingerprint([rows.labels, trainer.identity(contender, 0, test)])
    if stored := shelf.get(key):
        return _Run(**json.loads(stored))
    named = replace(
        trainer,
        progress=lambda stage, done, total: trainer.progress(f"{name}: {stage}", done, total),
    )
    started = time.perf_counter()
    model: Model = (
        contender if isinstance(contender, Model) else named.fit(contender, rows, dev, seed)
    )
    if set(rows.labels) < set(model.labels):
        model = model.with_labels(rows.labels)
    _check_unseen(name, model, test)
    trained = time.perf_counter()
    answers = answer_all(model, list(test.examples), named.progress)
    times = trained - started, time.perf_counter() - trained
    run = _Run(list(model.labels), answers.chosen.tolist(), int(answers.failed.sum()), *times)
    if not run.failed:
        shelf.put({key: json.dumps(asdict(run)).encode()})
    return run


def _result(
    name: str, splits: Sequence[Split], runs: list[list[_Run]], outcomes: list[list[Outcomes]]
) -> Result:
    """`runs` and `outcomes` go by split, then by seed."""
    scores = [[each.scores() for each in seeds] for seeds in outcomes]
    names = [n for n in scores[0][0] if all(n in each for seeds in scores for each in seeds)]
    table = np.array([[[each[n] for n in names] for each in seeds] for seeds in scores])

    def named(values: Any) -> dict[str, Any]:
        return dict(zip(names, np.asarray(values).tolist(), strict=True))

    return Result(
        name,
        named(table.mean((0, 1))),
        named(table.mean(0).std(0, ddof=1) if table.shape[1] > 1 else [None] * len(names)),
        {split.name: named(own.mean(0)) for split, own in zip(splits, table, strict=True)},
        float(np.mean([run.train_seconds for seeds in runs for run in seeds])),
        float(np.mean([run.predict_seconds for seeds in runs for run in seeds])),
    )


def _by_group(
    splits: Sequence[Split], outcomes: list[list[Outcomes]], by: str, metric: str
) -> dict[str, float]:
    scores: dict[str, list[float]] = defaultdict(list)
    for split, seeds in zip(splits, outcomes, strict=True):
        for group, rows in groups_in(split.test.values(by), by).items():
            scores[group] += [float(o.scores_of(o.confusion(rows))[metric]) for o in seeds]
    return {group: float(np.mean(own)) for group, own in scores.items()}


def _check(
    contenders: dict[str, Contender], rows: Rows, test: Rows, metric: str, runtime: Runtime
) -> None:
    gold = list(test.examples)
    known = outcomes_of(gold, Answers.blank(len(gold), 0), rows.labels).scores()
    if metric not in known:
        raise InputError(
            f'There is no metric "{metric}" for these labels. Use one of: {listing(known)}.'
        )
    for name, contender in contenders.items():
        if isinstance(contender, Model):
            _check_unseen(name, contender, test)
            continue
        method = contender.method
        method.check_fits(Training(list(rows.examples), labels=rows.labels), runtime)
        if getattr(contender.options, "backbone", None) or runtime.llm:
            _check_backbone(contender, runtime)


def _check_backbone(recipe: methods.Recipe, runtime: Runtime) -> None:
    """A method that works with no labels takes one kind of model, and is quick to build."""
    if recipe.method.options_type.takes("backbone") and not recipe.must_learn:
        try:
            recipe.fit(Training(), runtime)
        except InputError as error:
            advice = f"Give it a backbone of its own, as in {recipe.name}:backbone=ID."
            raise InputError(f"{recipe.name}: {error}\n{advice}") from error


def _check_unseen(name: str, model: Model, test: Rows) -> None:
    if seen := sum(digest in model.training_rows for digest in test.contents.tolist()):
        raise InputError(
            f"{name} has learned from {counted(seen, 'test row')}, so it cannot be compared "
            "fairly.\nGive a --test file that it has not seen."
        )


def contenders(
    specs: Sequence[str],
    folders: Sequence[str | PathLike[str]],
    shared: dict[str, Any],
    runtime: Runtime,
) -> dict[str, Contender]:
    specs = [specs] if isinstance(specs, str) else specs
    if not isinstance(specs, Sequence) or not all(isinstance(spec, str) for spec in specs):
        raise InputError("The second argument names the methods. Give test rows as test=.")
    if not specs and not folders:
        raise InputError(
            "There is nothing to compare. Name methods, as in --method tfidf --method finetune."
        )
    found: dict[str, Contender] = dict(zip(specs, methods.recipes(specs, shared), strict=True))
    return found | {str(folder): methods.load(Path(folder), runtime) for folder in folders}


def compare(
    contenders: dict[str, Contender],
    protocol: Protocol,
    rows: Rows,
    test: Rows | None,
    dev: Rows | None,
    metric: str,
    runtime: Runtime,
    progress: Progress,
) -> Comparison:
    if test:
        test.check_like(rows)
    splits = protocol.splits(rows, test, dev)
    learns = any(not isinstance(c, Model) and c.method.needs_labels for c in contenders.values())
    if not (learns or test or protocol.hold_out_by or protocol.pairs or protocol.folds):
        rows.check_trainable()
        splits = [Split("test", rows, rows)]
    job = fingerprint([part.digest for part in rows.corpus.parts] + [protocol])
    with store.Workspace(store.home() / f"compare-{job[:16]}") as workspace:
        trainer = Trainer(runtime, progress, protocol.split_by, workspace)
        comparison = _compare(trainer, contenders, protocol, splits, metric)
        if not comparison.failed:
            workspace.finish()
    if test and (copies := len(rows) - len(rows.apart_from(test))):
        comparison.notes.append(
            f"Left out {counted(copies, 'training row')} with the same text as a test row."
        )
    return comparison


def _compare(
    trainer: Trainer,
    contenders: dict[str, Contender],
    protocol: Protocol,
    splits: Sequence[Split],
    metric: str,
) -> Comparison:
    seeds, most_rows, per_target = protocol.seeds, protocol.train_rows, protocol.per_target
    # Every split is checked before the first is trained on.
    plans = [
        [
            (s.test, s.test)
            if s.train is s.test
            else trainer.divided(s.train.sample(most_rows, per_target, seed), s.dev, seed)
            for seed in range(seeds)
        ]
        for s in splits
    ]
    for split, plan in zip(splits, plans, strict=True):
        if protocol.by:
            groups_in(split.test.values(protocol.by), protocol.by)
        _check(contenders, plan[0][0], split.test, metric, trainer.runtime)
    comparison = Comparison(
        metric,
        seeds,
        {
            s.name: {
                "train": len(p[0][0]) * (s.train is not s.test),
                "dev": len(p[0][1]) * (s.train is not s.test),
                "test": len(s.test),
            }
            for s, p in zip(splits, plans, strict=True)
        },
        [],
    )
    first: list[list[Outcomes]] = []
    for name, contender in contenders.items():
        runs = [
            [
                _run(
                    trainer,
                    f"{name}, {split.name}, seed {seed}",
                    contender,
                    *sets,
                    split.test,
                    seed,
                )
                for seed, sets in enumerate(plan)
            ]
            for split, plan in zip(splits, plans, strict=True)
        ]
        outcomes = [
            [run.outcomes(split.test) for run in own]
            for split, own in zip(splits, runs, strict=True)
        ]
        result = _result(name, splits, runs, outcomes)
        if protocol.by:
            result.by_group = _by_group(splits, outcomes, protocol.by, metric)
        if first:
            result.difference = result.mean[metric] - comparison.results[0].mean[metric]
            result.difference_interval, result.p_value = paired_bootstrap(first, outcomes, metric)
        first = first or outcomes
        comparison.results.append(result)
        if failed := sum(run.failed for own in runs for run in own):
            comparison.failed += failed
            comparison.notes.append(f"{name} failed on {counted(failed, 'row')}, counted as wrong.")
    return comparison
