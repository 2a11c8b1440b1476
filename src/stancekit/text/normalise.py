"""Rewrite a post so that an encoder sees words where the post has markup."""

import html
import re
import unicodedata

_LINK = re.compile(r"\b(?:https?://|pic\.twitter\.com/)\S+")
_TAG = re.compile(r"(?<!\w)[#@](\w+)")
_WORD_BREAK = re.compile(
    r"(?<=[a-z])(?=[A-Z]) | (?<=[A-Z])(?=[A-Z][a-z]) | (?<=[^\W\d])(?=\d) | (?<=\d)(?=[^\W\d]) | _",
    re.VERBOSE,
)


def for_encoder(text: str) -> str:
    """Drop links, decode entities, and split hashtags and mentions where their case changes."""
    text = html.unescape(_LINK.sub("", text))
    return " ".join(_TAG.sub(lambda tag: _WORD_BREAK.sub(" ", tag[1]), text).split())


def for_comparing(text: str) -> str:
    """Equal for copies of a post that differ in case, spaces, links or a repost's prefix."""
    plain = html.unescape(unicodedata.normalize("NFKC", _LINK.sub("", text))).casefold()
    return re.sub(r"^rt @\w+:? ", "", " ".join(plain.split())) or text
