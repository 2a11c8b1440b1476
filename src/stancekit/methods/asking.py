"""What the methods that ask an LLM share: its replies as answers, and its account of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stancekit.core.answers import OK, Answers, repeated
from stancekit.core.evidence import Evidence
from stancekit.core.post import Example
from stancekit.llm import prompts
from stancekit.llm.chat import Reply
from stancekit.llm.client import Llm
from stancekit.text.words import place_of_quote


def answers_of(replies: Sequence[Reply], labels: Sequence[str], decided_by: str) -> Answers:
    answers = Answers.blank(len(replies), len(labels), OK)
    answers.decided_by = repeated(decided_by, len(replies))
    for row, reply in enumerate(replies):
        if reply.error:
            answers.fail([row], reply.error)
        elif reply.probabilities:
            answers.probabilities[row] = reply.probabilities
            answers.chosen[row] = np.argmax(reply.probabilities)
        else:
            answers.chosen[row] = labels.index(reply.text)
    return answers


def evidence_of(
    llm: Llm,
    batch: Sequence[Example],
    questions: Sequence[tuple[str, tuple[bytes, ...]]],
    labels: Sequence[str],
) -> list[Evidence]:
    """Each question comes with its images."""
    reasons, replies = (
        llm.ask(
            [
                replace(ask(data, label), images=images)
                for (data, images), label in zip(questions, labels, strict=True)
            ]
        )
        for ask in (prompts.reason, prompts.evidence)
    )
    found = []
    for example, reason, reply in zip(batch, reasons, replies, strict=True):
        quotes = [] if reply.error else prompts.quotes_in(reply.text)
        spans = filter(None, (place_of_quote(example.post.text, quote) for quote in quotes))
        pieces = [(start, end, float(end - start)) for start, end in spans]
        said, error = None if reason.error else reason.text, reason.error or reply.error
        found.append(Evidence("quote", pieces, reason=said, quotes=quotes, error=error))
    return found
