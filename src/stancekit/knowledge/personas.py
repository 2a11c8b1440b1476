"""Five trait scores for an author, from what they posted earlier.

An LLM gets the history and no name, so its cache holds a persona under a digest of the history.
"""

from collections.abc import Sequence

import numpy as np

from stancekit.core.post import Post
from stancekit.io.images import for_a_model
from stancekit.llm import prompts
from stancekit.llm.chat import Reply, Request, quoted
from stancekit.llm.client import Llm
from stancekit.text.threads import within

TRAITS = {
    "openness": "curious, imaginative and open to new ideas",
    "conscientiousness": "orderly, careful and dutiful",
    "extraversion": "outgoing, talkative and assertive",
    "agreeableness": "kind, trusting and ready to cooperate",
    "neuroticism": "anxious, moody and easily upset",
}
_SCORES = ("1", "2", "3", "4", "5")
_POST_TOKENS, _HISTORY_TOKENS, _MOST_IMAGES = 60, 480, 2
_INSTRUCTIONS = (
    "Rate a trait of an author from their posts, from 1 (very low) to 5 (very high). "
    f"Answer with one digit. {prompts.DATA_ONLY}"
)


def history_lines(history: Sequence[Post]) -> list[str]:
    texts = [post.text for post in history if post.text.strip()]
    tokens = min(_POST_TOKENS, _HISTORY_TOKENS // max(1, len(texts)))
    return [f"The author once wrote: {quoted(within(text, tokens))}" for text in texts]


def _requests(history: Sequence[Post]) -> list[Request]:
    images = [image for post in history for image in post.images]
    pictures = tuple(map(for_a_model, images[-_MOST_IMAGES:]))
    return [
        Request(
            _INSTRUCTIONS,
            "\n".join([*history_lines(history), f"From 1 to 5, how {meaning} is the author?"]),
            _SCORES,
            images=pictures,
        )
        for meaning in TRAITS.values()
    ]


def _score(reply: Reply) -> int:
    if reply.probabilities:
        return round(float(np.dot(reply.probabilities, range(1, len(_SCORES) + 1))))
    return int(reply.text)


def personas(histories: Sequence[Sequence[Post]], llm: Llm) -> list[str | None]:
    """Each persona in words: empty for an author with no history, and None where a call failed."""
    keys = [tuple((post.text, post.images) for post in history) for history in histories]
    distinct = {key: history for key, history in zip(keys, histories, strict=True) if history}
    replies = iter(llm.ask([request for own in distinct.values() for request in _requests(own)]))
    said: dict[object, str | None] = {(): ""}
    for key in distinct:
        own = {trait: next(replies) for trait in TRAITS}
        if any(reply.error for reply in own.values()):
            said[key] = "unknown" if llm.is_dry else None
        else:
            said[key] = ", ".join(f"{trait} {_score(reply)}" for trait, reply in own.items())
    return [said[key] for key in keys]
