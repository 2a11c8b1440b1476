"""The one reader behind every command: any input becomes a Corpus."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from stancekit.core.errors import InputError, counted
from stancekit.core.post import Post
from stancekit.core.progress import Progress, silent
from stancekit.io import cells, files, frames
from stancekit.io.options import ReadOptions
from stancekit.io.part import Block, Part
from stancekit.io.source import Piece, Problem, Source, numbered, pieces_of
from stancekit.io.spool import Spool
from stancekit.io.threads import Threads


class Corpus:
    """Posts in input order, parsed once and kept on disk. It can be gone over many times."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.parts: list[Part] = []
        self.paths: list[Path] = []
        #: Files in the given folders that are of no kind that we read.
        self.ignored: list[Path] = []
        self._spool = Spool()

    def add(
        self, source: Source, pieces: Iterable[Piece], progress: Progress, folder: Path = Path()
    ) -> None:
        part = Part(source, self.options, self._spool, len(self), folder.resolve())
        for piece in pieces:
            part.add(piece)
            progress("Reading", part.start + part.size, None)
        self.parts.append(part)

    def __len__(self) -> int:
        """Rows, deleted and empty posts included."""
        return self.parts[-1].start + self.parts[-1].size if self.parts else 0

    def __iter__(self) -> Iterator[Post]:
        """Every post that has text, with its time and the user's fields."""
        for block in self.blocks():
            posts = block.posts(times=True, fields=True)
            yield from (post for post, empty in zip(posts, block.empty, strict=True) if not empty)

    @property
    def name(self) -> str:
        return self.parts[0].source.name if len(self.parts) == 1 else "The input"

    @property
    def filled_parts(self) -> list[Part]:
        return [part for part in self.parts if part.size]

    def blocks(self) -> Iterator[Block]:
        for part in self.parts:
            yield from part.blocks()

    def folder_of(self, row: int) -> Path:
        return self.parts[bisect_right(self.parts, row, key=lambda part: part.start) - 1].folder

    def require(self, role: str, advice: str = "") -> None:
        for part in self.filled_parts:
            part.columns.require(role, advice)

    def has(self, role: str) -> bool:
        return any(part.columns.find(role) for part in self.filled_parts)

    def gathered(self, column_of: Callable[[Block], pa.Array]) -> pa.ChunkedArray:
        """A column of text over all blocks."""
        return pa.chunked_array(list(map(column_of, self.blocks())), pa.string())

    def column(self, name: str) -> pa.ChunkedArray:
        """One of the user's columns, as text."""
        return self.gathered(lambda block: block.text(block.part.columns.named(name)))

    def values(self, name: str) -> list[str | None]:
        return cells.values_of(self.column(name))

    @cached_property
    def threads(self) -> Threads:
        return Threads(self.parts)

    @property
    def unreadable(self) -> list[Problem]:
        """The first records that could not be read. `unreadable_count` counts them all."""
        return [problem for part in self.parts for problem in part.source.unreadable.examples]

    @property
    def unreadable_count(self) -> int:
        return sum(len(part.source.unreadable) for part in self.parts)

    def unreadable_note(self) -> str | None:
        if not (count := self.unreadable_count):
            return None
        shown = "".join(f"\n  {problem}" for problem in self.unreadable[:5])
        more = "\n  Run stancekit inspect to see more." if count > 5 else ""
        return f"Left out {counted(count, 'unreadable record')}:{shown}{more}"

    def describe(self) -> list[dict[str, Any]]:
        return [
            {
                "name": part.source.name,
                "sha256": part.digest,
                "format": part.source.format,
                **part.source.details,
                "rows": part.size,
                "not_posts": len(part.source.skipped),
                "unreadable": len(part.source.unreadable),
            }
            for part in self.parts
        ]


def _as_record(item: Any, options: ReadOptions) -> dict[str, Any]:
    if isinstance(item, Post):
        known = {
            name: getattr(item, name) for name in ("author", "parent_id", "created_at", "quote_of")
        }
        known["images"] = [image.source for image in item.images]
        return {"id": item.id, "text": item.text, **{k: v for k, v in known.items() if v}}
    if isinstance(item, Mapping):
        return {str(key): value for key, value in item.items()}
    if isinstance(item, str) or item is None or item != item:
        return {options.text_column or "text": item if isinstance(item, str) else ""}
    raise InputError(
        f"A post must be a string or a dict, and one is of type {type(item).__name__}."
    )


def paths_in(data: Any) -> list[Path] | None:
    if isinstance(data, str) and " " in data and not (files.is_data(data) or os.path.isdir(data)):  # noqa: PTH112
        raise InputError("A single string is read as a path. Put one post in a list: [post].")
    if isinstance(data, str | os.PathLike):
        return [Path(data)]
    if not isinstance(data, list | tuple) or not data:
        return None
    if all(isinstance(item, os.PathLike) for item in data):
        return [Path(item) for item in data]
    if all(isinstance(item, str) and files.is_data(item) and " " not in item for item in data):
        raise InputError(
            "Strings in a list are posts, and these look like names of files.\n"
            "To read several files, pass them as pathlib.Path objects."
        )
    return None


def read(
    data: Any,
    options: ReadOptions | None = None,
    progress: Progress = silent,
    needs_text: bool = True,
) -> Corpus:
    """Read a path, a list of Paths, a frame, or an iterable of strings, dicts or Posts."""
    if isinstance(data, Corpus):
        return data
    corpus = Corpus(options := options or ReadOptions())
    if paths := paths_in(data):
        corpus.paths = files.expand(paths, corpus.ignored)
        for path in corpus.paths:
            source = Source("standard input" if path == files.STANDARD_INPUT else str(path))
            corpus.add(source, files.read_file(path, source, options), progress, path.parent)
    elif kind := frames.kind_of(data):
        source = Source("The table", kind, "row")
        corpus.add(source, numbered(frames.tables_of(data)), progress)
    elif isinstance(data, Mapping):
        columns = {str(name): cells.column_of(list(values)) for name, values in data.items()}
        return read(pa.table(columns), options, progress, needs_text)
    elif isinstance(data, Iterable):
        records = ((number, _as_record(item, options)) for number, item in enumerate(data, 1))
        corpus.add(Source("The list", "list", "item"), pieces_of(records), progress)
    else:
        raise InputError(f"Posts cannot be read from {type(data).__name__}. Pass a path or a list.")
    if needs_text:
        corpus.require("text")
    if corpus.paths and not len(corpus):
        advice = corpus.unreadable_note() or "Check that it is the file you meant."
        raise InputError(f"{corpus.name} holds no posts.\n{advice}")
    return corpus
