"""What an export's mapping is made of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from stancekit.io.cells import as_text
from stancekit.io.source import DELETED, Record


@dataclass(frozen=True)
class Skip:
    """A well-formed record that is no post, such as a like."""

    reason: str = "not a post"


Rows = Iterable[Record | Skip]


@dataclass(frozen=True)
class Export:
    """`flat` marks one that also comes as a table, where `matches` sees column names alone."""

    name: str
    matches: Callable[[Record], bool]
    rows: Callable[[Record], Rows]
    flat: bool = False


def having(*keys: str) -> Callable[[Record], bool]:
    wanted = set(keys)
    return lambda record: record.keys() >= wanted


def dig(value: Any, *keys: str) -> Any:
    """The value at the end of a path of keys, or None where the path breaks off."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def row(
    record: Record,
    *,
    id: Any,
    text: str | None,
    author: Any = None,
    parent_id: Any = None,
    created_at: Any = None,
    deleted: bool = False,
    used: tuple[str, ...] = (),
    **more: Any,
) -> Record:
    """A post's row, followed by the record's plain values apart from those that were `used` up."""
    post = {
        "id": as_text(id),
        "text": text,
        "author": as_text(author) or None,
        "parent_id": as_text(parent_id) or None,
        "created_at": created_at,
        **more,
    }
    for key, value in record.items():
        if key not in post and key not in used and not isinstance(value, dict | list):
            post[key] = value
    if deleted:
        post[DELETED] = True
    return post


def unescaped(text: str | None) -> str:
    """X and Reddit escape these three alone. A full decoder would eat the &copy in a link."""
    return (text or "").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part for part in parts if part and part.strip())
