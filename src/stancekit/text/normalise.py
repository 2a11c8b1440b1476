"""Rewrite a post so that an encoder sees words where the post has markup."""

import html
import re
import unicodedata

from stancekit.text.tags import TAG, words_of

_LINK = re.compile(r"\b(?:https?://|pic\.twitter\.com/)\S+")


def without_links(text: str) -> str:
    return _LINK.sub("", text)


def for_encoder(text: str) -> str:
    """Drop links, decode entities, and split hashtags and mentions where their case changes."""
    text = html.unescape(without_links(text))
    return " ".join(TAG.sub(lambda tag: words_of(tag[0]), text).split())


def for_comparing(text: str) -> str:
    """Equal for copies of a post that differ in case, spaces, links or a repost's prefix."""
    plain = html.unescape(unicodedata.normalize("NFKC", without_links(text))).casefold()
    return re.sub(r"^rt @\w+:? ", "", " ".join(plain.split())) or text
