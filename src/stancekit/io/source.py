"""What is known about one input, and the pieces in which its rows arrive."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from stancekit.io import cells

PIECE_ROWS = 8_192
PIECE_CHARACTERS = 8_000_000
EXAMPLES_KEPT = 1_000

#: A key that an export's mapping sets on a row whose post was deleted.
DELETED = "\0deleted"

Record = dict[str, Any]


@dataclass(frozen=True)
class Problem:
    source: str
    where: str
    reason: str

    def __str__(self) -> str:
        return f"{self.source} {self.where}: {self.reason}"


@dataclass
class Problems:
    """Counts them all, and keeps the first of each reason so that memory stays flat."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: list[Problem] = field(default_factory=list)

    def add(self, problem: Problem) -> None:
        self.counts[problem.reason] += 1
        if self.counts[problem.reason] <= EXAMPLES_KEPT:
            self.examples.append(problem)

    def __len__(self) -> int:
        return self.counts.total()


@dataclass
class Source:
    """A reader fills this in as it goes. `unit` is what the numbers of a Piece count."""

    name: str
    format: str = ""
    unit: str = "line"
    digest: str = ""
    is_one_object: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    skipped: Problems = field(default_factory=Problems)
    unreadable: Problems = field(default_factory=Problems)

    def skip(self, number: int, reason: str) -> None:
        self.skipped.add(Problem(self.name, f"{self.unit} {number}", reason))

    def reject(self, number: int, reason: str, last: int | None = None) -> None:
        where = f"{self.unit}s {number} to {last}" if last and last > number else None
        self.unreadable.add(Problem(self.name, where or f"{self.unit} {number}", reason))


@dataclass
class Piece:
    """Rows, with the place in the source where each begins."""

    table: pa.Table
    numbers: Sequence[int]
    deleted: Sequence[int] = ()


def pieces_of(records: Iterable[tuple[int, Record]]) -> Iterator[Piece]:
    numbers: list[int] = []
    rows: list[Record] = []
    size = 0

    def piece() -> Piece:
        deleted = [position for position, row in enumerate(rows) if row.pop(DELETED, False)]
        return Piece(cells.table_of(rows), numbers, deleted)

    for number, record in records:
        numbers.append(number)
        rows.append(record)
        size += sum([len(value) if type(value) is str else 50 for value in record.values()])
        if len(rows) == PIECE_ROWS or size > PIECE_CHARACTERS:
            yield piece()
            numbers, rows, size = [], [], 0
    if rows:
        yield piece()


def numbered(tables: Iterable[pa.Table]) -> Iterator[Piece]:
    start = 1
    for table in tables:
        yield Piece(table, range(start, start + len(table)))
        start += len(table)
