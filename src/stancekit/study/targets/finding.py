"""Find a corpus's subjects in a sample, and rank those on which people take sides first."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stancekit import methods
from stancekit.core.answers import Array
from stancekit.core.errors import InputError, counted
from stancekit.core.labels import AGAINST, FAVOR
from stancekit.core.model import Model
from stancekit.core.post import Example, Post, Target
from stancekit.io import cells
from stancekit.io.corpus import Corpus
from stancekit.io.findings import notes_on
from stancekit.jobs.answering import answer_all
from stancekit.knowledge.entities import LONGEST_NAME, Entity
from stancekit.llm import prompts
from stancekit.llm.client import Llm
from stancekit.methods import routing
from stancekit.methods.base import Training
from stancekit.nn.backbone import MULTILINGUAL_SENTENCES, SENTENCES, Backbone
from stancekit.nn.sentences import SentenceEncoder
from stancekit.stats.reservoir import sample_of
from stancekit.study.call import Call
from stancekit.study.targets import subjects as clustering
from stancekit.study.targets.subjects import Subjects
from stancekit.study.targets.suggestions import Suggestion, Suggestions
from stancekit.text.normalise import for_comparing, for_encoder

LEAST_POSTS, MOST_TARGETS = 20, 100
_JUDGED, _SHOWN_TO_THE_LLM, _LONGEST_POST, _MOST_WORDS = 24, 6, 1_500, 6


def _plain(texts: Sequence[str]) -> list[str]:
    return [for_encoder(text[:_LONGEST_POST]) for text in texts]


def _worded(
    found: Subjects, posts: Sequence[Sequence[str]], llm: Llm, notes: list[str]
) -> Subjects:
    """A name that the LLM fails on, or gives twice, stays as it was found."""
    asked = zip(found.names, posts, strict=True)
    replies = llm.ask([prompts.subject(name, own[:_SHOWN_TO_THE_LLM]) for name, own in asked])
    names, aliases, failed = list(found.names), list(found.aliases), 0
    for place, reply in enumerate(replies):
        name = reply.text.strip().partition("\n")[0].strip(" \"'“”*.")
        key = Entity.named(name).key
        if reply.error or not key or len(name) > LONGEST_NAME or len(name.split()) > _MOST_WORDS:
            failed += 1
        elif key not in {Entity.named(own).key for own in names}:
            aliases[place], names[place] = [names[place], *aliases[place]], name
    notes += [f"The LLM gave no usable name for {counted(failed, 'subject')}."] * bool(failed)
    return replace(found, names=names, aliases=aliases)


def _judged(
    found: Subjects, posts: Sequence[Sequence[str]], model: Model, call: Call
) -> list[Suggestion]:
    examples = [
        Example(Post("", text[:_LONGEST_POST]), Target(name))
        for name, own in zip(found.names, posts, strict=True)
        for text in own
    ]
    answers, start, suggestions = answer_all(model, examples, call.progress), 0, []
    for name, aliases, texts in zip(found.names, found.aliases, posts, strict=True):
        own, start = answers.take(range(start, start + len(texts))), start + len(texts)
        judged, shares, shown = int((own.chosen >= 0).sum()), [], []
        for label in map(model.labels.index, (FAVOR, AGAINST)):
            rows = np.flatnonzero(own.chosen == label)
            shares.append(round(len(rows) / max(1, judged), 4))
            shown.append(
                texts[rows[own.probabilities[rows, label].argmax()]] if len(rows) else None
            )
        suggestions.append(
            Suggestion(name, tuple(aliases), 0, shares[0], shares[1], judged, shown[0], shown[1])
        )
    return suggestions


def _shares(assigned: Array, copies: Array, count: int) -> Array:
    return np.asarray(np.bincount(assigned + 1, copies, count + 1)[1:] / copies.sum())


def find(corpus: Corpus, wanted: int, size: int, seed: int, call: Call) -> Suggestions:
    if not 1 <= wanted <= MOST_TARGETS or not LEAST_POSTS <= size <= 100_000:
        raise InputError(f"-n takes 1 to {MOST_TARGETS}, and --sample {LEAST_POSTS} to 100,000.")
    every = (
        t for block in corpus.blocks() for t in cells.values_of(block.texts.filter(~block.empty))
    )
    copies_of: dict[str, list[str]] = {}
    for text in sample_of(every, size, seed):
        copies_of.setdefault(for_comparing(text), []).append(text)
    texts, copies = (
        [own[0] for own in copies_of.values()],
        np.array(list(map(len, copies_of.values()))),
    )
    if len(texts) < LEAST_POSTS:
        raise InputError(
            f"{corpus.name} has {counted(len(texts), 'distinct post')}, and finding targets takes "
            f"{LEAST_POSTS} or more.\nName a target yourself, with predict -t."
        )
    options, notes = dict(call.options), notes_on(corpus)
    llm = Llm(call.runtime, "") if call.runtime.llm else None
    is_mixed = routing.is_multilingual(
        Training([Example(Post("", t)) for t in texts]), call.runtime
    )
    name = options.pop("encoder", MULTILINGUAL_SENTENCES if is_mixed else SENTENCES)
    model = methods.recipe("nli", options).fit(Training(), call.runtime)
    encoder, plain = SentenceEncoder(Backbone.find(name), call.runtime), _plain(texts)
    vectors = encoder(plain, call.progress)
    found = clustering.find(plain, vectors, encoder, wanted, seed)
    sizes = _shares(found.assign(plain, vectors), copies, len(found.names))
    found = found.only(
        np.argsort(-sizes, kind="stable")[: min(wanted + 10, np.count_nonzero(sizes))].tolist()
    )
    if not found.names:
        raise InputError(f"The posts of {corpus.name} share no subject.\nGive more of them.")
    assigned = found.assign(plain, vectors)
    posts = [
        [texts[n] for n in np.flatnonzero(assigned == own)[:_JUDGED]]
        for own in range(len(found.names))
    ]
    judged = _judged(_worded(found, posts, llm, notes) if llm else found, posts, model, call)
    # The geometric mean is highest where many take a side, and the sides are even.
    dispute = np.array([(own.favor + 0.05) * (own.against + 0.05) for own in judged]) ** 0.5
    sizes = _shares(assigned, copies, len(judged))
    order = np.argsort(-dispute * sizes**0.5, kind="stable")[:wanted].tolist()
    best = found.only(order)
    shares = _shares(best.assign(plain, vectors), copies, len(order)).round(4).tolist()
    return Suggestions(
        [replace(judged[place], share=share) for place, share in zip(order, shares, strict=True)],
        sum(int((~block.empty).sum()) for block in corpus.blocks()),
        int(copies.sum()),
        lambda others: best.assign(own := _plain(others), encoder(own)).tolist(),
        notes,
    )
