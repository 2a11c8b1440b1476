"""The files of a corpus's folder."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, listing
from stancekit.core.version import __version__
from stancekit.io import store, writers
from stancekit.io.columns import SENTENCE_COLUMNS
from stancekit.study.corpus.card import BuiltCorpus
from stancekit.study.corpus.cleaning import Sentences

FORMAT = 1
SPLITS = ("train", "dev", "test")
MANIFEST, SHEET, CACHE, FILTER = "corpus.json", "subjectivity.xlsx", "cache.sqlite", "filter"
_ROWS_AT_A_TIME = 50_000


def check_destination(folder: Path, inputs: Sequence[Path]) -> None:
    store.check_destination(folder, inputs, folder=True)
    try:
        store.check_format(json.loads((folder / MANIFEST).read_bytes())["format"], FORMAT, folder)
    except InputError:
        raise
    except OSError, ValueError, KeyError, TypeError:
        if others := sorted(p.name for p in folder.glob("*") if not p.name.startswith(".")):
            raise InputError(
                f"{folder} holds files that are no part of a stancekit corpus: "
                f"{listing(others, 3)}.\nGive -o another name."
            ) from None


def claim(folder: Path) -> None:
    """So that a run that is stopped finds its own folder again."""
    folder.mkdir(exist_ok=True)
    if not (folder / MANIFEST).exists():
        store.write_json(folder / MANIFEST, {"format": FORMAT})


def _tables(found: Sentences, places: Array, schema: pa.Schema) -> Iterator[pa.Table]:
    counts, documents = Counter(found.ids), np.array(found.documents)
    names = [id if counts[id] == 1 else f"{id} (row {n})" for n, id in enumerate(found.ids, 1)]
    numbers = np.arange(len(documents)) - np.searchsorted(documents, documents) + 1
    for start in range(0, len(places), _ROWS_AT_A_TIME):
        own = places[start : start + _ROWS_AT_A_TIME].tolist()
        rows = documents[own].tolist()
        columns = [
            [f"{names[row]}#{n}" for row, n in zip(rows, numbers[own].tolist(), strict=True)],
            [found.texts[place] for place in own],
            [found.labels[row] for row in rows],
            [found.document_ids[row] for row in rows],
            [found.reasons[place] for place in own],
        ]
        yield pa.table(columns[: len(schema)], schema=schema)


def write(folder: Path, found: Sentences, parts: Array, built: BuiltCorpus, scratch: Path) -> None:
    """`parts` has each sentence's split, or -1. No file is replaced until all are whole."""
    topics = [
        [t["topic"], t["documents"], t["sentences"], " ".join(t["words"])] for t in built.topics
    ]
    manifest = {"format": FORMAT, "stancekit": __version__, **built.to_dict()}
    with ExitStack() as stack:

        def draft(name: str) -> Path:
            return stack.enter_context(store.atomic(folder / name, scratch))

        for number, name in enumerate(("dropped", *SPLITS), -1):
            columns = [*SENTENCE_COLUMNS, *["reason"] * (number < 0)]
            schema = pa.schema([(column, pa.string()) for column in columns])
            with draft(f"{name}.csv").open("wb") as file:
                tables = _tables(found, np.flatnonzero(parts == number), schema)
                writers.WRITERS[".csv"](file, schema, tables)
        columns = ["topic", "documents", "sentences", "words"]
        draft("topics.csv").write_bytes(writers.csv_bytes(columns, topics))
        draft("README.md").write_text(built.to_markdown(), "utf-8")
        draft(MANIFEST).write_text(json.dumps(manifest, indent=2, ensure_ascii=False), "utf-8")
