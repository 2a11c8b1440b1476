"""Run a job to its destination: memory, a stream, or a file with its sidecar."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa

from stancekit.core.version import __version__
from stancekit.io import sidecar, store, writers
from stancekit.io.findings import notes_on
from stancekit.jobs import cluster
from stancekit.jobs.job import Job
from stancekit.jobs.predictions import Layout
from stancekit.jobs.speed import Speed
from stancekit.jobs.summary import Summary

Consumer = Callable[[pa.Schema, Iterable[pa.Table]], None]


def discard(schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    for _ in tables:
        pass


def run_into(
    consume: Consumer,
    job: Job,
    layout: Layout,
    speed: Speed,
    shelf: store.Shelf | None = None,
) -> Summary:
    started = time.monotonic()
    summary = Summary(job.model.labels, unreadable=job.corpus.unreadable_count)
    summary.notes = notes_on(job.corpus) + layout.notes
    job, summary.fast = speed.taught(job, shelf)

    def tables() -> Iterator[pa.Table]:
        for chunk in job.run(shelf):
            summary.add(chunk)
            yield layout.table(chunk)

    with ExitStack() as stack:
        if shelf and summary.fast:
            shelf = shelf.within(store.fingerprint(job.model.describe()))
        if speed.ray:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stancekit-")))
            shelf = shelf or stack.enter_context(closing(store.Shelf(folder / "answers")))
            summary.cluster = cluster.answer_ahead(job, shelf, speed.ray, speed.workers)
        consume(layout.schema, tables())
    summary.notes += job.surroundings.notes()
    summary.seconds = time.monotonic() - started
    return summary


def _identity(job: Job) -> dict[str, Any]:
    """All that the answers depend on."""
    return {
        "stancekit": __version__,
        "models": [job.model.describe()],
        "targets": [asdict(target) for target in job.targets],
        "options": {
            key: value
            for key, value in asdict(job.corpus.options).items()
            if value not in (None, True, {})
        },
        "sources": job.corpus.describe(),
        **job.surroundings.describe(),
    }


def run_to_file(job: Job, workspace: store.Workspace, pseudonymise: bool, speed: Speed) -> Summary:
    output, layout, identity = workspace.output, Layout(job, pseudonymise), _identity(job)
    write = writers.writer_for(output)
    writers.check_fits(output, len(job), (block.table for block in job.corpus.blocks()))
    # The same bytes under another spelling of their path are still the same job.
    unnamed = [source | {"name": None} for source in identity["sources"]]
    shelf = workspace.checkpoint(identity | {"sources": unnamed})
    with (
        store.atomic(sidecar.beside(output), workspace.folder) as sidecar_draft,
        store.atomic(output, workspace.folder) as draft,
    ):
        with draft.open("wb") as file:
            summary = run_into(lambda *tables: write(file, *tables), job, layout, speed, shelf)
        facts = {
            "pseudonymised": pseudonymise,
            "counts": summary.to_dict(),
            "unreadable": [asdict(problem) for problem in job.corpus.unreadable],
            **({"fast": summary.fast.to_dict()} if summary.fast else {}),
            **({"cluster": summary.cluster} if summary.cluster else {}),
        }
        sidecar.write(sidecar_draft, identity | facts, job.model.training_rows)
        # A kill between the two renames must not leave the old sidecar beside the new file.
        sidecar.beside(output).unlink(missing_ok=True)
    if not summary.failed:
        workspace.finish()
    return summary
