"""Find out whom a corpus names, from the titles that it gives them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.util import find_spec

import regex

from stancekit.text.masking import RUN, WORD_IN_RUN, Usage, titled_name
from stancekit.text.sentences import HANGUL, kiwi

_MOST_STUDIED = 200_000
_LEAST_TITLED, _TITLED_SHARE, _KOREAN_TITLED_SHARE = 3, 0.1, 0.5
# An address writes a name in lower case, which makes no ordinary word of it.
_LOWER_WORD = regex.compile(r"(?<![\w./@])\p{Ll}++(?![@/]|\.\w)")
_KOREAN_TITLED = regex.compile(
    r"\b([김이박최정강조윤장임한오서신권황안송전홍유고문양손배백허남심노하곽성차주우구민류나진지엄채원천방"
    r"공현함변염여추도소석선설마길연위표명기반왕금옥육인맹제모탁국어은편용]\p{Hangul}{2})"
    # Parties end in 당, and committees in 위 or 회.
    r"(?<![당위회]) (?:의원|대변인|원내대표|대표|위원(?!회))"
)
_KOREAN_START = regex.compile(r"\b\p{Hangul}{3}")


def _tags_of(name: regex.Match[str]) -> set[str]:
    """Kiwi reads the whole sentence, since alone it takes any strange word for a name."""
    if not find_spec("kiwipiepy"):  # A corpus in another language may cite a Korean name.
        return {"NNG"}
    tokens = kiwi().tokenize(name.string)
    return {token.tag for token in tokens if name.start(1) <= token.start < name.end(1)}


def _korean_names(sentences: Sequence[str]) -> Iterator[str]:
    uses, titled, first = Counter[str](), Counter[str](), dict[str, "regex.Match[str]"]()
    for sentence in sentences:
        uses.update(_KOREAN_START.findall(sentence))
        for found in _KOREAN_TITLED.finditer(sentence):
            titled[found[1]] += 1
            first.setdefault(found[1], found)
    for name, count in titled.items():
        if count < _TITLED_SHARE * uses[name]:
            continue
        # Kiwi parts some names into other words, though seldom into a word and its ending.
        is_habit = count >= max(_LEAST_TITLED, _KOREAN_TITLED_SHARE * uses[name])
        tags = _tags_of(first[name])
        if tags == {"NNP"} or (is_habit and not any(tag[0] in "JE" for tag in tags)):
            yield name


def usage_of(sentences: Sequence[str]) -> Usage:
    sentences = sentences[:: len(sentences) // _MOST_STUDIED + 1]
    lower, capitalised, titled = Counter[str](), Counter[str](), Counter[str]()
    full_names = set[tuple[str, str]]()
    for sentence in sentences:
        lower.update(_LOWER_WORD.findall(sentence))
        for run in RUN.findall(sentence):
            capitalised.update(words := [word.lower() for word in WORD_IN_RUN.findall(run)])
            if len(words) > 1 and (name := titled_name(words)):
                # A name in capitals is more likely an acronym, or part of a headline.
                titled[name[-1]] += name[-1].upper() not in run
                full_names.update((given, name[-1]) for given in name[:-1])
    surnames = {
        name
        for name, count in titled.items()
        if count >= max(_LEAST_TITLED, _TITLED_SHARE * (capitalised[name] + lower[name]))
    }
    korean = [text for text in sentences if not text.isascii() and HANGUL.search(text)]
    return Usage(
        surnames | set(_korean_names(korean)),
        {given for given, surname in full_names if surname in surnames},
        {word for word, count in lower.items() if 2 * count > capitalised[word]},
    )
