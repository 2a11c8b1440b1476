"""Test explanations: does the answer move more without its top words than without random ones?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stancekit.core.answers import Answers, Array
from stancekit.core.errors import counted
from stancekit.core.post import Example
from stancekit.stats.metrics import mean_interval
from stancekit.text.tables import percent, plain_table
from stancekit.text.words import Span, without_words

#: Runs the model over altered examples.
Ask = Callable[[Sequence[Example]], Answers]

TOP_SHARE = 0.2
_LEAST_WORDS = 3
_TRIALS = ("top words removed", "random words removed", "top words alone", "random words alone")


@dataclass(frozen=True)
class Weighed:
    """An example with its answer, that answer's probability, and its words' weights."""

    example: Example
    chosen: int
    probability: float
    words: list[Span]
    weights: Array


@dataclass
class Check:
    """For each trial: the mean `drop` in the answer's probability, and the share `changed`.

    `lead` is how much more the top words' removal drops it than that of random words.
    """

    rows: int
    trials: dict[str, dict[str, float]]
    lead: float | None
    lead_interval: tuple[float, float] | None
    quotes: int
    quotes_not_in_post: float | None

    def __str__(self) -> str:
        rows = [[name, *map(percent, scores.values())] for name, scores in self.trials.items()]
        header = [counted(self.rows, "row"), "drop in probability", "answers changed, %"]
        lines = [
            plain_table(header, rows)
            if rows
            else f"No post of {_LEAST_WORDS} words or more has one that weighs for its answer."
        ]
        if self.lead_interval:
            low, high = map(percent, self.lead_interval)
            lines.append(
                f"Removing the top fifth of the words costs the answer {percent(self.lead)} points "
                f"more than removing random ones (95% interval {low} to {high})."
            )
        if self.quotes:
            share = percent(self.quotes_not_in_post)
            lines.append(f"Of {counted(self.quotes, 'quote')}, {share}% are not in their post.")
        return "\n".join(lines)


def reworded(example: Example, text: str) -> Example:
    return replace(
        example,
        post=replace(example.post, text=text),
        original=example.original or example.post.text,
    )


def support(answers: Answers, chosen: Array) -> Array:
    """The probability of each given label, which is 1 or 0 where the model gives none."""
    shares = answers.probabilities[np.arange(len(chosen)), chosen]
    shares = np.where(np.isnan(shares), answers.chosen == chosen, shares)
    return np.where(answers.chosen < 0, np.nan, shares)


def _altered(row: Weighed, rng: np.random.Generator) -> list[Example]:
    count = min(max(1, round(TOP_SHARE * len(row.words))), int((row.weights > 0).sum()))
    picks = np.argsort(-row.weights, kind="stable")[:count], rng.permutation(len(row.words))[:count]
    spans, text = [[row.words[n] for n in sorted(pick)] for pick in picks], row.example.post.text
    texts = [without_words(text, own) for own in spans]
    texts += [" ".join(text[start:end] for start, end in own) for own in spans]
    return [reworded(row.example, own) for own in texts]


def check(rows: Sequence[Weighed], quotes: Sequence[bool], ask: Ask, seed: int) -> Check:
    """`quotes` says of each whether its post holds it. A row that fails a trial is left out."""
    rows = [row for row in rows if len(row.words) >= _LEAST_WORDS and (row.weights > 0).any()]
    rng, shape = np.random.default_rng(seed), (len(rows), len(_TRIALS))
    answers = ask([example for row in rows for example in _altered(row, rng)])
    chosen = np.array([row.chosen for row in rows], int).repeat(len(_TRIALS))
    drops = np.array([row.probability for row in rows])[:, None] - support(answers, chosen).reshape(
        shape
    )
    whole = ~np.isnan(drops).any(1)
    drops, changed = drops[whole], (answers.chosen != chosen).reshape(shape)[whole]
    leads = drops[:, 0] - drops[:, 1]
    return Check(
        len(drops),
        {
            name: {"drop": float(drops[:, n].mean()), "changed": float(changed[:, n].mean())}
            for n, name in enumerate(_TRIALS if len(drops) else ())
        },
        float(leads.mean()) if len(leads) else None,
        mean_interval(leads) if len(leads) > 1 else None,
        len(quotes),
        1 - float(np.mean(quotes)) if quotes else None,
    )
