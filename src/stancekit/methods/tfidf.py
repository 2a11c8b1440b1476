"""Logistic regression on words and pieces of words: seconds to train, in any language."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from pydantic import Field
from safetensors.numpy import load, save
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from stancekit.core.answers import Answers, Array
from stancekit.core.evidence import Evidence
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods.base import WEIGHTS, Method, Options, Training
from stancekit.text.words import BETWEEN_SPACES

_HASHES = 2**20
_WIDTH = 2 * _HASHES + 1
_ROWS_FOR_OWN_WEIGHTS = 20
_MOST_CHARACTERS = 20_000
# Hashed terms need no vocabulary, so a saved model holds no word of the posts.
_VIEWS = [
    HashingVectorizer(n_features=_HASHES, alternate_sign=False, norm=None, **view)
    for view in ({"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (3, 5)})
]

_WORD_PAIRS = HashingVectorizer(
    n_features=_HASHES, alternate_sign=False, norm=None, ngram_range=(2, 2)
)


class TfidfOptions(Options):
    #: The inverse of the penalty on weights.
    c: float = Field(3.0, gt=0)


def _counts(examples: Sequence[Example]) -> list[sparse.csr_matrix]:
    texts = [example.post.text[:_MOST_CHARACTERS] for example in examples]
    return [view.transform(texts) for view in _VIEWS]


def _terms_by_stretch(texts: Sequence[str]) -> tuple[list[tuple[int, int, int]], sparse.coo_matrix]:
    """Each stretch between spaces and then each pair of them, with the terms that it holds.

    A stretch is its text's place, its start and its end.
    """

    def held(views: list[HashingVectorizer], spans: list[tuple[int, int, int]]) -> list[Any]:
        numbers: dict[str, int] = {}
        rows = [numbers.setdefault(texts[n][start:end], len(numbers)) for n, start, end in spans]
        return [view.transform([*numbers, ""])[rows] for view in views]

    spans = [
        (place, *stretch.span())
        for place, text in enumerate(texts)
        for stretch in BETWEEN_SPACES.finditer(text, endpos=_MOST_CHARACTERS)
    ]
    pairs = [(one[0], one[1], other[2]) for one, other in pairwise(spans) if one[0] == other[0]]
    blocks = [held(_VIEWS, spans), [*held([_WORD_PAIRS], pairs), None]]
    return spans + pairs, sparse.bmat(blocks, "coo")


def _places(known: Array, wanted: Array) -> tuple[Array, Array]:
    places = np.searchsorted(known, wanted).clip(max=len(known) - 1)
    return places, known[places] == wanted


def _features(
    counts: list[sparse.csr_matrix], owners: Array, idf: Array
) -> tuple[Array, Array, Array]:
    """Rows, columns and values. A post has each feature twice: for all targets, and for its own."""
    views = []
    for matrix, weights in zip(counts, idf, strict=True):
        matrix.data = (1 + np.log(matrix.data)) * weights[matrix.indices]
        views.append(normalize(matrix))
    shared = sparse.hstack([*views, np.ones((len(owners), 1))]).tocoo()
    own = owners[shared.row] > 0
    rows = np.concatenate([shared.row, shared.row[own]])
    columns = np.concatenate([shared.col, shared.col[own] + owners[shared.row[own]] * _WIDTH])
    return rows, columns, np.concatenate([shared.data, shared.data[own]])


def _idf(terms: Array, rows_with_term: Array, rows: int) -> Array:
    frequencies = np.zeros(2 * _HASHES)
    frequencies[terms] = rows_with_term
    return np.asarray(np.log((1 + rows) / (1 + frequencies)) + 1).reshape(2, -1)


def _owners(examples: Sequence[Example], targets: Sequence[str]) -> Array:
    number_of = {target: number for number, target in enumerate(targets, 1)}
    return np.array([number_of.get(e.target_name.casefold(), 0) for e in examples], np.int64)


class Tfidf(Method):
    name = "tfidf"
    options_type = TfidfOptions
    chunk_size, remembers = 1_000_000, False

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        self._stored = stored = load(contents.files[WEIGHTS])
        self._idf = _idf(stored["terms"], stored["rows_with_term"], contents.manifest["rows"])

    @classmethod
    def fit(cls, training: Training, options: TfidfOptions, runtime: Runtime) -> Self:
        examples = training.train
        sizes = Counter(example.target_name.casefold() for example in examples)
        targets = [
            name for name, size in sizes.items() if _ROWS_FOR_OWN_WEIGHTS <= size < len(examples)
        ]
        counts = _counts(examples)
        terms, rows_with_term = np.unique(sparse.hstack(counts).tocsr().indices, return_counts=True)
        idf = _idf(terms, rows_with_term, len(examples))
        rows, columns, values = _features(counts, _owners(examples, targets), idf)
        used, columns = np.unique(columns, return_inverse=True)
        regression = LogisticRegression(
            alpha=1 / options.c, class_weight="balanced", max_iter=300, tol=1e-3
        )
        regression.fit(sparse.csr_matrix((values, (rows, columns))), training.classes(examples))
        weights = np.hstack([regression.coef_, regression.intercept_[:, None]]).T
        if weights.shape[1] == 1:
            weights = np.hstack([-weights, weights]) / 2
        tensors = {"terms": terms, "rows_with_term": rows_with_term, "columns": used}
        tensors["weights"] = np.ascontiguousarray(weights, np.float32)
        manifest = cls.manifest(training, options, rows=len(examples), targets=targets)
        return cls(Contents(manifest, {WEIGHTS: save(tensors)}), runtime)

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        owners, weights = _owners(batch, self.contents.manifest["targets"]), self._stored["weights"]
        rows, columns, values = _features(_counts(batch), owners, self._idf)
        places, known = _places(self._stored["columns"], columns)
        shape = len(batch), len(weights)
        matrix = sparse.coo_matrix((values[known], (rows[known], places[known])), shape)
        answers = self.answers_from(matrix @ weights + weights[-1])
        answers.cut = np.array([len(example.post.text) > _MOST_CHARACTERS for example in batch])
        return answers

    def explain(
        self, batch: Sequence[Example], labels: Sequence[str], context: object = None
    ) -> Sequence[Evidence | None]:
        """A term's part in the label's lead over the mean, shared among the places that hold it."""
        owners, weights = _owners(batch, self.contents.manifest["targets"]), self._stored["weights"]
        rows, columns, values = _features(_counts(batch), owners, self._idf)
        places, known = _places(self._stored["columns"], columns)
        chosen = np.array(list(map(self.labels.index, labels)))[rows]
        leads = values * known * (weights[places, chosen] - weights[places].mean(1))
        # One number for a row and a term together.
        terms, term_of = np.unique(rows * np.int64(_WIDTH) + columns % _WIDTH, return_inverse=True)
        parts = np.bincount(term_of, leads)
        spans, held = _terms_by_stretch([example.post.text for example in batch])
        row_of = np.array([span[0] for span in spans], np.int64)
        places, known = _places(terms, row_of[held.row] * _WIDTH + held.col)
        counts = held.data * known
        shares = counts / np.bincount(places, counts)[places].clip(min=1)
        sums = np.bincount(held.row, shares * parts[places], len(spans)).tolist()
        pieces: list[list[tuple[int, int, float]]] = [[] for _ in batch]
        for (row, start, end), part in zip(spans, sums, strict=True):
            pieces[row].append((start, end, part))
        return [Evidence("weights", own) for own in pieces]
