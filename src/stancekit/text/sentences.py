"""Split a document into paragraphs and sentences, and tell which of those are quoted."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import regex
import sentencex

from stancekit.core.errors import optional
from stancekit.text.language import detector, is_foreign

HANGUL, ARABIC = re.compile("[가-힣]"), re.compile("[\u0621-\u064a]")
_ENGLISH = re.compile(r" (?:the|and|that|with|this) ")
_NARROWEST_PAGE, _USUAL_PAGE, _WIDEST_PAGE = 40, 100, 250
_FULL_LINE, _BRIMMING_LINE = 0.7, 0.9
_ENDING = regex.compile(
    r"""(?:[\p{Sentence_Terminal}…\u037e다요까죠]|\p{Greek};)["“”’'«»」』)\]]*$"""
)
_BULLET = re.compile(r"^(?:[-–—*•·▪►>#]+\s+|o (?=[A-Z])|[*•]+|\(?\d{1,2}[.)]\s+(?!\d))")
_MARKS = '"“”„«»「」『』'
_WITHOUT_MARKS = str.maketrans(_MARKS, " " * len(_MARKS))
# A quotation that runs over several paragraphs is closed only in the last.
_QUOTED = re.compile(r'(?:(?<![\w.,?!])"|["“„«「『](?=[^\s.,;)])|« |(?<!\S)”(?=\w))[^"“”»」』]*.?')
# The closing mark is also the apostrophe, within a word or after a plural.
_SINGLY_QUOTED = regex.compile(
    r"""(?<!\w) ‘ (?=\p{L}) (?: [^‘’] | ’(?=\p{Latin}) | (?<=s)’(?=\ [^‘]{0,300}?[.,?!]’) )*+ ’
    | (?<!\S) ' (?=\p{Lu}) (?: [^'] | (?<=\w)'(?=\w) | (?<=s)'(?=\ \p{Ll}) )*+ (?<=[.,?!]) '
    | ^ ‘ (?=\p{Lu}) .*""",
    regex.VERBOSE,
)
_CLOSING = re.compile(r"""[.,?!…]["”’](?!\w)|\w”""")
_LOOSE_SINGLE = re.compile(r"^‘(?!.*’(?!\w))|^([^‘]*[.?!])’$")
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


def language_of(document: str) -> str:
    start = document[:400]
    # The detector would take minutes over a million short documents.
    if start.isascii() and (". " not in start or _ENGLISH.search(start)):
        return "en"
    if (script := script_of(document)) != "en" or not is_foreign(start):
        return script
    found = str(detector().detect(" ".join(start.lower().split()), model="lite")[0]["lang"])
    return "en" if found == "ko" else found


@cache
def kiwi() -> Any:
    return optional("kiwipiepy", "korean", "Splitting Korean into sentences").Kiwi()


def is_finished(sentence: str) -> bool:
    return bool(_ENDING.search(sentence[-5:]))


def _columns(line: str) -> int:
    return len(line) if line.isascii() else len(line) + len(HANGUL.findall(line))


def _is_shouted(line: str) -> bool:
    """`isupper` alone would take a Korean line with one acronym for a headline."""
    return line.isupper() and script_of(line) == "en"


def _page_width(lines: Sequence[str]) -> int | None:
    """The width at which the lines were wrapped, if they were."""
    # An address cannot be wrapped, and may stick out.
    widest = max((_columns(line) for line in lines if " " in line), default=0)
    if len(lines) < 2 or not _NARROWEST_PAGE <= widest <= _WIDEST_PAGE:
        return None
    if widest <= _USUAL_PAGE and any(line[:1].islower() for line in lines[1:]):
        return widest
    full = [(a, b) for a, b in pairwise(lines) if b and _columns(a) >= _FULL_LINE * widest]
    broken = [
        line
        for line, following in full
        if not is_finished(line)
        and _columns(f"{line} {following.split()[0]}") > _BRIMMING_LINE * widest
    ]
    # One such line may be a headline. In a script with no capitals, there is no other sign.
    least = 1 if broken and script_of(broken[0]) != "en" else 2
    return widest if len(broken) >= max(least, len(full) / 2) else None


def paragraphs_of(document: str) -> Iterator[str]:
    """Each line is one, unless it was broken only to fit a page."""
    lines = [" ".join(line.split()) for line in document.splitlines()]
    width = _page_width(lines)
    parts: list[str] = []
    for line in lines:
        last, words = parts[-1] if parts else "", _BULLET.sub("", line)
        is_full = width and _columns(last) >= _FULL_LINE * width and not _is_shouted(last)
        goes_on = is_full or (line[:1].islower() and last[-1:] not in ".?!:;")
        if parts and not (line and goes_on and words == line):
            yield " ".join(parts)
            parts = []
        parts += [words] if words else []
    if parts:
        yield " ".join(parts)


def ends_in_title(text: str) -> bool:
    return bool(_TITLE_AT_END.search(text[-8:]))


def _pieces(paragraph: str, bare: str, language: str) -> Iterator[tuple[int, int]]:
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
        while end < len(paragraph) and paragraph[end] in _MARKS + "’'":
            end += 1
        if start < end < len(paragraph):
            yield start, end
            start = end
    yield start, len(paragraph)


def _marked(paragraph: str) -> tuple[bytearray, str]:
    """Which characters are quoted, and the paragraph with spaces for its quotation marks."""
    inside, bare = bytearray(len(paragraph)), paragraph.translate(_WITHOUT_MARKS)
    spans = [quote.span() for quote in _QUOTED.finditer(paragraph)]
    if "‘" in paragraph or " '" in paragraph or paragraph[:1] == "'":
        letters = list(bare.replace("‘", " "))
        for quote in _SINGLY_QUOTED.finditer(paragraph):
            spans.append(quote.span())
            letters[quote.start()] = " "
            if quote[0][-1] in "’'":
                letters[quote.end() - 1] = " "
        bare = "".join(letters)
    for start, end in spans:
        inside[start:end] = b"\1" * (end - start)
    # A mark that closes nothing ends a quotation from an earlier paragraph, or one that lost its
    # opening mark.
    for mark in _CLOSING.finditer(paragraph) if bare != paragraph or "’" in bare else ():
        if not inside[(end := mark.end()) - 1]:
            start = inside.rfind(1, 0, end) + 1
            inside[start:end] = b"\1" * (end - start)
            bare = f"{bare[: end - 1]} {bare[end:]}"
    return inside, bare


def sentences_of(paragraph: str, language: str) -> Iterator[Sentence]:
    # Both splitters keep a quotation whole, however many sentences it has, so they get no marks.
    inside, bare = _marked(paragraph)
    for start, end in _pieces(paragraph, bare, language):
        if text := paragraph[start:end].strip():
            is_marked = inside.count(1, start, end) >= _MOSTLY * len(text)
            yield Sentence(text, is_marked or bool(_ATTRIBUTED.search(text[-60:])))


def without_loose_quotes(sentence: str) -> str:
    """A sentence from within a quotation holds only one of its two marks."""
    sentence = _LOOSE_SINGLE.sub(r"\1", sentence)
    bare = sentence.translate(dict.fromkeys(map(ord, _MARKS)))
    return bare.strip() if (len(sentence) - len(bare)) % 2 else sentence
