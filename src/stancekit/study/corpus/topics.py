"""Topics by LDA. They are found for documents, since a sentence has too few words to show one."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import regex

from stancekit.study.corpus.cleaning import Sentences
from stancekit.text import sentences
from stancekit.text.masking import NAME, PARTY

_MOST_FITTED, _VOCABULARY, _TOP_WORDS = 3_000, 5_000, 12
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]{2,}")


@dataclass(frozen=True)
class Topic:
    number: int
    words: list[str]
    #: Rows of the input.
    documents: list[int]


def _words(text: str) -> list[str]:
    text = text.replace(NAME, " ").replace(PARTY, " ")
    if sentences.script_of(text) == "ko":
        tokens = sentences.kiwi().tokenize(text)
        return [t.form for t in tokens if t.tag in ("NNG", "NNP") and len(t.form) > 1]
    return _WORD.findall(text.lower())


def topics_of(found: Sentences, count: int, seed: int) -> list[Topic]:
    """The largest first. There are none where the documents share too few words."""
    from sklearn.decomposition import LatentDirichletAllocation
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

    held: defaultdict[int, list[str]] = defaultdict(list)
    for place, reason in enumerate(found.reasons):
        if reason in (None, "quotation", "too long"):
            held[found.documents[place]].append(found.texts[place])
    rows, texts = np.array(list(held)), [" ".join(own) for own in held.values()]
    sample = np.random.default_rng(seed).permutation(len(texts))[:_MOST_FITTED]
    counter = CountVectorizer(
        analyzer=lambda text: [word for word in _words(text) if word not in ENGLISH_STOP_WORDS],
        min_df=2,
        # A word in most documents is a stop word, in whatever language.
        max_df=0.25 if len(texts) > 100 else 1.0,
        max_features=_VOCABULARY,
    )
    try:
        counts = counter.fit_transform([texts[place] for place in sample])
    except ValueError:
        return []
    model = LatentDirichletAllocation(count, max_doc_update_iter=30, random_state=seed).fit(counts)
    counts = counter.transform(texts)
    main = np.where(counts.getnnz(1) > 0, model.transform(counts).argmax(1), -1)
    order = np.argsort(-np.bincount(main[main >= 0], minlength=count), kind="stable")
    names = counter.get_feature_names_out()
    return [
        Topic(
            number,
            names[np.argsort(-model.components_[topic])[:_TOP_WORDS]].tolist(),
            rows[main == topic].tolist(),
        )
        for number, topic in enumerate(order, 1)
    ]
