"""Mastodon statuses, alone, in timelines or as the context of one status."""

from stancekit.io.exports.export import Export, Rows, dig, having, paragraphs, row
from stancekit.io.source import Record
from stancekit.text.markup import text_of_html


def _status(status: Record) -> Rows:
    shown = status.get("reblog") or status
    quote = status.get("quote")
    yield row(
        status,
        id=status["id"],
        text=paragraphs(shown.get("spoiler_text"), text_of_html(shown["content"] or "")),
        author=dig(status, "account", "acct"),
        parent_id=status.get("in_reply_to_id"),
        created_at=status.get("created_at"),
        quote_of=dig(quote, "quoted_status", "id") or dig(quote, "quoted_status_id"),
        repost_of=dig(status, "reblog", "id"),
        used=("content", "spoiler_text"),
    )


def _context(context: Record) -> Rows:
    for status in context["ancestors"] + context["descendants"]:
        yield from _status(status)


EXPORTS = (
    Export("Mastodon", lambda r: "content" in r and bool(dig(r, "account", "acct")), _status),
    Export("Mastodon", having("ancestors", "descendants"), _context),
)
