"""Mask the names of parties and speakers, from which a classifier would read off the label."""

from collections import Counter
from collections.abc import Iterable, Sequence

import regex

NAME, PARTY = "[NAME]", "[PARTY]"
_PARTIES = (
    "Democrat Democrats Democratic Dems Republican Republicans GOP Labour Tory Tories "
    "Conservatives 더불어민주당 민주당 국민의힘 자유한국당 한국당 미래통합당 새누리당 정의당"
).split()
_TITLES = set(
    "sen sens senator senators rep reps representative representatives congressman congresswoman "
    "gov governor chairman chairwoman member leader speaker whip minister mayor councillor".split()
)
_NOT_GIVEN_NAMES = _TITLES | {"president", "secretary", "mr", "mrs", "ms", "dr", "judge"}
_AFFILIATION = regex.compile(
    r" ?\((?:both )?(?:[DRI]|DFL|ID) ?[-–/] ?\p{Lu}[\w. -]{0,20}\)| ?\([DR]\)"
    r"|, [DRI][-–](?:\p{Lu}\w*\.?){1,3}(?: \p{Lu}\p{Ll}+(?=,))?,?"
)
_CAPITALISED = r"\p{Lu}(?:\p{L}|['’](?=\p{Lu}))*"
_RUN = regex.compile(rf"\b{_CAPITALISED}(?:(?:(?<=\b\p{{L}}{{1,4}})\.)?[ -]{_CAPITALISED}){{0,8}}")
_WORD_IN_RUN = regex.compile(_CAPITALISED)
_LOWER_WORD = regex.compile(r"\b\p{Ll}+")
_KOREAN_TITLED = regex.compile(
    r"\b([김이박최정강조윤장임한오서신권황안송전홍유고문양손배백허남심노하곽성차주우구민류나진지엄채원천방"
    r"공현함변염여추도소석선설마길연위표명기반왕금옥육인맹제모탁국어은편용]\p{Hangul}{2})"
    r"(?<![은는을를의와과도에로한당]) (?:의원|대변인|원내대표|대표|위원장|위원)"
)
# Arabic writes "and", "with", "for" and the like as the first letter of the next word.
_WORD_START = regex.compile(r"\b(?=\w)|(?<=\b[وبلفك])")
_TITLED_SHARE, _MOST_STUDIED = 0.1, 200_000


def _has_case(name: str) -> bool:
    return name.lower() != name.upper()


def _titled(words: Sequence[str]) -> str | None:
    """The last word of a run such as Senator Ann Lee, which is then a surname."""
    is_titled = any(word.lower() in _TITLES for word in words[-4:-1])
    return words[-1] if is_titled and words[-1].lower() not in _NOT_GIVEN_NAMES else None


class Masker:
    """Knows the labels, the authors, and those to whom the sentences give a political title."""

    def __init__(
        self,
        sentences: Sequence[str],
        labels: Iterable[str],
        authors: Iterable[str],
        more: Iterable[str] = (),
    ) -> None:
        self._words: dict[str, str] = {}
        self._phrases = dict.fromkeys((name.strip().lower() for name in more), NAME)
        self._study(sentences[:: len(sentences) // _MOST_STUDIED + 1])
        for author in authors:
            # "Lee, Ann" and "Ann Lee" both go by Lee.
            words = author.partition(",")[0].split()
            self._add(words[-1] if words and _has_case(author) else author, NAME)
        for label in (*labels, *_PARTIES):
            for ending in ("", "s", "ic") if _has_case(label) else ("", "당"):
                self._add(label + ending, PARTY)
        self._lengths = sorted(set(map(len, filter(None, self._phrases))), reverse=True)
        self._has_cased_phrases = any(map(_has_case, self._phrases))

    def _add(self, name: str, mask: str) -> None:
        if len(name := name.lower()) > 1 + _has_case(name) and any(map(str.isalpha, name)):
            (self._words if _has_case(name) and name.isalpha() else self._phrases)[name] = mask

    def _study(self, sentences: Sequence[str]) -> None:
        lower, capitalised, titled = Counter[str](), Counter[str](), Counter[str]()
        for sentence in sentences:
            lower.update(_LOWER_WORD.findall(sentence))
            for run in _RUN.findall(sentence):
                capitalised.update(words := _WORD_IN_RUN.findall(run))
                if len(words) > 1 and (surname := _titled(words)):
                    titled[surname] += 1
            for name in () if sentence.isascii() else _KOREAN_TITLED.findall(sentence):
                self._add(name, NAME)
        #: Words that have a capital only because they begin a sentence.
        self._ordinary = {w for w, count in lower.items() if 2 * count > capitalised[w.title()]}
        for name, count in titled.items():
            if count >= _TITLED_SHARE * (capitalised[name] + lower[name.lower()]):
                self._add(name, NAME)

    def _in_run(self, run: "regex.Match[str]") -> str:
        text, words = run[0], list(_WORD_IN_RUN.finditer(run[0]))
        if run.start() <= 1 and words[0][0].lower() in self._ordinary:
            words = words[1:]
        while words:
            last = words.pop()
            if not (mask := self._words.get(last[0].lower())):
                continue
            start = last.start()
            for _ in range(2 * (mask == NAME)):
                before = words[-1][0].lower() if words else ""
                if not before or before in _NOT_GIVEN_NAMES or self._words.get(before) == PARTY:
                    break
                start = words.pop().start()
            text = text[:start] + mask + text[last.end() :]
        return text

    def _without_phrases(self, text: str) -> str:
        pieces, done = [], 0
        for start in (found.start() for found in _WORD_START.finditer(text)):
            for end in (start + length for length in self._lengths if start >= done):
                mask, after = self._phrases.get(text[start:end].lower()), text[end : end + 1]
                # A Korean name takes its particle with no space.
                if mask and (not after.isalnum() or "가" <= after <= "힣"):
                    pieces += [text[done:start], mask]
                    done = end
        return "".join([*pieces, text[done:]])

    def __call__(self, sentence: str) -> str:
        text = _RUN.sub(self._in_run, _AFFILIATION.sub("", sentence))
        return (
            self._without_phrases(text) if self._has_cased_phrases or not text.isascii() else text
        )
