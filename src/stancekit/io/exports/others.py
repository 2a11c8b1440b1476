"""YouTube, Telegram Desktop, 4CAT and ConvoKit."""

from typing import Any

from stancekit.io.cells import as_text
from stancekit.io.dates import iso_or_unchanged
from stancekit.io.exports.export import Export, Rows, Skip, dig, having, row
from stancekit.io.exports.x import without_prefix
from stancekit.io.source import Record
from stancekit.text.markup import text_of_html


def _youtube(resource: Record) -> Rows:
    if "items" in resource:
        for item in resource["items"]:
            yield from _youtube(item)
    elif top := dig(resource, "snippet", "topLevelComment"):
        for comment in [top, *(dig(resource, "replies", "comments") or ())]:
            yield from _youtube(comment)
    else:
        snippet = resource["snippet"]
        # The API may withhold the original from anyone but its author.
        text = snippet.get("textOriginal")
        yield row(
            snippet,
            id=resource["id"],
            text=text_of_html(snippet["textDisplay"]) if text is None else text,
            author=snippet.get("authorDisplayName"),
            parent_id=snippet.get("parentId"),
            created_at=snippet.get("publishedAt"),
            used=("textOriginal", "textDisplay", "authorDisplayName", "parentId", "publishedAt"),
        )


def _telegram_text(text: Any) -> str:
    parts = text if isinstance(text, list) else [text or ""]
    return "".join(part if isinstance(part, str) else part["text"] for part in parts)


def _telegram_chat(chat: Record) -> Rows:
    for message in chat["messages"]:
        if message.get("type") != "message":
            yield Skip()
            continue
        if "rich_message" in message and not message.get("text"):
            yield Skip("a rich message, whose blocks are not read")
            continue
        # Ids count from 1 in each chat, so a reply to another chat must not link within this one.
        elsewhere = "reply_to_peer_id" in message
        yield row(
            message,
            id=message["id"],
            text=_telegram_text(message.get("text")),
            # Two people can show the same name.
            author=message.get("from_id") or message.get("from"),
            parent_id=None if elsewhere else message.get("reply_to_message_id"),
            # "date" is the exporter's local time.
            created_at=iso_or_unchanged(message.get("date_unixtime") or message.get("date")),
            # The export does not say which message a forward repeats.
            repost_of="unknown" if "forwarded_from" in message else None,
            author_name=message.get("from"),
            chat_id=as_text(chat.get("id")),
            chat_name=chat.get("name"),
            used=("from", "from_id", "type", "reply_to_message_id"),
        )


def _telegram_account(account: Record) -> Rows:
    for key in ("chats", "left_chats"):
        for chat in dig(account, key, "list") or ():
            yield from _telegram_chat(chat)


def _fourcat(record: Record) -> Rows:
    text = as_text(record["body"]) or ""
    parent = record.get("parent") or record.get("parent_id") or record.get("reply_to")
    yield row(
        record,
        id=record["id"],
        text=without_prefix(text) if record.get("is_retweet") == "yes" else text,
        author=record.get("author"),
        parent_id=parent,
        created_at=iso_or_unchanged(record.get("unix_timestamp")) or record["timestamp"],
        quote_of=record.get("quote_tweet_id"),
        used=("body",),
    )


def _convokit(utterance: Record) -> Rows:
    yield row(
        (utterance.get("meta") or {}) | utterance,
        id=utterance["id"],
        text=utterance["text"],
        author=utterance.get("speaker") or utterance.get("user"),
        parent_id=utterance.get("reply-to", utterance.get("reply_to")),
        created_at=iso_or_unchanged(utterance.get("timestamp")),
        used=("speaker", "user", "reply-to", "reply_to", "timestamp"),
    )


def _is_utterance(record: Record) -> bool:
    replies = "reply-to" in record or "reply_to" in record
    return replies and having("id", "text", "meta", "timestamp")(record)


def _is_telegram_chat(record: Record) -> bool:
    messages = record.get("messages")
    return isinstance(messages, list) and having("type", "id")(record)


EXPORTS = (
    Export("YouTube", lambda r: str(r.get("kind")).startswith("youtube#comment"), _youtube),
    Export("Telegram", _is_telegram_chat, _telegram_chat),
    Export("Telegram", lambda r: isinstance(dig(r, "chats", "list"), list), _telegram_account),
    Export("4CAT", having("id", "thread_id", "timestamp", "body"), _fourcat, flat=True),
    Export("ConvoKit", _is_utterance, _convokit),
)
