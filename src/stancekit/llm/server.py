"""An LLM behind an OpenAI-compatible server."""

import base64
import math
import os
import random
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from stancekit.core.errors import InputError, StancekitError, optional
from stancekit.core.runtime import Runtime
from stancekit.io.store import fingerprint
from stancekit.llm.budget import Budget
from stancekit.llm.chat import Receiver, Reply, Request, choice_in, without_thoughts, written
from stancekit.llm.parameters import Parameters

KEY_VARIABLE = "STANCEKIT_LLM_KEY"
FIRST_PAUSE = 1.0
_TRIES, _TRIES_WHEN_UNUSABLE, _TRIES_WHEN_LIMITED = 4, 2, 8
_LONGEST_PAUSE = 300.0
_FAILURES_IN_A_ROW = 24
_SPENT = ("insufficient_quota", "billing", "credit")
_STILL_THINKING = "the reply was cut off before its answer"
_PADDING = " ." * 8
_GO_ON = "then run the same command: it goes on where it stopped."


def key_for(url: str) -> tuple[str, str | None]:
    """The variable that holds the key for this server, and its value."""
    parts = urlsplit(url)
    is_openai = parts.scheme == "https" and parts.hostname == "api.openai.com"
    name = "OPENAI_API_KEY" if is_openai and not os.environ.get(KEY_VARIABLE) else KEY_VARIABLE
    return name, os.environ.get(name, "").strip() or None


def _messages(request: Request, has_system_role: bool) -> list[dict[str, Any]]:
    text = request.data if has_system_role else f"{request.instructions}\n\n{request.data}"
    content: Any = text
    if request.images:
        kinds = {b"\x89P": "png", b"GI": "gif", b"RI": "webp"}
        urls = (
            f"data:image/{kinds.get(image[:2], 'jpeg')};base64,{base64.b64encode(image).decode()}"
            for image in request.images
        )
        content = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        content.append({"type": "text", "text": text})
    system = [{"role": "system", "content": request.instructions}] * has_system_role
    return [*system, {"role": "user", "content": content}]


def _probabilities(choice: Any, choices: Sequence[str], said: str) -> list[float] | None:
    """From the first token's rivals, if that token is where the choice was made."""
    shares = [0.0] * len(choices)
    with suppress(AttributeError, IndexError, TypeError, OverflowError):
        for rival in choice.logprobs.content[0].top_logprobs:
            start = rival.token.strip().casefold()
            fits = [
                n for n, name in enumerate(choices) if start and name.casefold().startswith(start)
            ]
            if len(fits) == 1:
                shares[fits[0]] += math.exp(rival.logprob)
    if sum(shares) < 0.5 or not shares[choices.index(said)]:
        return None
    return [share / sum(shares) for share in shares]


def _complaint(error: Any, request: Request) -> str:
    """The words of an error, less any that it may only be repeating from the prompt."""
    echoed = set(re.findall(r"\w+", f"{request.instructions} {request.data}".lower()))
    own = [word for word in re.findall(r"\w+", str(error.body).lower()) if word not in echoed]
    return " ".join([*own, str(error.code), str(error.param)])


def _may_be_cut_by_ollama(completion: Any, tokens_read: int) -> bool:
    """Ollama answers a prompt that is too long from its end, cut to its context or half of it."""
    is_ollama = getattr(completion, "system_fingerprint", None) == "fp_ollama"
    return is_ollama and any(abs(2**power - tokens_read) <= 2 for power in range(11, 21))


def _reply(completion: Any, request: Request) -> Reply:
    try:
        choice = completion.choices[0]
        text, refusal = without_thoughts(choice.message.content or ""), choice.message.refusal
    except AttributeError, IndexError, TypeError:
        return Reply(error="the reply was no chat completion")
    if refusal or choice.finish_reason == "content_filter":
        return Reply(error="the LLM refused")
    if choice.finish_reason == "length":
        is_thinking = not text or text.startswith("<think>")
        return Reply(error=_STILL_THINKING if is_thinking else "the reply was cut off")
    if not text:
        return Reply(error="the reply was empty")
    if not request.choices:
        return written(text)
    if not (said := choice_in(text, request.choices)):
        return Reply(error="the reply was none of the labels")
    return Reply(said, _probabilities(choice, request.choices, said))


class Server:
    sees = False

    chunk_size = 30_000

    def __init__(self, name: str, runtime: Runtime, budget: Budget) -> None:
        self._name, self._runtime, self._budget = name, runtime, budget
        self._url = (runtime.llm_url or "").rstrip("/").removesuffix("/chat/completions")
        try:
            parts = urlsplit(self._url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise InputError(
                "--llm-url is not a web address. Give one such as http://localhost:11434/v1."
            )
        self._host = parts.hostname
        self._variable, self._key = key_for(self._url)
        if self._key and not (self._key.isascii() and self._key.isprintable()):
            raise InputError(
                f"The key in {self._variable} holds characters that no key has. Set it again."
            )
        self._sdk = sdk = optional("openai", "llm", "An LLM server")
        self._client = sdk.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            timeout=runtime.llm_timeout,
            # Retries are counted and paced here.
            max_retries=0,
            # A redirect would send posts to a place that the user did not name.
            http_client=sdk.DefaultHttpxClient(follow_redirects=False),
        )
        if self._host != "api.openai.com":
            # The SDK fills these from OPENAI_ variables, which are meant for OpenAI alone.
            self._client.organization = self._client.project = None
            self._client._custom_headers = {}
        self._parameters = Parameters()
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._next_start, self._failures = 0.0, 0

    def describe(self) -> dict[str, Any]:
        return {"name": self._name, "server": fingerprint(self._url)[:16]}

    def input_tokens(self, request: Request) -> int:
        """The server's tokenizer is unknown. Four bytes a token is near for most."""
        return len(f"{request.instructions}{request.data}".encode()) // 4 + 10

    def _wait_for_turn(self) -> None:
        while not self._stopped.is_set():
            with self._lock:
                if (pause := self._next_start - time.monotonic()) <= 0:
                    rate = self._runtime.llm_rate
                    self._next_start = time.monotonic() + (60 / rate if rate else 0)
                    return
            self._stopped.wait(pause)

    def _stop_if_hopeless(self, error: Any, said: str) -> None:
        """Servers' own messages are never shown, since some repeat the key."""
        status = error.status_code
        if status in (401, 403):
            how = "refused the key in" if self._key else "wants a key in"
            raise StancekitError(f"{self._host} {how} {self._variable}.\nSet a valid one, {_GO_ON}")
        # Messages about the rate often point to the billing page too.
        is_limit = "retry-after" in error.response.headers or ("rate" in said and "limit" in said)
        is_spent = any(word in said for word in _SPENT) and not is_limit
        if status == 402 or (status in (400, 429) and is_spent):
            raise StancekitError(f"{self._host} says that the credit is spent.\nAdd some, {_GO_ON}")
        if status in (404, 405) or 300 <= status < 400:
            raise InputError(
                f'{self._host} has no model "{self._name}" at that address (status {status}).\n'
                "Check --llm, and --llm-url, which usually ends in /v1."
            )

    def _call(
        self, request: Request, again: bool, is_limited: bool = True
    ) -> tuple[Reply, float | None]:
        """One reply, and the pause that the server asks for if it is limiting the rate."""
        self._budget.spend()
        sent = self._parameters.of(request, again)
        has_system_role = self._parameters.has_system_role
        if not is_limited:
            del sent["max_tokens"]
        try:
            completion = self._client.chat.completions.create(
                model=self._name, messages=_messages(request, has_system_role), **sent
            )
        except self._sdk.APITimeoutError:
            return Reply(error="the server timed out"), None
        except self._sdk.APIConnectionError:
            return Reply(error="the server could not be reached"), None
        except self._sdk.APIStatusError as error:
            said, whole = _complaint(error, request), str(error.body).lower()
            if has_system_role and "system role not supported" in whole:
                self._parameters.has_system_role = False
                return self._call(request, again)
            # A prompt that is too long is one post's fault, and its refusal often names max_tokens.
            if "context" in said or "context length" in whole:
                # vLLM counts the room to think against the context, whether it is used or not.
                if self._parameters.thinks and "max_tokens" in sent and error.status_code == 400:
                    return self._call(request, again, is_limited=False)
            # OpenAI answers 403 where a model gives no logprobs.
            elif error.status_code in (400, 403, 422) and self._parameters.give_up(sent, said):
                return self._call(request, again)
            self._stop_if_hopeless(error, said)
            if error.status_code in (400, 413, 422):
                return Reply(error=f"the prompt was rejected ({error.status_code})"), None
            pause = None
            if error.status_code == 429:
                pause = 0.0
                with suppress(ValueError):
                    pause = float(error.response.headers.get("retry-after", ""))
            return Reply(error=f"the server answered {error.status_code}"), pause
        except self._sdk.OpenAIError, ValueError:
            return Reply(error="the reply was no chat completion"), None
        usage = getattr(completion, "usage", None)
        read = getattr(usage, "prompt_tokens", None) or self.input_tokens(request)
        self._budget.add_tokens(read, getattr(usage, "completion_tokens", None) or 0)
        if _may_be_cut_by_ollama(completion, read):
            if request.data.endswith(_PADDING):
                return Reply(error="Ollama cut the prompt; raise OLLAMA_CONTEXT_LENGTH"), None
            # A prompt that has this length by chance counts more tokens once it is padded.
            if (padded := self._call(replace(request, data=request.data + _PADDING), again))[
                0
            ].error:
                return padded
        reply = _reply(completion, request)
        self._parameters.thinks |= reply.error == _STILL_THINKING
        return reply, None

    def _answer(self, request: Request) -> Reply | None:
        unusable = 0
        for tries in range(1, _TRIES_WHEN_LIMITED + 1):
            self._wait_for_turn()
            if self._stopped.is_set():
                return None
            reply, asked = self._call(request, again=bool(unusable))
            if not reply.error:
                break
            unusable += not reply.is_servers_fault
            if unusable == _TRIES_WHEN_UNUSABLE or (asked is None and tries >= _TRIES):
                break
            pause = FIRST_PAUSE * 2 ** (tries - 1) * random.uniform(1, 1.3)
            if asked is None:
                self._stopped.wait(pause if reply.is_servers_fault else 0)
            elif asked > _LONGEST_PAUSE:
                raise StancekitError(
                    f"{self._host} asks for a pause of {asked / 60:.0f} minutes.\nWait, {_GO_ON}"
                )
            else:
                with self._lock:  # The limit is the account's, so every thread waits.
                    self._next_start = max(self._next_start, time.monotonic() + max(asked, pause))
        return reply

    def _work(self, place: int, request: Request, receive: Receiver) -> None:
        try:
            if not (reply := self._answer(request)):
                return
            receive(place, reply)
            self._failures = self._failures + 1 if reply.is_servers_fault else 0
            if (
                self._failures >= _FAILURES_IN_A_ROW
                or reply.error == "the server could not be reached"
            ):
                raise StancekitError(
                    f"Calls to {self._host} keep failing: {reply.error}.\n"
                    f"Check the server and its model, {_GO_ON}"
                )
        except BaseException:
            self._stopped.set()
            raise

    def complete(self, requests: Sequence[Request], receive: Receiver) -> None:
        self._stopped.clear()
        self._failures = min(self._failures, _FAILURES_IN_A_ROW - 1)
        # Leaving the pool waits for the calls under way, so that what was paid for is cached.
        with ThreadPoolExecutor(self._runtime.llm_concurrency) as pool:
            try:
                jobs = [pool.submit(self._work, n, r, receive) for n, r in enumerate(requests)]
                for job in as_completed(jobs):
                    job.result()
            finally:
                self._stopped.set()
