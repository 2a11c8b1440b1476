"""Cluster posts, name each cluster by one of its terms, and merge those of one subject."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from stancekit.core.answers import Array
from stancekit.nn.sentences import unit
from stancekit.study.targets.terms import Terms, terms_of, uses
from stancekit.text.words import words_in

Encode = Callable[[Sequence[str]], Array]

_POSTS_IN_A_CLUSTER, _MOST_ALIASES = 25, 3
#: The cosines from which two names are one subject, and one is another's alias.
_SYNONYM, _ALIAS = 0.62, 0.8
#: The same for the centres of the posts that use them.
_LIKE_POSTS, _SAME_POSTS = 0.4, 0.8
_CENTRE, _MENTION, _LEAST_FIT = 0.7, 0.15, 0.3
#: A longer name is taken where this share of the shorter one's posts have it.
_USUAL = 0.3


@dataclass(frozen=True)
class Subjects:
    names: list[str]
    aliases: list[list[str]]
    name_vectors: Array
    #: Of each subject's posts, measured from the `mean` of all posts.
    centres: Array
    mean: Array

    def only(self, places: Sequence[int]) -> Subjects:
        names, aliases = [self.names[p] for p in places], [self.aliases[p] for p in places]
        own = list(places)
        return Subjects(names, aliases, self.name_vectors[own], self.centres[own], self.mean)

    def assign(self, texts: Sequence[str], vectors: Array) -> Array:
        """Each post's subject, or -1 for a stray."""
        if not self.names:
            return np.full(len(texts), -1)
        spellings = [[name, *own] for name, own in zip(self.names, self.aliases, strict=True)]
        fits = vectors @ self.name_vectors.T + _CENTRE * unit(vectors - self.mean) @ self.centres.T
        fits += _MENTION * uses(texts, spellings)
        return np.where(fits.max(1) >= _LEAST_FIT, fits.argmax(1), -1)


def _words(name: str) -> set[str]:
    return {name[start:end].casefold() for start, end in words_in(name)}


def _named_clusters(vectors: Array, terms: Terms, names: Array, count: int, seed: int) -> list[int]:
    """For each cluster, the term that many of its posts use, and that means what they say."""
    centred = unit(vectors - vectors.mean(0))
    clusters = KMeans(count, n_init=3, random_state=seed).fit_predict(centred)
    members = np.eye(count)[clusters]
    centres = unit(members.T @ centred)
    inside = terms.posts @ members
    shares, sizes = inside / members.sum(0).clip(1), terms.posts.getnnz(1)[:, None]
    lift = (shares - sizes / len(vectors)).clip(0)
    # A term is all the more a subject where its posts, in any cluster, are alike.
    alike = np.linalg.norm(terms.posts @ centred / sizes, axis=1, keepdims=True)
    scores = np.sqrt(lift) * (names @ centres.T).clip(0) * np.sqrt(alike)
    order = np.argsort(-scores.max(0) * np.sqrt(members.sum(0)), kind="stable")
    return [int(scores[:, own].argmax()) for own in order if scores[:, own].max() > 0]


def _usual(term: int, terms: Terms, names: Array) -> int:
    """Ada Lovelace for Lovelace, if people often write that, and for the real Ada Lovelace."""
    sizes, own = terms.posts.getnnz(1), _words(terms.names[term])
    for other in np.flatnonzero(names @ names[term] >= _SYNONYM).tolist():
        words = _words(terms.names[other])
        is_fuller = len(own) == 1 and own < words and sizes[other] >= _USUAL * sizes[term]
        is_padded = terms.names[term][0].islower() and terms.names[other][0].isupper()
        if is_fuller or (is_padded and len(words) > 1 and words < own):
            return int(other)
    return term


def _aliases(head: int, terms: Terms, names: Array, centres: Array) -> list[str]:
    """No longer than the name, since words that are added to it can turn its sense."""
    own = _words(terms.names[head])
    near = np.flatnonzero(
        (names @ names[head] >= _ALIAS) & (centres @ centres[head] >= _SAME_POSTS)
    )
    found = [terms.names[other] for other in near]
    return [n for n in found if _words(n) < own or (len(_words(n)) == 1 and _words(n) != own)][
        :_MOST_ALIASES
    ]


def find(texts: Sequence[str], vectors: Array, encode: Encode, wanted: int, seed: int) -> Subjects:
    terms, mean = terms_of(texts, max(2, len(texts) // 1_000)), vectors.mean(0)
    if not terms.names:
        return Subjects([], [], vectors[:0], vectors[:0], mean)
    names, centres = encode(terms.names), unit(terms.posts @ unit(vectors - mean))
    count = min(max(40, 2 * wanted), max(4, len(texts) // _POSTS_IN_A_CLUSTER))
    groups: dict[int, set[int]] = {}
    for term in _named_clusters(vectors, terms, names, count, seed):
        own, heads = [_usual(term, terms, names), term], list(groups)
        likeness, overlap = ((v[own] @ v[heads].T).max(0) for v in (names, centres))
        same = np.flatnonzero(
            (likeness >= _ALIAS) | ((likeness >= _SYNONYM) & (overlap >= _LIKE_POSTS))
        )
        groups.setdefault(heads[same[0]] if len(same) else own[0], set()).update(own)
    sums = np.array([centres[sorted(group)].sum(0) for group in groups.values()])
    return Subjects(
        [terms.names[head] for head in groups],
        [_aliases(head, terms, names, centres) for head in groups],
        names[list(groups)],
        unit(sums.reshape(len(groups), len(mean))),
        mean,
    )
