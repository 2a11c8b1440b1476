"""Reddit dumps and API listings."""

from typing import Any

from numpy import base_repr

from stancekit.io.cells import as_text
from stancekit.io.dates import iso_or_unchanged
from stancekit.io.exports.export import Export, Rows, Skip, having, paragraphs, row, unescaped
from stancekit.io.source import Record

_GONE = {"[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]"}
_FOURCAT_KEYS = "id", "thread_id", "parent", "subreddit", "subject", "body", "timestamp"


def _full_id(value: Any, kind: str) -> str | None:
    """A comment and a submission can share a bare id, so each carries its kind."""
    name = as_text(value)
    return name if not name or name.startswith(("t1_", "t3_")) else f"{kind}_{name}"


def _kept(value: Any) -> str:
    text = as_text(value) or ""
    return "" if text.strip() in _GONE else unescaped(text)


def _item(record: Record) -> Rows:
    is_comment = "title" not in record or ("body" in record and bool(record.get("parent_id")))
    parts = [record["body"]] if is_comment else [record["title"], record.get("selftext")]
    text = _kept(parts[0]) if is_comment else paragraphs(*map(_kept, parts))
    parent, link = as_text(record.get("parent_id")), as_text(record.get("link_id"))
    # Pushshift gave some parents in base 10. In base 36, no id is this long.
    if parent and parent.isdecimal() and len(parent) >= 9:
        parent = base_repr(int(parent), 36).lower()
    if is_comment and link and (not parent or link.endswith(f"_{parent}") or link == parent):
        parent = _full_id(link, "t3")
    lines = text.split("\n")
    own = [line for line in lines if not line.lstrip().startswith(">") or line.startswith(">!")]
    yield row(
        record,
        id=_full_id(record["id"], "t1" if is_comment else "t3"),
        text=text,
        author=_kept(record.get("author")),
        parent_id=_full_id(parent, "t1") if is_comment else None,
        created_at=iso_or_unchanged(record.get("created_utc")),
        own_text="\n".join(own).strip() if len(own) < len(lines) else None,
        id_input=as_text(record["id"]),
        deleted=not text and any(parts),
        used=("body", "selftext", "body_html", "selftext_html"),
    )


def _from_fourcat(record: Record) -> Rows:
    """4CAT renames Reddit's fields."""
    own = {"parent_id": record["parent"], "link_id": record["thread_id"]}
    if record["id"] == record["thread_id"]:
        own = {"title": record["subject"], "selftext": record["body"]}
    return _item(
        record | own | {"created_utc": record.get("unix_timestamp") or record["timestamp"]}
    )


def _is_item(record: Record) -> bool:
    is_comment = "body" in record and ("link_id" in record or "subreddit" in record)
    return "id" in record and (is_comment or having("title", "selftext")(record))


def _thing(thing: Record) -> Rows:
    """The API wraps each listing, comment and submission with its kind."""
    if thing["kind"] == "Listing":
        for child in thing["data"]["children"]:
            yield from _thing(child)
    elif thing["kind"] in ("t1", "t3"):
        yield from _item(thing["data"])
        if replies := thing["data"].get("replies"):
            yield from _thing(replies)
    else:
        yield Skip()


EXPORTS = (
    Export("4CAT", having(*_FOURCAT_KEYS), _from_fourcat, flat=True),
    Export("Reddit", _is_item, _item, flat=True),
    Export("Reddit", lambda record: record.get("kind") in ("Listing", "t1", "t3"), _thing),
)
