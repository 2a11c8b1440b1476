"""What each side says: its telling words and hashtags, and its typical and borderline posts."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from stancekit.core.answers import Array
from stancekit.io.pseudonyms import with_hidden_mentions
from stancekit.stats.picking import margins
from stancekit.study.finding.population import Population
from stancekit.text.language import direction_of
from stancekit.text.normalise import for_comparing, without_markup
from stancekit.text.words import words_in

_WORDS, _AUTHORS, _LONGEST = 12, 5, 500
_TYPICAL = (0.15, 0.3, 0.45)
_ADDRESS = re.compile(r"(?<!\S)\S*(?:://|\bwww\.|\w\.[a-z]{2,}/|\w@[\w-]+\.\w)\S*", re.IGNORECASE)
_LEAST_POSTS, _LEAST_SCORE = 3, 1.5


@dataclass(frozen=True)
class Quoted:
    #: The text in stretches, and whether each is a telling word.
    runs: list[tuple[str, bool]]
    direction: str
    note: str


@dataclass(frozen=True)
class Side:
    label: str
    words: list[str]
    hashtags: list[str]
    authors: list[str]
    posts: list[Quoted]


def _shown(text: str, with_authors: bool) -> str:
    text = without_markup(text[: 4 * _LONGEST]).strip()
    text = text if with_authors else with_hidden_mentions(_ADDRESS.sub("…", text))
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"


def _terms(text: str) -> set[str]:
    words = (text[start:end].casefold() for start, end in words_in(text))
    return {w for w in words if w not in ENGLISH_STOP_WORDS and w[0] not in "@＠" and len(w) <= 40}


def _telling(own: Counter[str], posts: int, every: Counter[str], total: int) -> list[str]:
    """By the z-score of the log odds that a post of this side holds the term."""

    def score(term: str) -> float:
        table = own[term], posts - own[term], every[term] - own[term]
        a, b, c, d = (count + 0.5 for count in (*table, total - sum(table)))
        return math.log(a * d / (b * c)) / math.sqrt(1 / a + 1 / b + 1 / c + 1 / d)

    scores = {term: score(term) for term, count in own.items() if count >= _LEAST_POSTS}
    ranked = sorted(scores, key=lambda term: (-scores[term], term))
    return [term for term in ranked if scores[term] >= _LEAST_SCORE]


def _quoted(text: str, telling: Iterable[str], note: str) -> Quoted:
    runs, done, marked = [], 0, set(telling)
    for start, end in words_in(text):
        if text[start:end].casefold() in marked:
            runs += [(text[done:start], False), (text[start:end], True)]
            done = end
    return Quoted([*runs, (text[done:], False)], direction_of(text), note)


def _most_active(population: Population, rows: Array) -> list[str]:
    authors = population.authors
    sizes = np.bincount(authors.codes[rows], minlength=len(authors.names))[: len(authors.names)]
    top = np.argsort(-sizes, kind="stable")[:_AUTHORS]
    return [f"{authors.names[code]} ({sizes[code]:,})" for code in top if sizes[code]]


def sides_of(
    population: Population, every: Array, sample: Array, texts: Sequence[str], with_authors: bool
) -> list[Side]:
    """`every` holds one target's answered rows, and `texts` belong to the `sample` of them."""
    # A post that is copied a thousand times should not make its words telling.
    distinct = list({for_comparing(text): place for place, text in enumerate(texts)}.values())
    sample, shown = sample[distinct], [_shown(texts[place], with_authors) for place in distinct]
    answers, terms = population.answers.take(sample), list(map(_terms, shown))
    counts, leads = Counter(term for own in terms for term in own), margins(answers.probabilities)
    sides = []
    for number, label in enumerate(population.labels):
        if not len(places := np.flatnonzero(answers.chosen == number)):
            continue
        own = Counter(term for place in places for term in terms[place])
        telling = _telling(own, len(places), counts, len(terms))
        words, tags = (
            [t for t in telling if (t[0] in "#＃") == is_tag] for is_tag in (False, True)
        )
        ranked = places[np.argsort(-leads[places], kind="stable")]
        # The surest posts are freaks, so typical ones come from further down the surer half.
        picks = {ranked[int(rank * len(ranked))]: "typical" for rank in _TYPICAL}
        if np.isfinite(leads[ranked[-1]]) and leads[ranked[-1]] < 0.5:
            picks[ranked[-1]] = "borderline"
        posts = []
        for place, kind in picks.items():
            share, notes = answers.probabilities[place, number], [kind]
            notes += [f"{share:.2f}"] * bool(np.isfinite(share))
            if with_authors:
                notes += population.authors.names[population.authors.codes[sample[place]] :][:1]
            posts.append(_quoted(shown[place], telling[: 4 * _WORDS], ", ".join(notes)))
        theirs = every[population.answers.chosen[every] == number]
        authors = _most_active(population, theirs) if with_authors else []
        sides.append(Side(label, words[:_WORDS], tags[:_WORDS], authors, posts))
    return sides
