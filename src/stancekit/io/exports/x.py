"""X (Twitter): API v1.1 and v2, twarc2, twarc-csv and minet."""

import re
from typing import Any

from stancekit.io.cells import as_text
from stancekit.io.dates import iso_or_unchanged
from stancekit.io.exports.export import Export, Rows, Skip, dig, having, row, unescaped
from stancekit.io.source import Record

_REPOST_PREFIX = re.compile(r"^RT @\w+:? ")
_V1_NOTICES = {"delete", "limit", "scrub_geo", "status_withheld", "disconnect", "warning"}
_V2_KEYS = {"edit_history_tweet_ids", "referenced_tweets", "public_metrics", "__twarc"}
_V2_KEYS |= {key.replace("tweet", "post") for key in _V2_KEYS}


def without_prefix(text: str) -> str:
    return _REPOST_PREFIX.sub("", text)


def _v1_text(tweet: Record) -> str:
    full = dig(tweet, "extended_tweet", "full_text") or tweet.get("full_text")
    return unescaped(full if full is not None else tweet["text"])


def _v1(record: Record) -> Rows:
    if record.keys() <= _V1_NOTICES:
        yield Skip()
        return
    for tweet in record.get("statuses", [record]):
        original = tweet.get("retweeted_status")
        yield row(
            tweet,
            id=tweet["id_str"],
            text=_v1_text(original or tweet),
            author=dig(tweet, "user", "screen_name") or dig(tweet, "user", "id_str"),
            parent_id=tweet.get("in_reply_to_status_id_str"),
            created_at=iso_or_unchanged(tweet.get("created_at")),
            quote_of=None if original else tweet.get("quoted_status_id_str"),
            repost_of=dig(original, "id_str"),
            used=("full_text", "id_str"),
        )


def _is_v1(record: Record) -> bool:
    is_tweet = "id_str" in record and isinstance(record.get("user"), dict)
    is_notice = len(record) == 1 and isinstance(record.get("delete", record.get("limit")), dict)
    return is_tweet or is_notice or having("statuses", "search_metadata")(record)


def _either(record: Any, key: str) -> Any:
    """Newer clients say "post" where the API has long said "tweet"."""
    return dig(record, key) or dig(record, key.replace("tweet", "post"))


def _v2_text(tweet: Record) -> str:
    return unescaped(dig(_either(tweet, "note_tweet"), "text") or tweet["text"])


def _v2_tweet(tweet: Record, users: dict[str, Any], included: dict[str, Record]) -> Record:
    links = {link["type"]: link for link in _either(tweet, "referenced_tweets") or ()}
    text = _v2_text(tweet)
    if link := links.get("retweeted"):
        original = included.get(link["id"], link)
        text = _v2_text(original) if "text" in original else without_prefix(text)
    author = dig(tweet, "author", "username") or users.get(tweet.get("author_id", ""))
    return row(
        (tweet.get("public_metrics") or {}) | tweet,
        id=tweet["id"],
        text=text,
        author=author or tweet.get("author_id"),
        parent_id=dig(links, "replied_to", "id"),
        created_at=tweet.get("created_at"),
        quote_of=dig(links, "quoted", "id"),
        repost_of=dig(links, "retweeted", "id"),
    )


def _v2_page(page: Record) -> Rows:
    if not (data := page.get("data")):
        yield Skip("an error from the API" if page.get("errors") else "an empty page")
        return
    users = {user["id"]: user.get("username") for user in dig(page, "includes", "users") or ()}
    included = {tweet["id"]: tweet for tweet in _either(page.get("includes"), "tweets") or ()}
    for tweet in data if isinstance(data, list) else [data]:
        yield _v2_tweet(tweet, users, included) if "text" in tweet else Skip()


def _is_v2_page(record: Record) -> bool:
    data = record.get("data")
    first = data[0] if isinstance(data, list) and data else data
    if "text" in record:
        return False
    marked = "includes" in record or "__twarc" in record or "matching_rules" in record
    if marked or dig(record, "meta", "result_count") is not None:
        return True
    if isinstance(first, dict):
        return _is_v2_tweet(first)
    return isinstance(record.get("errors"), list) and record.keys() <= {"errors", "meta"}


def _is_v2_tweet(record: Record) -> bool:
    return having("id", "text")(record) and not _V2_KEYS.isdisjoint(record)


def _twarc_csv(record: Record) -> Rows:
    repost_of = record.get("referenced_tweets.retweeted.id")
    text = unescaped(as_text(record["text"])).replace("\\n", "\n")
    yield row(
        record,
        id=record["id"],
        text=without_prefix(text) if repost_of else text,
        author=record.get("author.username") or record.get("author_id"),
        parent_id=record["referenced_tweets.replied_to.id"],
        created_at=record.get("created_at"),
        quote_of=record.get("referenced_tweets.quoted.id"),
        repost_of=repost_of,
    )


def _minet(record: Record) -> Rows:
    text, quoted = as_text(record["text"]) or "", None
    # minet writes a quoted post into the text, where it would pass for the author's own words.
    if record.get("quoted_id") and (user := as_text(record.get("quoted_user"))):
        before, mark, rest = text.partition(f"« {user}: ")
        if mark and " »" in rest:
            inside, _, after = rest.rpartition(" »")
            text, quoted = f"{before.rstrip()} {after.lstrip()}".strip(), inside
    yield row(
        record | ({"quoted_text": quoted} if quoted else {}),
        id=record["id"],
        text=without_prefix(text) if record.get("retweeted_id") else text,
        author=record["user_screen_name"],
        parent_id=record.get("to_tweetid"),
        created_at=iso_or_unchanged(record["timestamp_utc"]),
        quote_of=record.get("quoted_id"),
        repost_of=record.get("retweeted_id"),
    )


EXPORTS = (
    Export("X API v1.1", _is_v1, _v1),
    Export("X API v2", _is_v2_page, _v2_page),
    Export("X API v2", _is_v2_tweet, lambda tweet: [_v2_tweet(tweet, {}, {})]),
    Export("twarc-csv", having("id", "text", "referenced_tweets.replied_to.id"), _twarc_csv, True),
    Export("minet", having("id", "text", "timestamp_utc", "user_screen_name"), _minet, True),
)
