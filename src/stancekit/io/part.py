"""One input after it has been parsed: its blocks of rows, and what its columns mean."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from itertools import repeat
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stancekit.core.answers import Array
from stancekit.core.labels import map_labels
from stancekit.core.post import Post
from stancekit.io import cells, dates, limits, spool
from stancekit.io.columns import Columns, free_name, plain, roles_among
from stancekit.io.images import named_in
from stancekit.io.options import ReadOptions
from stancekit.io.source import Piece, Source

_NUMBER, _DELETED = "\0number", "\0deleted"


class Part:
    def __init__(
        self, source: Source, options: ReadOptions, store: spool.Spool, start: int, folder: Path
    ) -> None:
        self.source, self.options, self.start = source, options, start
        #: Where the paths of its images start from.
        self.folder = folder
        self.types: dict[str, pa.DataType] = {}
        self.size = 0
        self._store = store
        self._stored: list[int] = []

    def add(self, piece: Piece) -> None:
        names: dict[str, None] = {}
        for name in piece.table.column_names:
            names[free_name(name, names.keys(), "_")] = None
        table = piece.table.rename_columns(list(names)).replace_schema_metadata()
        for column in table.schema:
            known = self.types.get(column.name, pa.null())
            self.types[column.name] = cells.common_type(known, column.type)
        limits.check_columns(self.source.name, len(self.types))
        if not len(piece.numbers):
            return
        deleted = np.zeros(len(piece.numbers), bool)
        deleted[list(piece.deleted)] = True
        columns = [*table.columns, pa.array(piece.numbers, pa.int64()), pa.array(deleted)]
        data = spool.to_bytes(pa.table(columns, names=[*names, _NUMBER, _DELETED]))
        self._stored.append(self._store.add(data))
        self.size += len(deleted)

    def blocks(self) -> Iterator[Block]:
        start = self.start
        for number in self._stored:
            yield (block := Block(self, self._store.get(number), start))
            start += len(block)

    @cached_property
    def digest(self) -> str:
        if self.source.digest:
            return self.source.digest
        digest = hashlib.sha256()
        for block in self.blocks():
            digest.update(spool.to_bytes(block.table))
        return digest.hexdigest()

    @cached_property
    def columns(self) -> Columns:
        first = next(self.blocks(), None)
        named = [n for n in self.types if "text" in roles_among([n], ReadOptions())]
        no_text = {name for name in named if first and first.holds_no_text(name)}
        return Columns(self.source.name, list(self.types), self.options, no_text)

    def _cells(self, role: str, pattern: str = "") -> Iterable[str]:
        for block in self.blocks():
            values = pc.unique(block.role(role))
            yield from values.filter(pc.match_substring_regex(values, pattern)).to_pylist()

    def _where(self, role: str) -> str:
        return f'The column "{self.columns.find(role)}" of {self.source.name}'

    @cached_property
    def label_of(self) -> dict[str, str | None]:
        return map_labels(set(self._cells("label")), self.options.label_map, self._where("label"))

    @cached_property
    def day_first(self) -> bool:
        if self.options.date_order:
            return self.options.date_order == "day-first"
        return dates.is_day_first(self._cells("date", r"^\s*\d\d?[/-]"), self._where("date"))


@dataclass
class Block:
    """Consecutive rows of one Part. `start` is the first row's number in the whole corpus."""

    part: Part
    table: pa.Table
    start: int
    _converted: dict[tuple[str | None, pa.DataType], pa.ChunkedArray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.table)

    def column(self, name: str | None, kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
        if name not in self.table.column_names:
            return pa.nulls(len(self), kind)
        # A block serves many chunks, and converting to JSON is slow.
        if (name, kind) not in self._converted:
            self._converted[name, kind] = cells.converted(self.table[name], kind)
        return self._converted[name, kind]

    def text(self, name: str | None) -> pa.Array:
        if name not in self.table.column_names:
            return pa.nulls(len(self), pa.string())
        return pa.chunked_array(cells.text_column(self.table[name])).combine_chunks()

    def holds_no_text(self, name: str) -> bool:
        """Whether a column has only nested values, or only counts, as "comments" may."""
        values = self.text(name).drop_null()
        kind = self.part.types[name]
        if kind == cells.JSON or pa.types.is_nested(kind):
            nested = pc.match_substring_regex(values, r"^[\[{]")
            return bool(len(values)) and not nested.false_count
        counts = pc.match_substring_regex(values, r"^[\d.,\s]*$")
        return (
            plain(name) != "text"
            and not counts.false_count
            and bool(cells.is_blank(values).false_count)
        )

    def role(self, role: str) -> pa.Array:
        return self.text(self.part.columns.find(role))

    def trimmed(self, role: str) -> pa.Array:
        """A role's values without outer spaces, and null where that leaves nothing."""
        values = pc.utf8_trim_whitespace(self.role(role))
        return pc.if_else(pc.equal(values, ""), None, values)

    @cached_property
    def ids(self) -> pa.Array:
        if self.part.columns.find("id"):
            return self.role("id").fill_null("")
        first = self.start - self.part.start + 1
        return pa.array(np.arange(first, first + len(self))).cast(pa.string())

    @cached_property
    def texts(self) -> pa.Array:
        texts, columns = self.role("text"), self.part.columns
        # Some exports give full_text only where the text was cut.
        if plain(columns.find("text") or "") == "fulltext" and not self.part.options.text_column:
            texts = pc.if_else(cells.is_blank(texts), self.text(columns.named("text")), texts)
        return texts.fill_null("")

    @cached_property
    def empty(self) -> Array:
        blank: Array = cells.is_blank(self.texts).to_numpy(zero_copy_only=False)
        return blank

    @property
    def deleted(self) -> Array:
        deleted: Array = self.table[_DELETED].to_numpy()
        return deleted

    @property
    def numbers(self) -> Array:
        numbers: Array = self.table[_NUMBER].to_numpy()
        return numbers

    def labels(self) -> list[str | None]:
        label_of = self.part.label_of
        return [label_of.get(cell) for cell in cells.values_of(self.role("label"))]

    def seconds(self) -> Array:
        return dates.seconds_of(self.role("date"), self.part.day_first)

    def times(self) -> list[datetime | None]:
        return [
            None if seconds != seconds else dates.EPOCH + timedelta(seconds=seconds)
            for seconds in self.seconds().tolist()
        ]

    def posts(self, times: bool = False, fields: bool = False) -> list[Post]:
        """Times and the user's fields are slow to make, so they come only when asked for."""
        nothing = [None] * len(self)

        def known(role: str) -> list[str | None] | list[None]:
            return cells.values_of(self.trimmed(role)) if self.part.columns.find(role) else nothing

        own = self.table.drop_columns([_NUMBER, _DELETED])
        return list(
            map(
                Post,
                cells.values_of(self.ids),
                cells.values_of(self.texts),
                range(self.start, self.start + len(self)),
                known("author"),
                known("parent"),
                self.times() if times else nothing,
                known("quote"),
                known("repost"),
                cells.records_of(own) if fields else nothing,
                map(named_in, known("images")) if self.part.columns.find("images") else repeat(()),
                strict=False,
            )
        )
