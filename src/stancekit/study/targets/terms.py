"""The words and short phrases that a sample's posts share. Any of them may name a subject."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import MultiLabelBinarizer

from stancekit.core.answers import Array
from stancekit.knowledge.entities import LONGEST_NAME, Entity
from stancekit.text.tags import UNSPACED
from stancekit.text.words import words_in

_MOST_TERMS, _MOST_WORDS, _MOST_UNSPACED = 2_500, 3, 5
_NEARLY_ALL = 0.95
_UNSPACED = regex.compile(rf"[{UNSPACED}ー]")
_POSSESSIVE = regex.compile(r"['’]s$")
_FILLERS = ENGLISH_STOP_WORDS | {"rt", "just", "like", "did", "does"}


@dataclass(frozen=True)
class Terms:
    """`names` holds each term's commonest spelling, and `posts[term]` marks those that use it."""

    names: list[str]
    posts: sparse.csr_matrix


@lru_cache(50_000)
def _key(word: str) -> str:
    return Entity.named(word).key


def _can_end_a_term(word: str) -> bool:
    word = _POSSESSIVE.sub("", word).casefold()
    if word in _FILLERS or "'" in word or "’" in word or not any(map(str.isalpha, word)):
        return False
    return len(word) > 1 or bool(_UNSPACED.match(word))


def _terms_in(text: str) -> Iterator[tuple[str, str]]:
    """Keys, which the spellings of one term share, each with its spelling here."""
    spans = words_in(text)
    words = [text[start:end] for start, end in spans]
    keys, can_end = list(map(_key, words)), list(map(_can_end_a_term, words))
    joined = [text[left[1] : right[0]] in ("", " ", "-") for left, right in pairwise(spans)]
    for first in (place for place, is_so in enumerate(can_end) if is_so):
        # Where a script has no spaces, each character counts as a word, and one says too little.
        least, most = (2, _MOST_UNSPACED) if _UNSPACED.match(words[first]) else (1, _MOST_WORDS)
        for last in range(first, min(first + most, len(words))):
            if not keys[last] or (last > first and not joined[last - 1]):
                break
            spelling = _POSSESSIVE.sub("", text[spans[first][0] : spans[last][1]])
            if can_end[last] and last - first + 1 >= least and len(spelling) <= LONGEST_NAME:
                yield "".join(keys[first : last + 1]), spelling


def terms_of(texts: Sequence[str], least_posts: int) -> Terms:
    """The commonest terms, from texts whose hashtags and mentions are split into words."""
    used = [dict(_terms_in(text)) for text in texts]
    counts = Counter(key for own in used for key in own)
    keys = [key for key, count in counts.most_common(_MOST_TERMS) if count >= least_posts]
    spellings: dict[str, Counter[str]] = {key: Counter() for key in keys}
    kept = [[key for key in own if key in spellings] for own in used]
    for own, own_keys in zip(used, kept, strict=True):
        for key in own_keys:
            spellings[key][own[key]] += 1
    posts = MultiLabelBinarizer(classes=keys, sparse_output=True).fit_transform(kept).T.tocsr()
    names = [spellings[key].most_common(1)[0][0] for key in keys]
    # "New York" is a scrap where nearly all who write it go on with "Times".
    scraps = {
        part
        for key, name in zip(keys, names, strict=True)
        for part, spelling in _terms_in(name)
        if part != key and len(words_in(spelling)) > 1 and counts[key] >= _NEARLY_ALL * counts[part]
    }
    whole = [place for place, key in enumerate(keys) if key not in scraps]
    return Terms([names[place] for place in whole], posts[whole])


def uses(texts: Sequence[str], spellings: Sequence[Sequence[str]]) -> Array:
    """Whether each text has any of each subject's spellings."""
    wanted = [{"".join(_key(s[a:b]) for a, b in words_in(s)) for s in own} for own in spellings]
    keys = ({key for key, _ in _terms_in(text)} for text in texts)
    found = [[not own.isdisjoint(subject) for subject in wanted] for own in keys]
    return np.array(found, bool).reshape(len(texts), len(spellings))
