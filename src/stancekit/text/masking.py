"""Mask the names of parties and speakers, from which a classifier would read off the label."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import regex

from stancekit.text.tags import english_words

NAME, PARTY = "[NAME]", "[PARTY]"
_PARTIES = frozenset(
    "democrat democrats democratic dems republican republicans gop labour tory tories conservative "
    "conservatives 더불어민주당 민주당 국민의힘 자유한국당 "
    "한국당 미래통합당 새누리당 정의당".split()
)
TITLES = frozenset(
    "sen sens senator senators rep reps representative representatives congressman congresswoman "
    "gov governor chairman chairwoman leader speaker whip minister mayor councillor".split()
)
_HONORIFICS = TITLES | {"member", "president", "secretary", "mr", "mrs", "ms", "dr", "judge"}
_AFTER_A_PARTY = _HONORIFICS | {"party", "wing", "caucus", "group", "government", "mp", "mps"}
_SUFFIXES = frozenset(("jr", "sr", "ii", "iii", "iv"))
_ARTICLE = regex.compile(r"^(?:the|die|de|les?|los|la|el) ")
_AFFILIATION = regex.compile(
    r" ?\((?:both )?(?:[DRI]|DFL|ID) ?[-–/] ?\p{Lu}[\w. -]{0,20}\)"
    r"|(?:, [DRI][-–] ?|(?:,|(?<=\]),?) [DR] ?[-–] ?)(?:\p{Lu}\w*(?:\.(?!$))?){1,3}"
    r"(?: \p{Lu}\p{Ll}+(?=,))?,?"
)
_BARE_TAG = regex.compile(r" \([DR]\)(?<=\p{Lu}[\w.]* (\p{Lu}\w+) ...)")
_AFTER_A_NAME = regex.compile(r"(?<=\[NAME\])(?:,? (?:[JS]r\b(?:\.(?!$))?|III?\b)| ?\([DR]\))+")
_CAPITALISED = r"\p{Lu}(?:\p{L}|['’](?=\p{Lu}))*"
# Any other full stop ends a sentence.
_SHORTENED = r"(?<=\b(?:\p{Lu}|Sens?|Reps?|Gov|Dr|Mrs?|Ms|St))\."
RUN = regex.compile(rf"\b{_CAPITALISED}(?:(?:{_SHORTENED})?[ -]{_CAPITALISED}){{0,8}}")
WORD_IN_RUN = regex.compile(_CAPITALISED)
_WITHIN_A_TITLE = regex.compile(r"(?<=\p{Lu}\w+ (?:of|to) )|\w+ (?:of|to) \p{Lu}")
# Arabic writes "and", "with", "for" and the like as the first letter of the next word.
_WORD_START = regex.compile(r"\b(?=\w)|(?<=\b[وبلفك])")
# A Korean name takes its title and its particles with no space.
_NAME_END = regex.compile(
    r"(?:의원|위원장?|대표|장관)?(?:님|씨|측|들)?"
    r"(?:[은는이가을를의와과도만에엔로랑나란야요뿐께]|에서|에게|께서|한테|으로|으?로[서써]|부터|까지|처럼"
    r"|보다|조차|마저|밖에|하고|대로|라[고는도면며서]|든지?|이[다고며자지]|인데?|입니[다까]|이었다|였다){0,3}"
    r"(?!\w)"
)
_COMMON_WORDS, _LONGEST_NAME = 2_000, 3


@dataclass
class Usage:
    """What a corpus shows about its words. All are in lower case."""

    surnames: set[str] = field(default_factory=set)
    given_names: set[str] = field(default_factory=set)
    #: Words that are often written with no capital.
    ordinary: set[str] = field(default_factory=set)

    def is_common(self, word: str) -> bool:
        return word in self.ordinary or word in english_words(_COMMON_WORDS)


def _has_case(name: str) -> bool:
    return name.lower() != name.upper()


def _without_suffix(words: Sequence[str]) -> Sequence[str]:
    return words[:-1] if len(words) > 1 and words[-1].rstrip(".") in _SUFFIXES else words


def titled_name(words: Sequence[str]) -> Sequence[str]:
    """The words, in lower case, that follow the title in a run such as Senator Ann Lee Jr."""
    words = _without_suffix(words)
    for start in range(len(words) - 1, max(0, len(words) - _LONGEST_NAME - 1), -1):
        if words[start] in _HONORIFICS or words[start] in _PARTIES:
            break
        if words[start - 1] in TITLES or list(words[:start][-2:]) == ["ranking", "member"]:
            return words[start:] if len(words[-1]) > 1 else ()
    return ()


def _inflections(label: str) -> Iterator[str]:
    if not _has_case(label):
        yield label + "당"
        return
    yield from (label + ending for ending in (("s", "n", "r") if label[-1] == "e" else ("s", "en")))
    yield label + "ic"


class Masker:
    """Knows the labels, the authors, and those to whom the corpus gives a political title."""

    def __init__(
        self, usage: Usage, labels: Iterable[str], authors: Iterable[str], more: Iterable[str] = ()
    ) -> None:
        #: How often each name was masked.
        self.counts = Counter[str]()
        self._usage, self._given_names = usage, set(usage.given_names)
        self._words: dict[str, str] = {}
        self._phrases = dict.fromkeys((name.strip().lower() for name in more), NAME)
        for surname in usage.surnames:
            self._add_person(surname)
        for author in authors:
            self._add_author(author.lower())
        for label in labels:
            self._add_label(_ARTICLE.sub("", label.lower()))
        for party in _PARTIES:
            self._add(party, PARTY)
        self._lengths = sorted(set(map(len, filter(None, self._phrases))), reverse=True)
        self._has_cased_phrases = any(map(_has_case, self._phrases))

    def _add(self, name: str, mask: str) -> None:
        if len(name) > 1 + _has_case(name) and any(map(str.isalpha, name)):
            (self._words if _has_case(name) and name.isalpha() else self._phrases)[name] = mask

    def _add_person(self, surname: str) -> None:
        self._add(surname, NAME)
        if _has_case(surname) and len(surname) > 2 and not self._usage.is_common(surname + "s"):
            self._add(surname + "s", NAME)

    def _add_author(self, author: str) -> None:
        # "Lee, Ann" and "Ann Lee Jr." both go by Lee.
        before, _, after = author.partition(",")
        if _has_case(author) and (words := _without_suffix(before.split())):
            self._given_names.update(words[:-1], after.split())
            self._add_person(words[-1])
        else:
            self._add(author, NAME)

    def _add_label(self, label: str) -> None:
        self._add(label, PARTY)
        if len(label) > 4 and label.endswith(("s", "en")):
            self._add(label[:-1], PARTY)
        for form in _inflections(label):
            # "Greens" is a party, and "Rights" is not.
            if not self._usage.is_common(form):
                self._add(form, PARTY)

    def _is_meant(self, words: Sequence[str], place: int, run: regex.Match[str]) -> bool:
        """Whether a name that is also a word is no part of another name, as in White House."""
        word, opens_sentence = words[place], run.start() <= 1
        before, after = words[place - 1] if place else "", "".join(words[place + 1 : place + 2])
        is_party = self._words[word] == PARTY
        if after in (_AFTER_A_PARTY if is_party else _SUFFIXES):
            return True
        if opens_sentence and not place and word in self._usage.ordinary:
            return False
        if word in _PARTIES:
            return after != "republic"
        if not self._usage.is_common(word):
            return True
        if not is_party and (
            before in _HONORIFICS
            or before in self._given_names
            or word in titled_name(words[: place + 1])[-1:]
            or any(self._words.get(other) == NAME for other in (before, after))
        ):
            return True
        if after or place > opens_sentence:
            return False
        return not (is_party and _WITHIN_A_TITLE.match(run.string, run.end() - len(word)))

    def _start_of_name(self, words: Sequence[str], last: int) -> int:
        if titled := titled_name(words[: last + 1]):
            return last + 1 - len(titled)
        start = last
        while start and last - start < _LONGEST_NAME - 1:
            before = words[start - 1]
            is_word = len(before) > 1 and self._usage.is_common(before)
            if before in _HONORIFICS or self._words.get(before) == PARTY:
                break
            if is_word and before not in self._given_names and before not in self._words:
                break
            start -= 1
        return start

    def _rare_surname(self, run: str, words: Sequence[str]) -> int | None:
        """The place of a name that is too rare to be known, but has its title here."""
        name = titled_name(words)
        if not name or self._usage.is_common(name[-1]) or run[-2:].isupper():
            return None
        is_plain = not any(word in self._words for word in name[1:-1])
        return len(_without_suffix(words)) - 1 if is_plain else None

    def _in_run(self, run: regex.Match[str]) -> str:
        text = run[0]
        words = [word.lower() for word in WORD_IN_RUN.findall(text)]
        if TITLES.isdisjoint(words) and self._words.keys().isdisjoint(words):
            return text
        found, rare = list(WORD_IN_RUN.finditer(text)), self._rare_surname(text, words)
        last = len(words) - 1
        while last >= 0:
            start, mask = last, self._words.get(words[last])
            if not (mask and self._is_meant(words, last, run)):
                mask = NAME if last == rare else None
            if mask:
                start = self._start_of_name(words, last) if mask == NAME else last
                self.counts[found[last][0]] += 1
                text = text[: found[start].start()] + mask + text[found[last].end() :]
            last = start - 1
        return text

    def _without_phrases(self, text: str) -> str:
        pieces, done = [], 0
        for start in (found.start() for found in _WORD_START.finditer(text)):
            for end in (start + length for length in self._lengths if start >= done):
                mask = self._phrases.get(text[start:end].lower())
                if mask and _NAME_END.match(text, end):
                    self.counts[text[start:end]] += 1
                    pieces += [text[done:start], mask]
                    done = end
        return "".join([*pieces, text[done:]])

    def __call__(self, sentence: str) -> str:
        text = RUN.sub(self._in_run, sentence)
        if self._has_cased_phrases or not text.isascii():
            text = self._without_phrases(text)
        if "(" in text:
            # After a common word, "(D)" numbers a part of a law.
            text = _BARE_TAG.sub(lambda tag: tag[0] * self._usage.is_common(tag[1].lower()), text)
        return _AFFILIATION.sub("", _AFTER_A_NAME.sub("", text) if NAME in text else text)
