"""The one way to ask an LLM: through a lasting cache, so that no call is paid for twice."""

import copy
import hashlib
import json
import threading
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, cast

from stancekit.core.errors import StancekitError
from stancekit.core.runtime import Runtime
from stancekit.io import store
from stancekit.llm.budget import Budget
from stancekit.llm.chat import Backend, Reply, Request

if TYPE_CHECKING:
    from stancekit.llm.local import Local

CACHE = "llm-cache.sqlite"
_UNUSABLE_AT_FIRST = 50


def _backend(runtime: Runtime, name: str) -> Backend:
    if runtime.llm_url:
        from stancekit.llm.server import Server

        return Server(name, runtime, Budget(runtime))
    from stancekit.llm.local import Local

    return Local(name, runtime, Budget(runtime))


class Llm:
    def __init__(self, runtime: Runtime, needed_by: str) -> None:
        self.name = runtime.require_llm(needed_by)
        self._runtime, self._backend = runtime, _backend(runtime, self.name)
        self.chunk_size, self.is_dry = self._backend.chunk_size, runtime.dry_run
        self.sees = self._backend.sees
        self._cache, self._lock = store.Shelf(store.home() / CACHE), threading.Lock()
        self._foreseen: set[str] = set()
        self._unusable = 0

    def describe(self) -> dict[str, Any]:
        return self._backend.describe()

    def local(self) -> Local:
        """The model in this process, unpacked and so able to learn."""
        return cast("Local", self._backend).variant(None)

    def tuned(self, weights: bytes) -> Llm:
        """This in-process LLM with adapters. The two share their encoded images."""
        llm = copy.copy(self)
        llm._backend = cast("Local", self._backend).variant(weights)
        return llm

    def _key(self, request: Request) -> str:
        images = [hashlib.sha256(image).hexdigest() for image in request.images]
        return store.fingerprint([self.describe(), vars(request) | {"images": images}])

    def _foresee(self, requests: dict[str, Request]) -> None:
        usage = self._runtime.usage
        for key in requests.keys() - self._foreseen:
            usage.calls += 1
            usage.input_tokens += self._backend.input_tokens(requests[key])
            usage.output_tokens += 1 if requests[key].choices else requests[key].max_tokens
        self._foreseen |= requests.keys()

    def _recall(self, key: str) -> Reply | None:
        """A failure is tried again, except under a cap, which it would use up on every run."""
        reply = Reply(**json.loads(data)) if (data := self._cache.get(key)) else None
        return None if reply and reply.error and self._runtime.max_calls is None else reply

    def _keep(self, key: str, reply: Reply) -> None:
        if reply.is_servers_fault:
            return
        worked = f"worked/{store.fingerprint(self.describe())}"
        self._cache.put(
            {key: json.dumps(asdict(reply)).encode()} | ({} if reply.error else {worked: b"1"})
        )
        self._unusable += bool(reply.error)
        if self._unusable >= _UNUSABLE_AT_FIRST and not self._cache.get(worked):
            raise StancekitError(
                f"{self.name} has given no usable reply in {self._unusable} tries: {reply.error}.\n"
                "Use a model that follows instructions."
            )

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        keys = list(map(self._key, requests))
        replies = {key: reply for key in set(keys) if (reply := self._recall(key))}
        self._runtime.usage.cached += len(replies)
        unknown = {key: r for key, r in zip(keys, requests, strict=True) if key not in replies}
        places = list(unknown)

        def receive(place: int, reply: Reply) -> None:
            with self._lock:
                replies[places[place]] = reply
                self._keep(places[place], reply)

        if self._runtime.dry_run:
            self._foresee(unknown)
        elif unknown:
            self._backend.complete(list(unknown.values()), receive)
        return [replies.get(key, Reply(error="not asked in a dry run")) for key in keys]
