"""The words of a post as its author wrote it, and the way back to them from an encoder's text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher

import numpy as np
import regex

from stancekit.core.answers import Array
from stancekit.text.normalise import LINK
from stancekit.text.tags import EMOJI_MARKS, UNSPACED

#: A start and an end, counted in code points.
Span = tuple[int, int]

_WORD = regex.compile(
    rf"""{LINK.pattern} | &[#]?\w+;(*SKIP)(*FAIL)
    | [#＃@]?[\w--[{UNSPACED}{EMOJI_MARKS}]]+(?:['’]\p{{L}}+)?
    | (?=[{UNSPACED}\p{{Extended_Pictographic}}\p{{Regional_Indicator}}])\X""",
    regex.VERBOSE | regex.VERSION1,
)
BETWEEN_SPACES = re.compile(r"\S+")
# Matching is quadratic, so a longer stretch without a space is mapped in proportion.
_MOST_MATCHED = 1_000


def words_in(text: str) -> list[Span]:
    """Links, tags, words and emoji. In a script with no spaces, each character is a word."""
    return [word.span() for word in _WORD.finditer(text)]


def _origins_within(piece: str, rewritten: str) -> Array:
    places = np.arange(len(rewritten)) * len(piece) // len(rewritten)
    if piece != rewritten and len(piece) <= _MOST_MATCHED:
        for _, start, end, first, last in SequenceMatcher(
            None, piece, rewritten, False
        ).get_opcodes():
            places[first:last] = np.arange(start, start + last - first).clip(max=max(0, end - 1))
    return places


def origins(text: str, rewrite: Callable[[str], str]) -> Array:
    """For each character of `rewrite(text)`, the place in `text` that it came from."""
    places: list[int] = []
    for piece in BETWEEN_SPACES.finditer(text):
        if rewritten := rewrite(piece[0]):
            places += [
                *(piece.start() + _origins_within(piece[0], rewritten)).tolist(),
                piece.end(),
            ]
    return np.array(places[:-1], int)


def in_original(
    text: str, rewrite: Callable[[str], str], pieces: Iterable[tuple[int, int, float]]
) -> list[tuple[int, int, float]]:
    """Move weighted pieces of `rewrite(text)` to their places in `text`. Drop any past it."""
    rewritten, places = rewrite(text), origins(text, rewrite).tolist()
    # A token may begin with the space before its word, where a dropped link once stood.
    trimmed = ((s + (rewritten[s : s + 1] == " "), end, weight) for s, end, weight in pieces)
    return [(places[s], places[e - 1] + 1, w) for s, e, w in trimmed if s < e <= len(places)]


def weights_of(words: Sequence[Span], pieces: Iterable[tuple[int, int, float]]) -> Array:
    """Each piece's weight, shared among the words that it touches."""
    starts, ends = [word[0] for word in words], [word[1] for word in words]
    weights = [0.0] * len(words)
    for start, end, weight in pieces:
        for place in (touched := range(bisect_right(ends, start), bisect_left(starts, end))):
            weights[place] += weight / len(touched)
    return np.array(weights)


def without_words(text: str, words: Sequence[Span]) -> str:
    edges = [0, *(edge for span in sorted(words) for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def place_of_quote(text: str, quote: str) -> Span | None:
    """Where the text has the quote's words in a row, whatever their case and punctuation."""

    def keys(words: str, spans: list[Span]) -> list[str]:
        return [
            words[start:end].casefold().lstrip("#＃@").replace("’", "'") for start, end in spans
        ]

    spans = words_in(text)
    ours, theirs = keys(text, spans), keys(quote, words_in(quote))
    starts = (n for n in range(len(ours)) if theirs and ours[n : n + len(theirs)] == theirs)
    return next(((spans[n][0], spans[n + len(theirs) - 1][1]) for n in starts), None)
