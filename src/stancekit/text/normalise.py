"""Rewrite a post so that an encoder sees words where the post has markup.

Each rewriting works between spaces, which lets `words.origins` map its result back to the post.
"""

import html
import re
import unicodedata
from typing import Any

from stancekit.text.tags import TAG, dictionary_words_of

LINK = re.compile(r"\b(?:https?://|(?:pic\.)?twitter\.com/)\S+")
# Arabic's optional vowel signs, and the stroke that only stretches a word.
_ARABIC_MARKS = re.compile("[\u064b-\u0652\u0670\u0640]")
_ARABIC_RUN = re.compile("([\u0621-\u064a])\\1{2,}")
_ARABIC_FORMS = re.compile("[\ufb50-\ufdef\ufe70-\ufefc]+")
_ARABIC_LETTERS = str.maketrans("أإآٱىة٠١٢٣٤٥٦٧٨٩", "اااايه0123456789")
_LETTER_RUN, _PUNCTUATION_RUN = (
    re.compile(r"(?![A-Z]{3}\b)([^\W\d])\1{2,}"),
    re.compile(r"([!?.,؟،*_~=-])\1+"),
)


def without_links(text: str) -> str:
    return LINK.sub("", text)


def without_markup(text: str) -> str:
    return html.unescape(without_links(text))


def without_tags(text: str) -> str:
    return " ".join(TAG.sub("", without_markup(text)).split())


def _plain_arabic(text: str) -> str:
    text = _ARABIC_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    return _ARABIC_RUN.sub(r"\1", _ARABIC_MARKS.sub("", text))


def for_encoder(text: str) -> str:
    """Drop links, decode entities, split hashtags and mentions, and unstretch Arabic."""
    text = without_markup(text)

    def words(tag: Any) -> str:
        return " " * text[tag.start() - 1 : tag.start()].isalnum() + dictionary_words_of(tag[0])

    split = TAG.sub(words, text)
    return " ".join((split if split.isascii() else _plain_arabic(split)).split())


def in_standard_spelling(text: str) -> str:
    """As `for_encoder`, and with runs of a character cut and Arabic's variant letters merged."""
    text = _PUNCTUATION_RUN.sub(r"\1", for_encoder(text))
    return _LETTER_RUN.sub(r"\1\1", text).translate(_ARABIC_LETTERS)


def for_comparing(text: str) -> str:
    """Equal for copies of a post that differ in case, spaces, links or a repost's prefix."""
    plain = html.unescape(unicodedata.normalize("NFKC", without_links(text))).casefold()
    return re.sub(r"^rt @\w+:? ", "", " ".join(plain.split())) or text
