"""Let requests that wait at the same time share the model's batches."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from stancekit.core.answers import Answers
from stancekit.core.errors import StancekitError
from stancekit.core.model import Model
from stancekit.core.post import Example
from stancekit.jobs.answering import answer_all

MOST_WAITING_ROWS = 4_096
_ROWS_IN_A_BATCH = 512
#: Clients that were answered together come back together, within about this time.
_SECONDS_TO_GATHER = 0.002


class Batcher:
    """The model runs on one thread of its own, and all else here on the event loop."""

    def __init__(self, model: Model) -> None:
        self._model, self._thread = model, ThreadPoolExecutor(1)
        self._waiting: list[tuple[Sequence[Example], asyncio.Future[Answers]]] = []
        self._working: asyncio.Task[None] | None = None
        self.rows = 0

    @contextmanager
    def _room_for(self, rows: int) -> Iterator[None]:
        if self.rows + rows > MOST_WAITING_ROWS:
            raise StancekitError(f"{self.rows:,} rows are waiting already. Try again shortly.")
        self.rows += rows
        try:
            yield
        finally:
            self.rows -= rows

    async def alone[Result](self, rows: int, work: Callable[[], Result]) -> Result:
        with self._room_for(rows):
            return await asyncio.wrap_future(self._thread.submit(work))

    async def answer(self, examples: Sequence[Example]) -> Answers:
        with self._room_for(len(examples)):
            self._waiting.append((examples, future := asyncio.get_running_loop().create_future()))
            if not self._working or self._working.done():
                self._working = asyncio.create_task(self._work())
            answers: Answers = await future
            return answers

    async def _work(self) -> None:
        while self._waiting:
            seen = 0
            while seen < len(self._waiting) and self.rows < _ROWS_IN_A_BATCH:
                seen = len(self._waiting)
                await asyncio.sleep(_SECONDS_TO_GATHER)
            taken, rows = [], 0
            while self._waiting and rows < _ROWS_IN_A_BATCH:
                taken.append(self._waiting.pop(0))
                rows += len(taken[-1][0])
            await self._settle(taken)

    async def _settle(self, taken: list[tuple[Sequence[Example], asyncio.Future[Answers]]]) -> None:
        every = [example for examples, _ in taken for example in examples]
        try:
            answers = await asyncio.wrap_future(self._thread.submit(answer_all, self._model, every))
        except Exception as error:
            # One request's fault must not become the others'.
            for own in taken if len(taken) > 1 else ():
                await self._settle([own])
            if len(taken) == 1 and not taken[0][1].done():
                taken[0][1].set_exception(error)
            return
        start = 0
        for examples, future in taken:
            if not future.done():
                future.set_result(answers.take(range(start, start + len(examples))))
            start += len(examples)
