"""What is asked of an LLM, and what comes back."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

_REFUSAL = re.compile(
    r"(I['’]m |I am )?sorry\b|I apologi[sz]e|As an AI\b|I (can['’]?t|cannot|won['’]t|am unable)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Request:
    """`instructions` are shared by many requests, and `data` holds what users wrote.

    With `choices`, the reply is one of them. Otherwise it is text of at most `max_tokens`.
    """

    instructions: str
    data: str
    choices: tuple[str, ...] = ()
    max_tokens: int = 16
    #: The bytes of image files.
    images: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Reply:
    """With an `error`, nothing else counts. `probabilities` follow the request's choices."""

    text: str = ""
    probabilities: Sequence[float] | None = None
    error: str | None = None

    @property
    def is_servers_fault(self) -> bool:
        """Rather than something in the prompt or the model, which asking again would not change."""
        return (self.error or "").startswith("the server")


#: Takes each reply as soon as it exists, with its request's place. It may run on any thread.
Receiver = Callable[[int, Reply], None]


class Backend(Protocol):
    #: Characters of posts that it gets through in some seconds.
    chunk_size: int
    #: Whether it is known to take images.
    sees: bool

    def describe(self) -> dict[str, Any]:
        """What decides its replies. It is saved, so it holds no key and no address."""

    def input_tokens(self, request: Request) -> int: ...

    def complete(self, requests: Sequence[Request], receive: Receiver) -> None: ...


def quoted(text: str) -> str:
    """Users' text as data: on one line and between quotes, neither of which it can end."""
    return '"' + " ".join(re.sub('["“”„＂]', "'", text).split()) + '"'


def without_thoughts(text: str) -> str:
    return text.rpartition("</think>")[2].strip()


def written(text: str) -> Reply:
    """A reply of free text, which a refusal in plain words must not pass for."""
    if _REFUSAL.match(text):
        return Reply(error="the LLM refused")
    # Half of an emoji cannot be stored.
    return (
        Reply(text.encode(errors="replace").decode())
        if text
        else Reply(error="the reply was empty")
    )


def choice_in(text: str, choices: Sequence[str]) -> str | None:
    """The choice that the first line is. One that it merely holds may be negated or quoted."""
    first = without_thoughts(text).strip("`\n").removeprefix("json").strip()
    first = first if first.startswith("{") else first.partition("\n")[0]

    def plain(words: str) -> str:
        return " ".join(re.findall(r"\w+", words.casefold().replace("favour", "favor")))

    said = re.sub(r"^(answer|stance|label) ", "", plain(first))
    found = [choice for choice in choices if said in (plain(choice), f"in {plain(choice)}")]
    return found[0] if len(found) == 1 else None
