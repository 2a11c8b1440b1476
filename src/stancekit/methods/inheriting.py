"""Let a model that reads one post at a time follow a thread.

Shown a parent beside a reply, such a model takes the parent's stance for the reply's. So the two
are judged apart: a reply that agrees takes its parent's side, and one that disagrees the other.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from stancekit.core.answers import Answers
from stancekit.core.post import Example, Target
from stancekit.text import threads

_PARENT = Target("the previous comment")
_MOST_STEPS = 3
#: Less probability than this is not worth a pass.
_LEAST_AT_STAKE = 0.05


def _answered(example: Example, tokens: int) -> Example | None:
    """The post that this one replies to or else quotes, as an example of its own."""
    nearest = replace(
        example, thread=example.thread[:1], quoted=None if example.thread else example.quoted
    )
    found = [turn for turn in threads.turns(nearest, tokens) if turn.text]
    if not found:
        return None
    return Example(
        replace(found[0].post, text=found[0].text),
        example.target,
        thread=example.thread[1:_MOST_STEPS],
    )


def with_threads(
    alone: Callable[[Sequence[Example]], Answers], batch: Sequence[Example], tokens: int
) -> Answers:
    """`alone` gives favor, against and neutral. Only what it leaves to neutral can be moved."""
    answers = alone([replace(example, thread=(), quoted=None) for example in batch])
    shares = answers.probabilities
    parents = {
        row: parent
        for row, example in enumerate(batch)
        if shares[row, 2] > _LEAST_AT_STAKE and (parent := _answered(example, tokens))
    }
    if not parents:
        return answers
    rows = np.array(list(parents))
    asked = [Example(batch[row].post, _PARENT, original=batch[row].original) for row in parents]
    agreement = alone(asked).probabilities @ [1, -1, 0]
    # Squared, since a reply that only asks or jokes still leans a little.
    moved = shares[rows, 2] * agreement**2
    if not (counts := moved > _LEAST_AT_STAKE).any():
        return answers
    rows, agreement, moved = rows[counts], agreement[counts], moved[counts]
    theirs = with_threads(alone, [parents[row] for row in rows.tolist()], tokens).probabilities
    sides = np.nan_to_num(theirs[:, :2])
    gained = moved[:, None] * np.where(agreement[:, None] > 0, sides, sides[:, ::-1])
    shares[rows] += np.column_stack([gained, -gained.sum(1)])
    answers.chosen[rows] = shares[rows].argmax(1)
    return answers
