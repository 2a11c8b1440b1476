"""Hashtags and mentions, in any script, and the words that they are made of."""

from functools import cache, lru_cache
from importlib.resources import as_file, files
from importlib.resources.abc import Traversable
from typing import Any

import regex

#: Scripts that put no spaces between words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
#: Marks that belong to an emoji, though Unicode counts them as parts of words.
EMOJI_MARKS = r"\ufe0e\ufe0f\u20e3"
# Unlike re's, this \w takes in the vowel marks of Devanagari and the joiners of Persian.
TAG = regex.compile(
    rf"""
    (?: (?<![\w--[{UNSPACED}{EMOJI_MARKS}]]) | \G(?=[#＃]) )  # After a gap or another tag.
    ([#＃@]) ([\w--[{EMOJI_MARKS}]]+)
    (?: (?<=\p{{Han}}) [#] )?                   # Weibo closes a tag with a second sign.
    """,
    regex.VERBOSE | regex.VERSION1,
)
_WORD_BREAK = regex.compile(
    r"(?<=\p{Ll})(?=\p{Lu}) | (?<=\p{Lu})(?=\p{Lu}\p{Ll})"
    r"| (?<=\p{L})(?=\d) | (?<=\d)(?=\p{L}) | _",
    regex.VERBOSE,
)
_JOINED = regex.compile(r"\b[A-Za-z]{6,40}\b")
_SHORT_WORDS = set(
    "a i am an as at be by do go he if in is it me my no of on or so to up us we".split()
)


def words_of(tag: str) -> str:
    """#StopTheRoad2030 gives Stop The Road 2030."""
    return " ".join(_WORD_BREAK.sub(" ", tag.strip("#＃@")).split())


@cache
def english_words(commonest: int | None = None) -> frozenset[str]:
    return frozenset(_dictionary().read_text("utf-8").split()[::2][:commonest])


def _dictionary() -> Traversable:
    return files("symspellpy") / "frequency_dictionary_en_82_765.txt"


@cache
def _speller() -> Any:
    from symspellpy import SymSpell

    speller = SymSpell(max_dictionary_edit_distance=0, prefix_length=1)
    with as_file(_dictionary()) as path:
        speller.load_dictionary(path, 0, 1, encoding="utf-8")
    return speller


@lru_cache(100_000)
def _parted(joined: str) -> str:
    speller = _speller()
    if joined.lower() in speller.words:
        return joined
    words = speller.word_segmentation(joined).segmented_string.split()
    # A name or a foreign word falls into scraps, and is better left whole.
    is_sound = all(
        w in speller.words if len(w) > 2 else w in _SHORT_WORDS for w in map(str.lower, words)
    )
    return " ".join(words) if is_sound else joined


def dictionary_words_of(tag: str) -> str:
    """#stoptheroad gives stop the road. Where the case shows the words, that is trusted."""
    words = words_of(tag)
    if words.islower() or words.isupper() or " " not in words:
        return _JOINED.sub(lambda joined: _parted(joined[0]), words)
    return words
