"""Have a model answer examples, in chunks of a few seconds' work that can be stored."""

from collections.abc import Iterator, Sequence
from itertools import compress, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stancekit.core.answers import FAILED, Answers, Array
from stancekit.core.model import IMAGES, Model
from stancekit.core.post import Example
from stancekit.core.progress import Progress, silent
from stancekit.io import cells, spool
from stancekit.io.store import Shelf, fingerprint
from stancekit.text.content import all_that_is_read

# A model reads no more of a post than about this, and each pair costs a little besides.
_COSTLY_BYTES, _OVERHEAD = 2_500, 60


def to_bytes(answers: Answers) -> bytes:
    columns = {
        "chosen": answers.chosen,
        "probabilities": pa.FixedSizeListArray.from_arrays(
            answers.probabilities.ravel(), answers.probabilities.shape[1]
        ),
        "status": answers.status,
        "decided_by": answers.decided_by,
        "cut": answers.cut,
    }
    return bytes(spool.to_bytes(pa.table(columns | answers.extras)))


def from_bytes(data: bytes) -> Answers:
    table = spool.from_bytes(data)
    flat = pc.list_flatten(table["probabilities"]).to_numpy()
    columns = {name: table[name].to_numpy().copy() for name in table.column_names}
    columns["probabilities"] = flat.reshape(len(table), -1).copy()
    fixed = [columns.pop(n) for n in ("chosen", "probabilities", "status", "decided_by", "cut")]
    return Answers(fixed[0], fixed[1], fixed[2], fixed[3], fixed[4], columns)


def chunk_spans(lengths: Array, size: int) -> Iterator[tuple[int, int]]:
    numbers = (lengths.clip(max=_COSTLY_BYTES) + _OVERHEAD).cumsum() // size
    starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    return pairwise([*starts, len(numbers)])


def answers_to(model: Model, examples: Sequence[Example], context: object) -> Answers:
    if not model.needs_target or all(targets := [e.target is not None for e in examples]):
        return model.predict(examples, context)
    answers = Answers.blank(len(examples), len(model.labels), FAILED + "no target")
    if any(targets):
        answers.put(np.array(targets), model.predict(list(compress(examples, targets)), context))
    return answers


def have_content(examples: Sequence[Example], sees: bool) -> Array:
    """Whether each has a text or, for a model that sees, a usable image."""
    texts = pa.array([example.post.text for example in examples], pa.large_string())
    filled: Array = ~cells.is_blank(texts).to_numpy(zero_copy_only=False)
    filled |= np.array([sees and bool(e.post.images) for e in examples], bool)
    return filled


def answer_all(model: Model, examples: Sequence[Example], progress: Progress = silent) -> Answers:
    """Answers for examples that are already in memory, such as gold rows."""
    context = model.prepare([e for e in examples if e.post.text.strip()], progress)
    return answer_with(model, examples, context, progress)


def answer_with(
    model: Model,
    examples: Sequence[Example],
    context: object,
    progress: Progress = silent,
    stage: str = "Predicting",
    shelf: Shelf | None = None,
) -> Answers:
    texts = pa.array([example.post.text for example in examples], pa.large_string())
    rows: Array = np.flatnonzero(have_content(examples, IMAGES in model.reads))
    answers = Answers.blank(len(examples), len(model.labels))
    for start, end in chunk_spans(pc.binary_length(texts).to_numpy()[rows], model.chunk_size):
        progress(stage, start, len(rows))
        asked = [examples[row] for row in rows[start:end].tolist()]
        key = fingerprint(list(map(all_that_is_read, asked))) if shelf else ""
        stored = shelf and shelf.get(key)
        found = from_bytes(stored) if stored else answers_to(model, asked, context)
        if shelf and not stored:
            shelf.put({key: to_bytes(found)})
        answers.put(rows[start:end], found)
    return answers
