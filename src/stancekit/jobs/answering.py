"""Answer every post and target of a corpus, in fixed chunks that survive an interruption."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stancekit.core.answers import FAILED, Answers, Array
from stancekit.core.errors import InputError, listing
from stancekit.core.model import IMAGES, Model
from stancekit.core.post import Example, Target
from stancekit.core.progress import Progress, silent
from stancekit.io import cells, spool
from stancekit.io.corpus import Corpus
from stancekit.io.part import Block
from stancekit.io.store import Shelf, fingerprint
from stancekit.jobs.surroundings import NO_CAPTION, Needs, Surroundings
from stancekit.text.content import all_that_is_read

# A model reads no more of a post than about this, and each pair costs a little besides.
_COSTLY_BYTES, _OVERHEAD = 2_500, 60
_REMEMBERED = 200_000


@dataclass
class Chunk:
    """`rows` gives, for each example, the place of its post in `block`."""

    block: Block
    rows: Array
    examples: list[Example]
    answers: Answers
    resumed: int = 0


def examples_of(
    block: Block, targets: Sequence[Target], from_column: bool, times: bool = False
) -> list[Example]:
    posts = block.posts(times)
    if targets:
        return [Example(post, target) for post in posts for target in targets]
    if not from_column:
        return list(map(Example, posts))
    names = cells.values_of(block.trimmed("target"))
    known = {name: Target(name) for name in set(names) if name}
    return list(map(Example, posts, map(known.get, names), strict=True))


def examples_to_ask(
    corpus: Corpus, targets: Sequence[Target], from_column: bool
) -> Iterator[Example]:
    """Those that have a text and, if it is to come from a column, a target."""
    for block in corpus.blocks():
        filled = np.repeat(~block.empty, len(targets) or 1)
        examples = compress(examples_of(block, targets, from_column), filled)
        yield from (example for example in examples if example.target or not from_column)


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


class _Memory:
    """Recent answers by text and target, so that a post repeated anywhere is computed once."""

    def __init__(self, classes: int) -> None:
        self._places: dict[bytes, int] = {}
        self._answers = Answers.blank(_REMEMBERED, classes)

    @staticmethod
    def _key(example: Example) -> bytes:
        return hashlib.blake2b(all_that_is_read(example).encode(), digest_size=16).digest()

    def recall(self, examples: Sequence[Example], rows: Array, answers: Answers) -> Array:
        """Fill in those of `rows` that are known, and return the others."""
        places = np.array([self._places.get(self._key(examples[row]), -1) for row in rows], int)
        answers.put(rows[places >= 0], self._answers.take(places[places >= 0]))
        unknown: Array = rows[places < 0]
        return unknown

    def keep(self, examples: Sequence[Example], answers: Answers) -> None:
        new = {
            self._key(examples[row]): row for row in np.flatnonzero(answers.chosen >= 0).tolist()
        }
        new = {key: row for key, row in new.items() if key not in self._places}
        if len(self._places) + len(new) > _REMEMBERED:
            self._places.clear()
        places = range(len(self._places), len(self._places) + len(new))
        self._answers.put(places, answers.take(list(new.values())))
        self._places.update(zip(new, places, strict=True))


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


@dataclass
class Job:
    """With no `targets`, each post's own comes from the target column, if the model needs one."""

    model: Model
    corpus: Corpus
    targets: Sequence[Target] = ()
    progress: Progress = silent
    needs: Needs | None = None

    def __post_init__(self) -> None:
        self.surroundings = Surroundings(self.corpus, self.needs or Needs(self.model.reads))
        self.from_column = self.model.needs_target and not self.targets
        self.per_post = len(self.targets) or 1
        if self.from_column:
            require_targets(self.corpus)
        known = self.model.known_targets or ()
        if unknown := [t.name for t in self.targets if known and t.name.casefold() not in known]:
            raise InputError(
                f"This student was taught {listing(known)}, and not {listing(unknown)}.\n"
                "Teach another with predict --fast, or leave out --model."
            )

    @cached_property
    def context(self) -> object:
        return self.model.prepare(self, self.progress)

    def __len__(self) -> int:
        return len(self.corpus) * self.per_post

    def __iter__(self) -> Iterator[Example]:
        return examples_to_ask(self.corpus, self.targets, self.from_column)

    def examples_in(self, block: Block) -> list[Example]:
        return examples_of(block, self.targets, self.from_column, self.surroundings.needs_times)

    def _surrounded(self, chunk: Chunk) -> Array:
        """Give the chunk's examples their surroundings, and return which of them can be asked."""
        if not self.surroundings.are_needed:
            filled: Array = ~chunk.block.empty[chunk.rows]
            return filled
        found = self.surroundings.attach(chunk.examples)
        chunk.examples = [own or bare for own, bare in zip(found, chunk.examples, strict=True)]
        chunk.answers.fail([row for row, own in enumerate(found) if own is None], NO_CAPTION)
        return have_content(chunk.examples, IMAGES in self.model.reads) & ~chunk.answers.failed

    def _chunks(self, shelf: Shelf | None) -> Iterator[tuple[str, Chunk, Array]]:
        """Each chunk with its key and the rows to answer: those not on `shelf`, or failed there."""
        classes, done = len(self.model.labels), 0
        for block in self.corpus.blocks():
            examples = self.examples_in(block)
            lengths = np.repeat(pc.binary_length(block.texts).to_numpy(), self.per_post)
            for start, end in chunk_spans(lengths, self.model.chunk_size // self.surroundings.cost):
                rows, key = np.arange(start, end) // self.per_post, f"{done}+{end - start}"
                chunk = Chunk(block, rows, examples[start:end], Answers.blank(len(rows), classes))
                wanted = self._surrounded(chunk)
                if self.surroundings.come_from_other_files:
                    key += fingerprint([*map(all_that_is_read, chunk.examples), wanted.tolist()])
                if shelf and (stored := shelf.get(key)):
                    chunk.answers = from_bytes(stored)
                    wanted &= chunk.answers.failed
                    chunk.resumed = int((~chunk.answers.failed).sum())
                done += len(rows)
                yield key, chunk, np.flatnonzero(wanted)

    def _memory(self) -> _Memory | None:
        return _Memory(len(self.model.labels)) if self.model.remembers else None

    def questions(self, shelf: Shelf) -> Iterator[tuple[str, list[Example]]]:
        """The batches that `run` would ask about, each with the key where it seeks the answers."""
        memory = self._memory()
        for key, chunk, rows in self._chunks(shelf):
            rows = memory.recall(chunk.examples, rows, chunk.answers) if memory else rows
            if len(rows) and not shelf.get(ahead := _ahead(key, rows)):
                yield ahead, [chunk.examples[row] for row in rows.tolist()]
            if memory:
                chunk.answers.chosen[rows] = 0
                memory.keep(chunk.examples, chunk.answers)

    def run(self, shelf: Shelf | None = None) -> Iterator[Chunk]:
        """Yield the chunks in order. Those on `shelf` are reused, apart from their failed rows."""
        context, memory, done = self.context, self._memory(), 0
        self.progress("Predicting", 0, len(self))
        for key, chunk, wanted in self._chunks(shelf):
            rows = memory.recall(chunk.examples, wanted, chunk.answers) if memory else wanted
            ready = shelf and len(rows) and shelf.get(_ahead(key, rows))
            if isinstance(ready, bytes) and ready:
                chunk.answers.put(rows, from_bytes(ready))
            elif len(rows):
                asked = [chunk.examples[row] for row in rows.tolist()]
                chunk.answers.put(rows, answers_to(self.model, asked, context))
            if shelf and len(wanted):
                # Answers from elsewhere serve once, so that a failed row is tried again.
                used = {_ahead(key, rows): b""} if ready else {}
                shelf.put({key: to_bytes(chunk.answers), **used})
            if memory:
                memory.keep(chunk.examples, chunk.answers)
            self.progress("Predicting", done := done + len(chunk.rows), len(self))
            yield chunk


def _ahead(key: str, rows: Array) -> str:
    return f"ahead/{key}/{hashlib.sha256(rows.astype('<i8').tobytes()).hexdigest()}"


def require_targets(corpus: Corpus) -> None:
    advice = 'Give the target with -t "nuclear power", or name its column with --target-column.'
    corpus.require("target", advice)
