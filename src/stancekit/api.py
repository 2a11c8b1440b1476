"""The public functions. The command line calls these and holds no logic of its own."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
import pyarrow as pa

from stancekit import methods
from stancekit.core.errors import InputError, listing
from stancekit.core.model import Model
from stancekit.core.progress import Progress, silent
from stancekit.core.runtime import Runtime
from stancekit.io import corpus as corpora
from stancekit.io import findings, frames, model_folder, sidecar, store, writers
from stancekit.io.codebook import Targets, resolve_targets
from stancekit.io.corpus import Corpus
from stancekit.io.options import ReadOptions
from stancekit.jobs import output as outputs
from stancekit.jobs.answering import Job, require_targets
from stancekit.jobs.predictions import Layout
from stancekit.jobs.summary import Summary
from stancekit.methods.base import Method, Training
from stancekit.study import comparison, comparison_table, evaluation, matching, training
from stancekit.study.labelled import read_labelled
from stancekit.study.protocols import Protocol
from stancekit.study.rows import Rows

PathLike = str | os.PathLike[str]


class Settings(TypedDict, total=False):
    """Keywords that the functions share. Each is the command's option of the same name."""

    text_column: str | None
    id_column: str | None
    target_column: str | None
    label_column: str | None
    author_column: str | None
    parent_column: str | None
    date_column: str | None
    label_map: Mapping[str, str]
    date_order: Literal["day-first", "month-first"] | None
    encoding: str | None
    sheet: str | None

    method: str | None
    backbone: str | None
    #: A method's own options: `--set KEY=VALUE` on the command line.
    options: Mapping[str, Any]
    device: str
    precision: Literal["auto", "fp32", "bf16"]
    progress: Progress


class _Call:
    """One call's settings, sorted by what they are for."""

    def __init__(self, settings: Settings) -> None:
        if unknown := set(settings) - set(Settings.__annotations__):
            raise TypeError(f"Unknown keyword {listing(sorted(unknown))}.")
        given: dict[str, Any] = {key: value for key, value in settings.items() if value}

        def among(kind: Any) -> Any:
            return kind(**{f.name: given[f.name] for f in fields(kind) if f.name in given})

        self.reading: ReadOptions = among(ReadOptions)
        self.runtime: Runtime = among(Runtime)
        self.progress: Progress = given.get("progress", silent)
        self.method: str | None = given.get("method")
        self.options = dict(given.get("options", {}))
        self.options |= {key: str(given[key]) for key in ("backbone",) if key in given}

    def read(self, data: Any, needs_text: bool = True) -> Corpus:
        return corpora.read(data, self.reading, self.progress, needs_text)

    def model(self, model: Model | PathLike | None, labels: str | Sequence[str] | None) -> Model:
        if model is None:
            recipe = methods.recipe(self.method or "nli", self.options)
            if recipe.method.needs_labels:
                raise InputError(
                    f"The method {recipe.name} learns from labelled posts.\n"
                    f"Run stancekit train --method {recipe.name}, then pass its folder to --model."
                )
            model = recipe.fit(Training(), self.runtime)
        elif self.method or self.options:
            raise InputError(
                "A saved model has its method and options already.\n"
                "Give --model without --method, --backbone and --set."
            )
        elif not isinstance(model, Model):
            model = methods.load(Path(model), self.runtime)
        if labels:
            return model.with_labels(labels.split(",") if isinstance(labels, str) else labels)
        return model

    def rows(self, data: Any, target: Targets, notes: list[str]) -> Rows:
        labelled = read_labelled(self.read(data), resolve_targets(target))
        rows = Rows.of(labelled)
        notes += labelled.notes
        return rows

    def job(self, posts: Any, target: Targets, model: Any, labels: Any) -> Job:
        targets, corpus = resolve_targets(target), self.read(posts)
        if model is None and not self.method and not targets:
            # Known before any model is fetched or imported.
            require_targets(corpus)
        return Job(self.model(model, labels), corpus, targets, self.progress)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def read(posts: Any, **settings: Unpack[Settings]) -> Corpus:
    """Read files, folders, frames or lists once. The result yields Posts, and is an input too."""
    corpus = _Call(settings).read(posts)
    _warn(findings.notes_on(corpus))
    return corpus


def inspect(posts: Any, **settings: Unpack[Settings]) -> findings.Inspection:
    """What the reader finds in an input: formats, columns, counts, and what it had to leave out."""
    return findings.inspect(_Call(settings).read(posts))


def load(path: PathLike | None = None, **settings: Unpack[Settings]) -> Model:
    """Open a model folder or, with no path, the default model, to use in many calls."""
    return _Call(settings).model(path, None)


def predict(
    posts: Any,
    target: Targets = None,
    *,
    model: Model | PathLike | None = None,
    labels: str | Sequence[str] | None = None,
    pseudonymise: bool = False,
    **settings: Unpack[Settings],
) -> Any:
    """One row for each post and target: a frame of the kind that was given, else an Arrow table.

    `target` is a phrase, a claim, a question, a Target or a codebook's path, or a list of those.
    Without it, each post's target comes from the input's target column.
    """
    job = _Call(settings).job(posts, target, model, labels)
    layout = Layout(job, pseudonymise)
    tables = [layout.schema.empty_table()]
    _warn(outputs.run_into(lambda _, done: tables.extend(done), job, layout).warnings())
    rows = np.repeat(np.arange(len(job.corpus)), job.per_post)
    return frames.like(
        posts, pa.concat_tables(tables), rows, {} if pseudonymise else layout.origins
    )


def predict_to(
    output: PathLike | outputs.Consumer,
    posts: Any,
    target: Targets = None,
    *,
    model: Model | PathLike | None = None,
    labels: str | Sequence[str] | None = None,
    pseudonymise: bool = False,
    **settings: Unpack[Settings],
) -> Summary:
    """As `predict`, but into a file, in flat memory. After an interruption, the same call goes on.

    `output` may also be a function, which gets the Arrow schema and an iterator of tables.
    """
    call = _Call(settings)
    if callable(output):
        job = call.job(posts, target, model, labels)
        return outputs.run_into(output, job, Layout(job, pseudonymise))
    path = Path(output)
    writers.writer_for(path)
    store.check_destination(path)
    with store.Workspace(path) as workspace:
        corpus = call.read(posts)
        for written in (path, sidecar.beside(path)):
            store.check_destination(written, corpus.paths)
        return outputs.run_to_file(call.job(corpus, target, model, labels), workspace, pseudonymise)


def evaluate(
    gold: Any,
    predictions: Any = None,
    *,
    model: Model | PathLike | None = None,
    target: Targets = None,
    labels: str | Sequence[str] | None = None,
    **settings: Unpack[Settings],
) -> evaluation.Evaluation:
    """Score predictions, or else a model (the default if none is given), against gold labels."""
    call = _Call(settings)
    labelled = read_labelled(call.read(gold, predictions is None), resolve_targets(target))
    if predictions is None:
        return evaluation.evaluate_model(labelled, call.model(model, labels), call.progress)
    if model is not None or labels or call.method or call.options:
        raise InputError(
            "Predictions are scored as they are.\n"
            "Give --predictions without --model, --method, --backbone, --set and --labels."
        )
    options = replace(call.reading, sheet=None, encoding=None, columns_must_exist=False)
    predicted = corpora.read(predictions, options, call.progress, needs_text=False)
    labelled.notes += filter(None, [predicted.unreadable_note()])
    return evaluation.evaluate_predictions(labelled, matching.read_predictions(predicted))


def train(
    data: Any,
    *,
    dev: Any = None,
    target: Targets = None,
    split_by: str | None = None,
    seed: int = 0,
    model: Model | PathLike | None = None,
    output: PathLike | None = None,
    zero_shot: bool = True,
    **settings: Unpack[Settings],
) -> Method:
    """Learn from labelled posts, by `finetune` unless another method is named.

    With `output`, the model is saved there, and an interrupted call goes on where it stopped.
    `model` is a saved one to go on from. Printing the result shows its scores on the dev rows.
    """
    call, notes = _Call(settings), list[str]()
    rows = call.rows(data, target, notes)
    dev_rows = None if dev is None else call.rows(dev, target, notes)
    if output:
        inputs = rows.corpus.paths + (dev_rows.corpus.paths if dev_rows else [])
        model_folder.check_destination(Path(output), inputs)
    recipe = methods.recipe(call.method or "finetune", call.options)
    start = (
        methods.load(Path(model), call.runtime) if isinstance(model, str | os.PathLike) else model
    )
    with store.Workspace(Path(output)) if output else nullcontext() as workspace:
        trainer = training.Trainer(call.runtime, call.progress, split_by, workspace)
        trained = training.train(trainer, recipe, rows, dev_rows, seed, start, zero_shot, notes)
        if workspace:
            trained.save(workspace.output)
            workspace.finish()
    return trained


def compare(
    data: Any,
    methods: Sequence[str] = (),
    *,
    models: Sequence[PathLike] = (),
    test: Any = None,
    dev: Any = None,
    target: Targets = None,
    hold_out_by: str | None = None,
    pairs: Sequence[str] | None = None,
    folds: int | None = None,
    split_by: str | None = None,
    seeds: int = 1,
    train_rows: int | None = None,
    per_target: int | None = None,
    metric: str = "macro_f1",
    output: PathLike | None = None,
    **settings: Unpack[Settings],
) -> comparison_table.Comparison:
    """Train and test methods on the same rows. An interrupted call goes on where it stopped.

    Each method is a name, or "name:key=value,key=value". `output` ends in .json, .md or .txt.
    """
    call, notes = _Call(settings), list[str]()
    rows = call.rows(data, target, notes)
    test_rows, dev_rows = (None if d is None else call.rows(d, target, notes) for d in (test, dev))
    if output:
        inputs = [
            path for each in (rows, test_rows, dev_rows) if each for path in each.corpus.paths
        ]
        inputs += [path for folder in models for path in Path(folder).rglob("*")]
        comparison_table.check_destination(Path(output), inputs)
    contenders = comparison.contenders(methods, models, call.options, call.runtime)
    protocol = Protocol(hold_out_by, pairs or (), folds, split_by, seeds, train_rows, per_target)
    result = comparison.compare(
        contenders, protocol, rows, test_rows, dev_rows, metric, call.runtime, call.progress
    )
    result.notes += notes
    if output:
        result.save(output)
    return result
