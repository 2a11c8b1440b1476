"""Word a target as a statement about the author, for a model that judges entailment."""

from stancekit.core.labels import AGAINST, FAVOR, NEUTRAL
from stancekit.core.post import Target

_VERBS = {FAVOR: "supports", AGAINST: "opposes", NEUTRAL: "is neutral about"}
_ANSWERS = {FAVOR: "answers yes to", AGAINST: "answers no to", NEUTRAL: "gives no answer to"}


def described(target: Target) -> str:
    notes = [note for note in (", ".join(target.aliases), target.description.rstrip(".")) if note]
    return f"{target.name} ({'; '.join(notes)})" if notes else target.name


def one_pass(target: Target) -> str:
    """The statement that the shipped adapter was trained on, for every form of target."""
    return f"The author of this text supports {described(target).rstrip('.')}."


def for_label(target: Target, label: str) -> str:
    if target.name.endswith("?"):
        return f"The author of this text {_ANSWERS[label]} the question: {described(target)}"
    return f"The author of this text {_VERBS[label]} {described(target).rstrip('.')}."


def before_mask(target: Target | None) -> str:
    """A statement that a masked language model ends with a label's word."""
    return f"The attitude to {described(target).rstrip('.')} is" if target else "This text is"


def bare(target: Target | None) -> str:
    return described(target) if target else ""
