"""Bluesky: threads, feeds, search results and Jetstream events."""

from typing import Any

from stancekit.io.exports.export import Export, Rows, Skip, dig, having, row
from stancekit.io.source import Record

_POST = "app.bsky.feed.post"


def _post(uri: str, author: Any, record: Record, beside: Record) -> Record:
    embedded = dig(record, "embed", "record")
    # A quote with media is one level deeper, and feeds and lists are embedded the same way.
    quoted = dig(embedded, "uri") or dig(embedded, "record", "uri") or ""
    return row(
        beside,
        id=uri,
        text=record.get("text", ""),
        author=author,
        parent_id=dig(record, "reply", "parent", "uri"),
        created_at=record.get("createdAt"),
        quote_of=quoted if f"/{_POST}/" in quoted else None,
        used=("uri", "did", "kind"),
    )


def _view(view: Record) -> Record:
    author = dig(view, "author", "handle") or dig(view, "author", "did")
    return _post(view["uri"], author, view["record"], view)


def _node(node: Record) -> Record:
    return _view(node["post"]) if "post" in node else row({}, id=node["uri"], text="", deleted=True)


def _thread(document: Record) -> Rows:
    top = node = document["thread"]
    parents = []
    while node := node.get("parent"):
        parents.append(node)
    yield from map(_node, reversed(parents))
    waiting = [top]
    while waiting:
        yield _node(node := waiting.pop())
        waiting += reversed(node.get("replies") or ())


def _feed_item(item: Record) -> Rows:
    post = _view(item["post"])
    if by := dig(item, "reason", "by"):
        post |= {
            "id": item["reason"].get("uri") or post["id"],
            "author": by.get("handle"),
            "parent_id": None,
            "created_at": item["reason"].get("indexedAt"),
            "repost_of": post["id"],
        }
    yield post


def _event(event: Record) -> Rows:
    commit = event.get("commit") or {}
    if commit.get("collection") != _POST or commit.get("operation") == "delete":
        yield Skip()
        return
    uri = f"at://{event['did']}/{_POST}/{commit['rkey']}"
    yield _post(uri, event["did"], commit["record"], event)


def _is_view(record: Any) -> bool:
    return isinstance(dig(record, "record"), dict) and str(dig(record, "uri")).startswith("at://")


EXPORTS = (
    Export("Bluesky", lambda r: str(dig(r, "thread", "$type")).startswith("app.bsky."), _thread),
    Export("Bluesky", lambda r: _is_view(dig(r, "thread", "post")), _thread),
    Export("Bluesky", _is_view, lambda view: [_view(view)]),
    Export("Bluesky", lambda record: _is_view(record.get("post")), _feed_item),
    Export("Bluesky Jetstream", having("did", "time_us", "kind"), _event),
)
