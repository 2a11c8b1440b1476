"""The public functions that read posts and run models over them."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pyarrow as pa

from stancekit import methods
from stancekit.core.model import Model
from stancekit.io import findings, frames, label_sheet, sidecar, store, writers
from stancekit.io.codebook import Targets, resolve_targets
from stancekit.io.corpus import Corpus
from stancekit.jobs import output as outputs
from stancekit.jobs.predictions import Layout
from stancekit.jobs.summary import Summary
from stancekit.study import (
    explaining,
    explanations,
)
from stancekit.study.call import Call, PathLike, Settings, files_in

if TYPE_CHECKING:
    from stancekit.study.networks import Built


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def read(posts: Any, **settings: Unpack[Settings]) -> Corpus:
    """Read files, folders, frames or lists once. The result yields Posts, and is an input too."""
    corpus = Call(settings).read(posts)
    _warn(findings.notes_on(corpus))
    return corpus


def inspect(posts: Any, **settings: Unpack[Settings]) -> findings.Inspection:
    """What the reader finds in an input: formats, columns, counts, and what it had to leave out."""
    return findings.inspect(Call(settings).read(posts))


def load(path: PathLike | None = None, **settings: Unpack[Settings]) -> Model:
    """Open a model folder or, with no path, the default model, to use in many calls."""
    return Call(settings).model(path, None)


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
    call = Call(settings, predicts=True)
    job = call.job(posts, target, model, labels)
    layout = Layout(job, pseudonymise)
    tables = [layout.schema.empty_table()]
    _warn(outputs.run_into(lambda _, done: tables.extend(done), job, layout, call.speed).warnings())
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
    call = Call(settings, can_be_dry=True, predicts=True)
    if call.runtime.dry_run:
        output = outputs.discard
    if callable(output):
        job = call.job(posts, target, model, labels)
        return outputs.run_into(output, job, Layout(job, pseudonymise), call.speed)
    path = Path(output)
    writers.writer_for(path)
    store.check_destination(path)
    label_sheet.check_holds_no_answers(path)
    with store.Workspace(path) as workspace:
        corpus = call.read(posts)
        for written in (path, sidecar.beside(path)):
            store.check_destination(written, corpus.paths + call.side_files)
        job = call.job(corpus, target, model, labels)
        return outputs.run_to_file(job, workspace, pseudonymise, call.speed)


def explain(
    posts: Any,
    target: Targets = None,
    *,
    model: Model | PathLike | None = None,
    labels: str | Sequence[str] | None = None,
    n: int | None = None,
    seed: int = 0,
    check: bool = False,
    output: PathLike | None = None,
    **settings: Unpack[Settings],
) -> explanations.Explanations:
    """Each answer with the words behind it, for all posts or a random sample of `n`.

    `check` tests whether those words move the answers. `output` ends in .html, .json or .txt.
    """
    call = Call(settings)
    corpus = call.read(posts)
    if output:
        explanations.check_destination(
            Path(output), [*corpus.paths, *call.side_files, *files_in(model)]
        )
    result = explaining.explain(call.job(corpus, target, model, labels), n, seed, check)
    if output:
        result.save(output)
    _warn(result.notes)
    return result


def network(
    posts: Any,
    output: PathLike,
    target: Targets = None,
    *,
    model: PathLike | None = None,
    **settings: Unpack[Settings],
) -> Built:
    """Link posts, entities and targets by stance, in the folder `output`.

    A network that is there already is extended. `model` labels the edges in place of the default.
    """
    # It loads torch, which reading and the fast methods are spared.
    from stancekit.study import networks

    call = Call(settings, can_be_dry=True)
    options = {"edge_backbone" if key == "backbone" else key: v for key, v in call.options.items()}
    targets, corpus = resolve_targets(target), call.read(posts)
    judge = methods.load(Path(model), call.runtime) if model else None
    return networks.build(
        corpus, targets, Path(output), options, judge, call.runtime, call.progress
    )
