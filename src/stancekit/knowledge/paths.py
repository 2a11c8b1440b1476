"""A post's paths through the stance network, in words."""

from stancekit.core.labels import AGAINST, FAVOR, NEUTRAL
from stancekit.knowledge.entities import Entity
from stancekit.knowledge.network import Link
from stancekit.llm.chat import quoted

_MOST_PATHS = 4
_VERBS = {FAVOR: "favors", AGAINST: "opposes", NEUTRAL: "mentions"}
_SIDES = {FAVOR: "on the target's side", AGAINST: "opposed to the target"}


def _in_words(link: Link, described: bool) -> str:
    entity = link.entity
    says_more = described and Entity.named(link.description).key != entity.key
    note = f" ({quoted(link.description[:200])})" if says_more else ""
    verb, side = _VERBS[link.post_stance], _SIDES[link.target_stance]
    return f"The author {verb} {quoted(entity.name)}{note}, which is {side}."


def paths_in_words(links: list[Link], described: bool) -> list[str]:
    """A path that is neutral towards the target tells nothing about it."""
    telling = [link for link in links if link.target_stance != NEUTRAL]
    telling.sort(key=lambda link: link.post_stance == NEUTRAL)
    return [_in_words(link, described) for link in telling[:_MOST_PATHS]]
