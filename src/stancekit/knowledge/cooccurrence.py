"""Inside knowledge of hashtags: the graph of the words and hashtags that share posts."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex
from safetensors.numpy import load, save
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from stancekit.core.answers import Array
from stancekit.knowledge.entities import hashtags_in
from stancekit.text.normalise import without_tags

#: The edges that a node keeps, so that a subgraph stays small whatever the corpus.
NEIGHBOURS = 16
_MOST_NODES, _MOST_WORDS_IN_A_POST, _NODES_AT_A_TIME = 60_000, 64, 2_000
# What one post shows is no more than a new post shows of its own hashtag.
_LEAST_POSTS = 2
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]{2,29}")
_TERMS, _EDGES = "terms.json", "graph.safetensors"


def terms_of(text: str) -> list[str]:
    """A post's hashtags, each as # and its key, and then its words."""
    words = dict.fromkeys(_WORD.findall(without_tags(text).casefold()))
    telling = [word for word in words if word not in ENGLISH_STOP_WORDS]
    return [f"#{tag.key}" for tag in hashtags_in(text)] + telling[:_MOST_WORDS_IN_A_POST]


class Neighbourhood(NamedTuple):
    """The part of a subgraph's normalised adjacency that two layers carry to its centre.

    Row 0 is the centre's and the others are its neighbours'. Each row names a node and then
    that node's own neighbours. The node -1 is a centre that the graph does not hold.
    """

    nodes: Array
    weights: Array


@dataclass(frozen=True)
class Cooccurrence:
    """For each term: its number of posts, its neighbours, and weights that are 0 for padding."""

    terms: list[str]
    posts: Array
    neighbours: Array
    weights: Array

    @classmethod
    def of(cls, texts: Iterable[str]) -> Cooccurrence:
        """An edge's weight is the posts that its terms share, over the mean of their own."""
        counter = CountVectorizer(analyzer=terms_of, binary=True, dtype=np.float32)
        try:
            present = counter.fit_transform(texts)
        except ValueError:  # No post has a term.
            return cls._without_edges([], np.zeros(0))
        posts = np.asarray(present.sum(0)).ravel()
        kept = np.argsort(-posts, kind="stable")[: min(_MOST_NODES, (posts >= _LEAST_POSTS).sum())]
        graph = cls._without_edges(counter.get_feature_names_out()[kept].tolist(), posts[kept])
        scaled = present[:, kept].multiply(posts[kept] ** -0.5).tocsr()
        by_term = scaled.T.tocsr()
        for start in range(0, len(kept), _NODES_AT_A_TIME):
            shared = by_term[start : start + _NODES_AT_A_TIME] @ scaled
            for node, span in enumerate(
                map(slice, shared.indptr, shared.indptr[1:], strict=False), start
            ):
                graph._link(node, shared.indices[span], shared.data[span])
        return graph

    @classmethod
    def _without_edges(cls, terms: list[str], posts: Array) -> Cooccurrence:
        own = np.repeat(np.arange(len(terms), dtype=np.int32)[:, None], NEIGHBOURS, 1)
        return cls(terms, posts.astype(np.int32), own, np.zeros(own.shape, np.float32))

    def _link(self, node: int, others: Array, weights: Array) -> None:
        others, weights = _strongest(others[others != node], weights[others != node])
        self.neighbours[node, : len(others)], self.weights[node, : len(others)] = others, weights

    @cached_property
    def node_of(self) -> dict[str, int]:
        return {term: node for node, term in enumerate(self.terms)}

    def near(self, term: str) -> list[str]:
        """The term's neighbours, the strongest first."""
        if (node := self.node_of.get(term)) is None:
            return []
        return [self.terms[other] for other in self.neighbours[node][self.weights[node] > 0]]

    def _edges_of(self, term: str, beside: Sequence[str]) -> tuple[int, Array, Array]:
        if (node := self.node_of.get(term)) is not None:
            return node, self.neighbours[node], self.weights[node]
        known = np.array([self.node_of[t] for t in beside if t in self.node_of], int)
        others, weights = _strongest(known, self.posts[known] ** -0.5)
        padding = (0, NEIGHBOURS - len(others))
        return -1, np.pad(others, padding, constant_values=-1), np.pad(weights, padding)

    def neighbourhood(self, term: str, beside: Sequence[str], hops: int) -> Neighbourhood:
        """A term that the graph lacks is joined to the terms `beside` it in its own post."""
        centre, first, first_weights = self._edges_of(term, beside)
        nodes = np.union1d(first, [centre])
        for _ in range(hops - 1):
            nodes = np.union1d(nodes, self.neighbours[nodes[nodes >= 0]])
        known = nodes[nodes >= 0]
        edges, weights = self.neighbours[known], self.weights[known]
        if centre < 0:
            edges, weights = np.vstack([first, edges]), np.vstack([first_weights, weights])
        edges = np.column_stack([nodes, edges])
        weights = np.column_stack([np.ones(len(nodes)), weights])
        places = np.searchsorted(nodes, edges).clip(max=len(nodes) - 1)
        weights *= nodes[places] == edges
        scale = weights.sum(1) ** -0.5
        rows = np.searchsorted(nodes, [centre, *first])
        normalised = scale[rows, None] * weights[rows] * scale[places[rows]]
        return Neighbourhood(edges[rows], normalised.astype(np.float32))

    def to_files(self) -> dict[str, bytes]:
        arrays = {"posts": self.posts, "neighbours": self.neighbours, "weights": self.weights}
        return {_TERMS: json.dumps(self.terms).encode(), _EDGES: save(arrays)}

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> Cooccurrence:
        return cls(json.loads(files[_TERMS]), **load(files[_EDGES]))


def _strongest(nodes: Array, weights: Array) -> tuple[Array, Array]:
    if len(nodes) > NEIGHBOURS:
        strong = weights >= np.partition(weights, -NEIGHBOURS)[-NEIGHBOURS]
        nodes, weights = nodes[strong], weights[strong]
    order = np.lexsort((nodes, -weights))[:NEIGHBOURS]
    return nodes[order], weights[order]
