"""Mastodon statuses, alone, in timelines or as the context of one status."""

import re

from stancekit.io.exports.export import Export, Rows, dig, having, paragraphs, row
from stancekit.io.source import Record
from stancekit.text.markup import text_of_html

# For clients that know nothing of quotes.
_LINK_TO_QUOTED = re.compile(r'<p class="quote-inline">.{0,2000}?</p>')


def _status(status: Record) -> Rows:
    shown = status.get("reblog") or status
    quote, content = status.get("quote"), shown["content"] or ""
    if shown.get("quote"):
        content = _LINK_TO_QUOTED.sub("", content)
    yield row(
        status,
        id=status["id"],
        text=paragraphs(shown.get("spoiler_text"), text_of_html(content)),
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
