"""Split a document into paragraphs and sentences, and tell which of those are quoted."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import sentencex

from stancekit.core.errors import optional

HANGUL, ARABIC = re.compile("[가-힣]"), re.compile("[\u0621-\u064a]")
_WIDEST_WRAPPED, _FULL_LINE = 100, 0.7
_BULLET = re.compile(r"^(?:[-–—*•·▪►>]+\s+|o (?=[A-Z])|[*•]+|\(?\d{1,2}[.)]\s+(?!\d))")
_MARKS = '"“”„«»「」『』'
_WITHOUT_MARKS = str.maketrans(_MARKS, " " * len(_MARKS))
# A quotation that runs over several paragraphs is closed only in the last.
_QUOTED = re.compile(r'(?:(?<![\w.,?!])"|["“„«「『](?=[^\s.,;)]))[^"“”»」』]*.?')
_MOSTLY = 0.4
_SAID = "(?:said|says|added|stated|noted|stressed|emphasized|explained|concluded|continued)"
_SPEAKER = r"(?:s?he|[A-Z][\w.]*(?: [A-Z][\w.]*){0,3})"
_ATTRIBUTED = re.compile(rf", (?:{_SAID} {_SPEAKER}|{_SPEAKER} {_SAID})\.$")
_TITLE_AT_END = re.compile(r"(?:^|\s)(?:[\u0621-\u064a]|Sens?|Reps?|Govs?|Dr|Mr|Mrs|Ms)\.\s*$")


class Sentence(NamedTuple):
    text: str
    is_quoted: bool


def script_of(text: str) -> str:
    """ko or ar where that script is much of the text, and else en, whose rules suit most others."""
    start = text[:2_000]
    if not start.isascii():
        for language, letters in (("ko", HANGUL), ("ar", ARABIC)):
            if len(letters.findall(start)) > len(start) / 5:
                return language
    return "en"


@cache
def kiwi() -> Any:
    return optional("kiwipiepy", "korean", "Splitting Korean into sentences").Kiwi()


def paragraphs_of(document: str) -> Iterator[str]:
    """Each line is one, unless it was broken only to fit a page."""
    lines = [" ".join(line.split()) for line in document.splitlines()]
    widest = max(map(len, lines), default=0)
    is_wrapped = 50 <= widest <= _WIDEST_WRAPPED and any(line[:1].islower() for line in lines[1:])
    parts: list[str] = []
    for line in lines:
        last, words = parts[-1] if parts else "", _BULLET.sub("", line)
        is_full = is_wrapped and len(last) >= _FULL_LINE * widest and not last.isupper()
        goes_on = is_full or (line[:1].islower() and last[-1:] not in ".?!:;")
        if parts and not (line and goes_on and words == line):
            yield " ".join(parts)
            parts = []
        parts += [words] if words else []
    if parts:
        yield " ".join(parts)


def ends_in_title(text: str) -> bool:
    return bool(_TITLE_AT_END.search(text[-8:]))


def _pieces(paragraph: str, language: str) -> Iterator[tuple[int, int]]:
    # Both splitters keep a quotation whole, however many sentences it has.
    bare = paragraph.translate(_WITHOUT_MARKS)
    if language == "ko":
        ends = [sentence.end for sentence in kiwi().split_into_sents(bare, return_sub_sents=False)]
    else:
        found = sentencex.get_sentence_boundaries(language, bare)
        ends = [
            own["start_index"] + len(own["text"].rstrip())
            for own in found
            if not ends_in_title(own["text"])
        ]
    start = 0
    for end in ends:
        while end < len(paragraph) and paragraph[end] in _MARKS:
            end += 1
        if start < end < len(paragraph):
            yield start, end
            start = end
    yield start, len(paragraph)


def sentences_of(paragraph: str, language: str) -> Iterator[Sentence]:
    inside = bytearray(len(paragraph))
    for quote in _QUOTED.finditer(paragraph):
        inside[quote.start() : quote.end()] = b"\1" * len(quote[0])
    for start, end in _pieces(paragraph, language):
        if text := paragraph[start:end].strip():
            is_marked = inside.count(1, start, end) >= _MOSTLY * len(text)
            yield Sentence(text, is_marked or bool(_ATTRIBUTED.search(text[-60:])))


def without_loose_quotes(sentence: str) -> str:
    """A sentence from within a quotation holds only one of its two marks."""
    bare = sentence.translate(dict.fromkeys(map(ord, _MARKS)))
    return bare.strip() if (len(sentence) - len(bare)) % 2 else sentence
