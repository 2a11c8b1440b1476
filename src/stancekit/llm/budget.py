"""Count calls, and stop at the user's cap."""

import threading

from stancekit.core.errors import StancekitError, counted
from stancekit.core.runtime import Runtime


class Budget:
    def __init__(self, runtime: Runtime) -> None:
        self._usage, self._most = runtime.usage, runtime.max_calls
        self._lock = threading.Lock()

    def spend(self, wanted: int = 1) -> int:
        """Take as many of the wanted calls as the cap leaves, and raise if it leaves none."""
        with self._lock:
            granted = wanted if self._most is None else min(wanted, self._most - self._usage.calls)
            if granted <= 0:
                raise StancekitError(
                    f"--max-calls stopped the run after {counted(self._usage.calls, 'LLM call')}.\n"
                    "Run the command again to go on. No call is made twice."
                )
            self._usage.calls += granted
            return granted

    def add_tokens(self, read: int, written: int) -> None:
        with self._lock:
            self._usage.input_tokens += read
            self._usage.output_tokens += written
