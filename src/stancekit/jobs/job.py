"""Answer every post and target of a corpus, in fixed chunks that survive an interruption."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from stancekit.core.answers import Answers, Array
from stancekit.core.errors import InputError, listing
from stancekit.core.model import IMAGES, Model
from stancekit.core.post import Example, Target
from stancekit.core.progress import Progress, silent
from stancekit.io.corpus import Corpus
from stancekit.io.part import Block
from stancekit.io.store import Shelf, fingerprint
from stancekit.jobs.answering import answers_to, chunk_spans, from_bytes, have_content, to_bytes
from stancekit.jobs.examples import examples_of, examples_to_ask, require_targets
from stancekit.jobs.surroundings import NO_CAPTION, Needs, Surroundings
from stancekit.text.content import all_that_is_read

_REMEMBERED = 200_000


@dataclass
class Chunk:
    """`rows` gives, for each example, the place of its post in `block`."""

    block: Block
    rows: Array
    examples: list[Example]
    answers: Answers
    resumed: int = 0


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
