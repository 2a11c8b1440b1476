"""Outside knowledge of hashtags: what each one means, from a glossary, an LLM or the corpus."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from stancekit.core.labels import AGAINST, FAVOR, NEUTRAL
from stancekit.core.post import Target
from stancekit.knowledge.cooccurrence import Cooccurrence
from stancekit.knowledge.entities import Entity
from stancekit.knowledge.glossary import Glossary
from stancekit.knowledge.judges import LlmJudge
from stancekit.text.tags import dictionary_words_of

_NEIGHBOURS_NAMED = 5
_SIDES = {FAVOR: "Supports the target.", AGAINST: "Opposes the target.", NEUTRAL: "Takes no side."}


def _spelled(key: str) -> str:
    return "#" + "".join(map(str.capitalize, dictionary_words_of(key).split()))


@dataclass
class Meanings:
    """The glossary comes first, then the LLM, then the hashtag's words and its neighbours'."""

    glossary: Glossary
    graph: Cooccurrence | None
    llm: LlmJudge | None

    def _from_corpus(self, tag: Entity) -> str:
        near = self.graph.near(f"#{tag.key}")[:_NEIGHBOURS_NAMED] if self.graph else []
        words = dictionary_words_of(tag.name)
        return f"{words}: {', '.join(map(dictionary_words_of, near))}" if near else words

    def describe(self, tags: Iterable[Entity]) -> dict[Entity, str | None]:
        """None stands for a call that failed."""
        given, tags = self.glossary.descriptions, list(dict.fromkeys(tags))
        # By its key, so that one call serves every spelling, whichever comes first.
        plain = {t: Entity(t.key, _spelled(t.key)) for t in tags if t.key not in given}
        asked = list(dict.fromkeys(plain.values())) if self.llm else []
        said = dict(zip(asked, self.llm.descriptions(asked), strict=True)) if self.llm else {}

        def description(tag: Entity) -> str | None:
            if tag.key in given:
                return given[tag.key]
            reply = said.get(plain[tag], plain[tag].words)
            return self._from_corpus(tag) if reply == plain[tag].words else reply

        return {tag: description(tag) for tag in tags}

    def learn(self, tags: Sequence[Entity]) -> int:
        """Write the hashtags into the glossary. Returns how many could not be described."""
        described = self.describe(tags)
        for tag, description in described.items():
            if description is not None:
                self.glossary.names.setdefault(tag.key, tag.name)
                self.glossary.descriptions.setdefault(tag.key, description)
        return list(described.values()).count(None)

    def with_side(self, tag: Entity, description: str, target: Target | None) -> str:
        """The description, after the stance that the glossary gives the hashtag on this target."""
        sides = self.glossary.stances.get(tag.key, {})
        side = sides.get(target.name.casefold()) if target else None
        return f"{_SIDES[side]} {description}" if side else description
