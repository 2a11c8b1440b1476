"""Posts, targets, and the examples that pair them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class Image:
    """`source` is the path or URL as the input has it. The rest is filled in once it is opened."""

    source: str
    path: Path | None = None
    digest: str = ""
    caption: str = ""


@dataclass(slots=True)
class Post:
    """`row` counts from 0 over the whole input. It is the key, since ids repeat in real files."""

    id: str
    text: str
    row: int = 0
    author: str | None = None
    parent_id: str | None = None
    created_at: datetime | None = None
    quote_of: str | None = None
    repost_of: str | None = None
    fields: Mapping[str, Any] | None = None
    images: tuple[Image, ...] = ()


@dataclass(frozen=True, slots=True)
class Target:
    """A noun phrase, a claim or a yes-or-no question."""

    name: str
    description: str = ""
    aliases: tuple[str, ...] = ()


@dataclass(slots=True)
class Example:
    """`thread` holds the post's ancestors, nearest first."""

    post: Post
    target: Target | None = None
    label: str | None = None
    thread: tuple[Post, ...] = ()
    quoted: Post | None = None
    #: What the author wrote on earlier days, oldest first.
    history: tuple[Post, ...] = ()
    #: Where the text was altered, the post's own, which still decides its language.
    original: str | None = None

    @property
    def target_name(self) -> str:
        return self.target.name if self.target else ""
