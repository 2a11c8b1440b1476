"""Progress and messages on standard error, and predictions on a terminal."""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from stancekit.core.progress import Progress

if TYPE_CHECKING:
    import pyarrow as pa

_LOG_SECONDS, _TERMINAL_SECONDS = 10.0, 0.2


def say(message: object) -> None:
    from stancekit.text.tables import printable

    print(printable(str(message)), file=sys.stderr)


def show(result: object) -> None:
    from stancekit.text.tables import printable

    print(printable(str(result)))


def print_result(result: Any, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        show(result)


def show_in_colour(result: object) -> None:
    """In a pipe, or under NO_COLOR, it is plain text."""
    from rich.console import Console

    Console(soft_wrap=True).print(result)


class _ProgressLine:
    """One line that is redrawn on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._pause = _TERMINAL_SECONDS if self._live else _LOG_SECONDS
        self._due = time.monotonic() + self._pause
        self._stage, self._width = "", 0
        self._marks: list[tuple[float, int]] = []

    def _time_left(self, now: float, done: int, total: int) -> str:
        # The last minute alone counts, since a resumed run races through what it has done.
        recent = [mark for mark in self._marks if now - mark[0] < 60 and mark[1] < done]
        self._marks = [*(recent or self._marks[-1:]), (now, done)]
        then, before = self._marks[0]
        if done <= before:
            return ""
        return f", {timedelta(seconds=round((total - done) * (now - then) / (done - before)))} left"

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        racing = len(self._marks) == 1 and now - self._marks[0][0] < 0.1
        if stage != self._stage or racing or done < self._marks[-1][1]:
            self._stage, self._marks = stage, [(now, done)]
        if now < self._due:
            return
        self._due = now + self._pause
        line = f"{stage}: {done:,}"
        if total:
            line += f" of {total:,} ({done / total:.0%}){self._time_left(now, done, total)}"
        if self._live:
            line, self._width = f"\r{line.ljust(self._width)}", len(line)
        print(line, end="" if self._live else "\n", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
            self._width = 0


@contextmanager
def showing_progress() -> Iterator[Progress]:
    line = _ProgressLine()
    try:
        yield line
    finally:
        line.clear()


def print_predictions(schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """The columns that fit a terminal, printed as each chunk is done."""
    import shutil

    from stancekit.text.tables import fitted

    names = schema.names
    shares = names[names.index("predicted_stance") + 1 : names.index("status")]
    widths = [8, 16, 9, 4, max(20, shutil.get_terminal_size().columns - 46)]

    def line(*cells: str) -> None:
        print("\r" + "  ".join(map(fitted, cells, widths, strict=True)))

    line("id", "target", "stance", "p", "text")
    for row in (row for table in tables for row in table.to_pylist()):
        best = max(row[name] or 0 for name in shares)
        stance = row["predicted_stance"] or f"({row['status'].partition(':')[0]})"
        line(row["id"], row["target"] or "", stance, f"{best:.2f}" if best else "", row["text"])
