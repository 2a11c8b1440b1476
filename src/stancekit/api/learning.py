"""The public functions that take labelled posts or documents."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal, Unpack

from stancekit import methods
from stancekit.core.errors import InputError
from stancekit.core.model import Model
from stancekit.io import corpus as corpora
from stancekit.io import documents as labelled_documents
from stancekit.io import model_folder, store
from stancekit.io.codebook import Targets, resolve_targets
from stancekit.jobs.examples import require_targets, targets_for
from stancekit.jobs.surroundings import IMAGES_IGNORED, Needs
from stancekit.methods import Recipe
from stancekit.methods.base import Method
from stancekit.study import (
    comparison,
    comparison_table,
    evaluation,
    training,
)
from stancekit.study.call import Call, PathLike, Settings, files_in
from stancekit.study.corpus import building
from stancekit.study.corpus.card import BuiltCorpus
from stancekit.study.corpus.options import Asker, CorpusOptions
from stancekit.study.labelled import read_labelled
from stancekit.study.predicted import read_predictions
from stancekit.study.protocols import Protocol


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
    call, notes = Call(settings), list[str]()
    corpus, dev_corpus = call.read(data), None if dev is None else call.read(dev)
    if output:
        inputs = corpus.paths + (dev_corpus.paths if dev_corpus else [])
        model_folder.check_destination(Path(output), inputs)
    recipe = methods.recipe(call.method or "finetune", call.options)
    call.check_used([recipe.method])
    needs = call.needs([recipe])
    rows = call.rows(corpus, target, needs, notes)
    dev_rows = None if dev_corpus is None else call.rows(dev_corpus, target, needs, notes)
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


def evaluate(
    gold: Any,
    predictions: Any = None,
    *,
    model: Model | PathLike | None = None,
    target: Targets = None,
    labels: str | Sequence[str] | None = None,
    by: str | None = None,
    **settings: Unpack[Settings],
) -> evaluation.Evaluation:
    """Score predictions, or else a model (the default if none is given), against gold labels."""
    call = Call(settings)
    corpus, targets = call.read(gold, predictions is None), resolve_targets(target)
    corpus.require("label")
    if predictions is None:
        chosen = call.model(model, labels)
        targets = targets_for(chosen, corpus, targets)
        labelled = read_labelled(corpus, targets, call.needs(), call.progress)
        return evaluation.evaluate_model(
            labelled, chosen, call.progress, evaluation.groups_of(labelled, by)
        )
    if model is not None or labels or call.method or call.options:
        raise InputError(
            "Predictions are scored as they are.\n"
            "Give --predictions without --model, --method, --backbone, --set and --labels."
        )
    labelled = read_labelled(corpus, targets, Needs(), call.progress)
    # What a model would have made of the images is no matter for predictions that exist.
    labelled.notes = [note for note in labelled.notes if note != IMAGES_IGNORED]
    options = replace(call.reading, sheet=None, encoding=None, columns_must_exist=False)
    predicted = corpora.read(predictions, options, call.progress, needs_text=False)
    labelled.notes += filter(None, [predicted.unreadable_note()])
    return evaluation.evaluate_predictions(
        labelled, read_predictions(predicted), evaluation.groups_of(labelled, by)
    )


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
    by: str | None = None,
    output: PathLike | None = None,
    **settings: Unpack[Settings],
) -> comparison_table.Comparison:
    """Train and test methods on the same rows. An interrupted call goes on where it stopped.

    Each method is a name, or "name:key=value,key=value". `output` is a .json, .md, .txt or .csv.
    """
    call, notes = Call(settings), list[str]()
    if call.method:
        raise InputError("compare takes several. Name them as methods=[...], and not method=.")
    corpus = call.read(data)
    others = [None if given is None else call.read(given) for given in (test, dev)]
    if output:
        inputs = [path for own in (corpus, *others) if own for path in own.paths] + call.side_files
        inputs += [path for folder in models for path in files_in(folder)]
        comparison_table.check_destination(Path(output), inputs)
    contenders = comparison.contenders(methods, models, call.options, call.runtime)
    call.check_used([c.method if isinstance(c, Recipe) else type(c) for c in contenders.values()])
    needs = call.needs(list(contenders.values()))
    saved = [own for own in contenders.values() if isinstance(own, Model) and own.needs_target]
    if saved and not target and not corpus.has("target"):
        if len(own_targets := {own.only_target for own in saved}) > 1 or None in own_targets:
            require_targets(corpus)
        target = saved[0].only_target
    rows = call.rows(corpus, target, needs, notes)
    test_rows, dev_rows = (
        None if own is None else call.rows(own, target, needs, notes) for own in others
    )
    protocol = Protocol(
        hold_out_by, pairs or (), folds, split_by, seeds, train_rows, per_target, by
    )
    result = comparison.compare(
        contenders, protocol, rows, test_rows, dev_rows, metric, call.runtime, call.progress
    )
    result.notes += dict.fromkeys(notes)
    if shared := call.options | ({"llm": call.runtime.llm} if call.runtime.llm else {}):
        used = (f"{key}={store.without_folder(str(value))}" for key, value in shared.items())
        settings_used = ", ".join(used)
        result.notes.append(f"Methods that take them had {settings_used}.")
    if output:
        result.save(output)
    return result


def corpus(
    documents: Any,
    output: PathLike,
    *,
    split_by: str = "document",
    shares: Sequence[float] = (70, 10, 20),
    seed: int = 0,
    min_words: int = 5,
    max_words: int = 30,
    mask: Sequence[str] = (),
    keep_names: bool = False,
    keep_quotations: bool = False,
    keep_factual: bool = False,
    topics: int = 10,
    topic: int | None = None,
    rounds: int = 0,
    round_size: int = 25,
    pick: Literal["uncertain", "random"] = "uncertain",
    label_sheet: PathLike | None = None,
    ask: Asker | None = None,
    **settings: Unpack[Settings],
) -> BuiltCorpus:
    """Turn labelled documents into train.csv, dev.csv and test.csv of sentences, in `output`.

    `rounds` teach the filter of factual sentences. Their answers come from `ask`, which gets a
    sentence and gives "subjective", "objective" or None; else from `llm`; else from the sheet.
    """
    given: dict[str, Any] = locals() | {"mask": [mask] if isinstance(mask, str) else mask}
    options = CorpusOptions(**{own.name: given[own.name] for own in fields(CorpusOptions)})
    call, sheet = Call(settings), Path(label_sheet) if label_sheet else None
    found = labelled_documents.read(documents, call.reading, call.progress)
    return building.build(found, Path(output), options, sheet, ask, call)
