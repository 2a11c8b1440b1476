"""Who finds a network's entities and labels its edges: an LLM, or a tagger and a stance model.

Every answer is None where it failed, and is then asked again on a later run.
"""

import re
from collections.abc import Callable, Sequence
from typing import Protocol

from stancekit.core.errors import InputError
from stancekit.core.labels import AGAINST, FAVOR, NEUTRAL, STANCES
from stancekit.core.model import Model
from stancekit.core.post import Example, Post, Target
from stancekit.knowledge.entities import Entity
from stancekit.llm import prompts
from stancekit.llm.chat import Reply, Request, quoted
from stancekit.llm.client import Llm
from stancekit.text.normalise import without_tags

#: A stance, and how far it leans: from -1, surely against, to 1.
Edge = tuple[str, float]
#: A post's text, its target, and one of its entities with the post's edge to it.
Sighting = tuple[str, Target, Entity, Edge]

_BULLET = re.compile(r"^\s*(\d+[.)]|[-•])\s")
LEAN = {FAVOR: 1.0, AGAINST: -1.0, NEUTRAL: 0.0}


class Judge(Protocol):
    chunk_size: int
    #: Whether each post adds evidence on a target's edge. If not, the edge is asked once.
    learns_from_posts: bool

    def names(self, texts: Sequence[str]) -> Sequence[list[str] | None]: ...

    def post_edges(self, pairs: Sequence[tuple[str, Entity]]) -> Sequence[Edge | None]: ...

    def target_leans(self, sightings: Sequence[Sighting]) -> Sequence[float | None]: ...

    def descriptions(self, entities: Sequence[Entity]) -> Sequence[str | None]: ...


class ModelJudge:
    """A small model knows little of who stands with whom, so that is read off the corpus.

    An entity is a target's ally as far as posts lean the same way on both.
    """

    learns_from_posts = True

    def __init__(
        self, model: Model, tagger: Callable[[Sequence[str]], list[list[str]]] | None
    ) -> None:
        self._model, self._tagger = model, tagger
        self.chunk_size = model.chunk_size // 5

    def _edges(self, pairs: Sequence[tuple[str, Target]]) -> list[Edge | None]:
        if not (distinct := list(dict.fromkeys(pairs))):
            return []
        answers, labels = (
            self._model.predict([Example(Post("", t), g) for t, g in distinct]),
            self._model.labels,
        )
        leans = answers.probabilities @ [LEAN[label] for label in labels]
        edges = {
            pair: (labels[chosen], round(lean, 3)) if chosen >= 0 else None
            for pair, chosen, lean in zip(
                distinct, answers.chosen.tolist(), leans.tolist(), strict=True
            )
        }
        return [edges[pair] for pair in pairs]

    def names(self, texts: Sequence[str]) -> Sequence[list[str] | None]:
        return (
            self._tagger(list(map(without_tags, texts)))
            if self._tagger and texts
            else [[] for _ in texts]
        )

    def post_edges(self, pairs: Sequence[tuple[str, Entity]]) -> Sequence[Edge | None]:
        return self._edges([(text, Target(entity.words)) for text, entity in pairs])

    def target_leans(self, sightings: Sequence[Sighting]) -> Sequence[float | None]:
        guesses = self._edges([(text, target) for text, target, _, _ in sightings])
        return [
            guess and guess[1] * edge[1]
            for guess, (*_, edge) in zip(guesses, sightings, strict=True)
        ]

    def descriptions(self, entities: Sequence[Entity]) -> Sequence[str | None]:
        return [entity.words for entity in entities]


def _edge(reply: Reply) -> Edge | None:
    return None if reply.error else (reply.text, LEAN[reply.text])


class LlmJudge:
    learns_from_posts = False

    def __init__(self, llm: Llm, built_with: str) -> None:
        self._built_with = built_with
        self._llm, self.chunk_size = llm, llm.chunk_size // 5

    def _ask(self, requests: Sequence[Request]) -> list[Reply]:
        if requests and self._llm.name != self._built_with:
            raise InputError(
                f"This network was built with {self._built_with} and lacks some of these posts.\n"
                f"Add them with stancekit network --llm {self._built_with}, or use that LLM here."
            )
        replies = self._llm.ask(requests)
        if not self._llm.is_dry:
            return replies
        # Nothing is kept from a dry run, and stand-ins let it reach the questions that follow.
        return [
            Reply(NEUTRAL if request.choices else "unknown") if reply.error else reply
            for request, reply in zip(requests, replies, strict=True)
        ]

    def names(self, texts: Sequence[str]) -> Sequence[list[str] | None]:
        instructions = (
            "List the people, organisations, places, movements and beliefs that a post names, in "
            "its own words and separated by commas. If it names none, answer: none. "
            f"{prompts.DATA_ONLY}"
        )
        posts = [prompts.shortened(without_tags(text)) for text in texts]
        replies = self._ask(
            [Request(instructions, f"Post: {quoted(p)}", max_tokens=48) for p in posts]
        )

        def in_post(reply: Reply, post: str) -> list[str]:
            """A name that the post does not hold was made up."""
            names = (
                _BULLET.sub("", name).strip(" .*[]\"'") for name in re.split(r"[,;:\n]", reply.text)
            )
            return [
                name
                for name in names
                if name.casefold() != "none"
                and len(name.split()) <= 6
                and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", post, re.IGNORECASE)
            ]

        return [
            None if reply.error else in_post(reply, post)
            for reply, post in zip(replies, posts, strict=True)
        ]

    def post_edges(self, pairs: Sequence[tuple[str, Entity]]) -> Sequence[Edge | None]:
        cases = (prompts.case(text, Target(entity.name), STANCES) for text, entity in pairs)
        return list(map(_edge, self._ask([prompts.stance(case, STANCES) for case in cases])))

    def target_leans(self, sightings: Sequence[Sighting]) -> Sequence[float | None]:
        instructions = (
            "Say how those who support a target usually stand on another subject. Answer with "
            "one word: favor, against, or neutral if they have no usual stance or you do not know. "
            f"{prompts.DATA_ONLY}"
        )

        def question(target: Target, entity: Entity) -> str:
            sides = f"supporters of the target {quoted(target.name)} on {quoted(entity.name)}"
            return "\n".join(
                [
                    *prompts.about(target),
                    f"What is the stance of {sides}: {prompts.one_of(STANCES)}?",
                ]
            )

        questions = (question(target, entity) for _, target, entity, _ in sightings)
        replies = self._ask([Request(instructions, question, STANCES) for question in questions])
        return [edge and edge[1] for edge in map(_edge, replies)]

    def descriptions(self, entities: Sequence[Entity]) -> Sequence[str | None]:
        instructions = (
            "Describe a term from social media in one short sentence. If you do not know it, "
            f"answer: unknown. {prompts.DATA_ONLY}"
        )
        replies = self._ask(
            [Request(instructions, f"What is {quoted(e.name)}?", max_tokens=48) for e in entities]
        )
        descriptions: list[str | None] = []
        for reply, entity in zip(replies, entities, strict=True):
            # The entity's own words do where the LLM does not know it or will not say.
            is_unknown = reply.error or reply.text.casefold().startswith("unknown")
            descriptions.append(
                None if reply.is_servers_fault else entity.words if is_unknown else reply.text
            )
        return descriptions
