"""Explain any model's answers, word by word in the posts as they were written."""

from collections.abc import Sequence

import numpy as np

from stancekit.core.answers import Answers
from stancekit.core.errors import InputError
from stancekit.core.evidence import Evidence
from stancekit.core.model import Model
from stancekit.core.post import Example
from stancekit.core.progress import Progress, silent
from stancekit.io.findings import notes_on
from stancekit.jobs.answering import answer_with, chunk_spans
from stancekit.jobs.job import Job
from stancekit.study import faithfulness
from stancekit.study.explanations import Explanation, Explanations, Word
from stancekit.study.faithfulness import Ask, Weighed, reworded, support
from stancekit.text.words import place_of_quote, weights_of, without_words, words_in

MOST_ROWS = 100_000
#: A longer post loses its words in runs, so that the work does not grow with its length squared.
_MOST_REMOVALS = 100


def _sampled(job: Job, posts: int | None, seed: int) -> list[Example]:
    if posts is not None and posts < 1:
        raise InputError(f"-n was given {posts}. Give 1 or more.")
    count = min(posts or len(job.corpus), len(job.corpus))
    if count * job.per_post > MOST_ROWS:
        raise InputError(
            f"That makes {count * job.per_post:,} rows, and explain takes up to {MOST_ROWS:,}.\n"
            "Take a random sample of the posts, as with -n 200."
        )
    wanted = set(np.random.default_rng(seed).choice(len(job.corpus), count, replace=False).tolist())
    examples = [
        example
        for block in job.corpus.blocks()
        if not wanted.isdisjoint(range(block.start, block.start + len(block)))
        for example in job.examples_in(block)
        if example.post.row in wanted
    ]
    return job.surroundings.attach_all(examples, job.progress)


def _by_removal(example: Example, chosen: int, probability: float, ask: Ask) -> Evidence:
    text = example.post.text
    words = words_in(text)
    size = len(words) // _MOST_REMOVALS + 1
    runs = [words[start : start + size] for start in range(0, len(words), size)]
    answers = ask([reworded(example, without_words(text, run)) for run in runs])
    drops = np.nan_to_num(probability - support(answers, np.full(len(runs), chosen)))
    pieces = [(run[0][0], run[-1][1], drop) for run, drop in zip(runs, drops.tolist(), strict=True)]
    error = "the model failed without some of the words" if answers.failed.any() else None
    return Evidence("removal", pieces, error=error)


def _rows(
    examples: Sequence[Example], answers: Answers, labels: Sequence[str]
) -> list[Explanation]:
    rows = []
    for place, example in enumerate(examples):
        post, chosen = example.post, answers.chosen[place]
        row = Explanation(post.id, example.target_name or None, post.text, answers.status[place])
        if chosen >= 0:
            share = float(answers.probabilities[place, chosen])
            row.predicted_stance, row.decided_by = labels[chosen], answers.decided_by[place]
            row.probability = None if np.isnan(share) else round(share, 6)
        rows.append(row)
    return rows


def _fill(row: Explanation, evidence: Evidence) -> None:
    quoted = {quote: place_of_quote(row.text, quote) for quote in evidence.quotes}
    spans = words_in(row.text)
    weights = weights_of(spans, evidence.pieces)
    # Rounding first keeps the noise of a model that ignores the text from being scaled up to 1.
    weights = weights.round(9) / (np.abs(weights).max(initial=0).round(9) or 1)
    row.words = [
        Word(row.text[start:end], start, end, round(weight, 4))
        for (start, end), weight in zip(spans, weights.tolist(), strict=True)
    ]
    row.weighed_by, row.paths, row.reason = evidence.kind, evidence.paths, evidence.reason
    row.quotes, row.error = {q: span is not None for q, span in quoted.items()}, evidence.error


def explain(job: Job, posts: int | None, seed: int, check: bool) -> Explanations:
    examples = _sampled(job, posts, seed)
    result = explain_examples(
        job.model, examples, job.context, job.progress, seed if check else None
    )
    result.notes += notes_on(job.corpus) + job.surroundings.notes()
    result.failed += job.corpus.unreadable_count
    return result


def explain_examples(
    model: Model,
    examples: Sequence[Example],
    context: object = None,
    progress: Progress = silent,
    check_seed: int | None = None,
) -> Explanations:
    """With a `check_seed`, the words are tested too."""
    answers = answer_with(model, examples, context, progress)
    rows, shares = _rows(examples, answers, model.labels), support(answers, answers.chosen)

    def ask(altered: Sequence[Example]) -> Answers:
        return answer_with(model, altered, context)

    answered, weighed = np.flatnonzero(answers.chosen >= 0).tolist(), []
    # A gradient costs about as much as three answers.
    for start, end in chunk_spans(
        np.array([len(rows[n].text) for n in answered], int), model.chunk_size // 3
    ):
        progress("Explaining", start, len(answered))
        places = answered[start:end]
        labels = [model.labels[answers.chosen[place]] for place in places]
        found = model.explain([examples[place] for place in places], labels, context)
        for place, evidence in zip(places, found, strict=True):
            given = examples[place], int(answers.chosen[place]), float(shares[place])
            _fill(row := rows[place], evidence or _by_removal(*given, ask))
            if check_seed is not None:
                spans = [(word.start, word.end) for word in row.words]
                weighed.append(Weighed(*given, spans, np.array([w.weight for w in row.words])))
    failed = int(answers.failed.sum()) + sum(row.error is not None for row in rows)
    result = Explanations(rows, None, [], failed)
    if check_seed is not None:
        result.check = faithfulness.check(
            weighed,
            [is_there for row in rows for is_there in row.quotes.values()],
            lambda altered: answer_with(model, altered, context, progress, "Checking"),
            check_seed,
        )
    return result
