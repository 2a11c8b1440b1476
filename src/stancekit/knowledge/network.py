"""The stance network: posts and targets, each linked to entities, and never to each other.

Nothing here takes a label, so no gold answer can get in.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from stancekit.core.labels import AGAINST, FAVOR, NEUTRAL
from stancekit.core.post import Target
from stancekit.knowledge.entities import Entity
from stancekit.knowledge.glossary import Glossary

# Below this mean lean an edge is neutral. One made-up neutral vote tempers the mean of a few.
_LEAST_LEAN = 0.1


def post_key(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


class Link(NamedTuple):
    """A path of two hops: post, entity, target."""

    entity: Entity
    post_stance: str
    target_stance: str
    description: str


def stance_of(lean: float, votes: float) -> str:
    mean = lean / (votes + 1)
    return FAVOR if mean > _LEAST_LEAN else AGAINST if mean < -_LEAST_LEAN else NEUTRAL


@dataclass
class Network:
    """Plain data, by `post_key`, entity key and the target's name in lower case.

    A small Network also serves as an addition to a large one.
    """

    #: Each post's id, and the names that were found in it.
    posts: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    #: For each post and entity: the spelling, the stance and the lean.
    post_edges: dict[str, dict[str, tuple[str, str, float]]] = field(default_factory=dict)
    #: Each entity's first spelling, and its description.
    entities: dict[str, tuple[str, str]] = field(default_factory=dict)
    targets: dict[str, str] = field(default_factory=dict)
    #: For each target and entity: the sum of the leans, how many those were, and its posts.
    target_edges: dict[str, dict[str, tuple[float, int, int]]] = field(default_factory=dict)
    #: For each target and post, the entities that have been counted, so that none counts twice.
    counted: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    glossary: Glossary = field(default_factory=Glossary)

    def add(self, new: Network) -> None:
        self.posts |= new.posts
        self.entities |= new.entities
        self.targets |= new.targets
        for post, edges in new.post_edges.items():
            self.post_edges.setdefault(post, {}).update(edges)
        for target, votes in new.target_edges.items():
            ours = self.target_edges.setdefault(target, {})
            for key, (lean, count, posts) in votes.items():
                before = ours.get(key, (0.0, 0, 0))
                ours[key] = round(before[0] + lean, 4), before[1] + count, before[2] + posts
        for target, counted in new.counted.items():
            for post, keys in counted.items():
                self.counted.setdefault(target, {}).setdefault(post, []).extend(keys)

    def given_stance(self, target: Target, key: str) -> str | None:
        """The stance that needs no judge: the glossary's, or a target's own towards itself."""
        if stance := self.glossary.stances.get(key, {}).get(target.name.casefold()):
            return stance
        is_itself = any(Entity.named(name).key == key for name in (target.name, *target.aliases))
        return FAVOR if is_itself else None

    def description(self, key: str) -> str:
        return self.glossary.descriptions.get(key) or self.entities[key][1]

    def edges_of(self, target: str) -> Iterator[tuple[str, str, int]]:
        """A target's entities with their stances and numbers of posts, the commonest first."""
        edges = sorted(self.target_edges.get(target, {}).items(), key=lambda e: (-e[1][2], e[0]))
        for key, (lean, votes, posts) in edges:
            yield key, self.given_stance(Target(target), key) or stance_of(lean, votes), posts

    def links_of(self, target: str) -> Iterator[Link]:
        """The same, as paths that reach no one post."""
        for key, stance, _ in self.edges_of(target):
            yield Link(Entity(key, self.entities[key][0]), NEUTRAL, stance, self.description(key))

    def without_posts(self) -> Network:
        return Network({}, {}, self.entities, self.targets, self.target_edges, {}, self.glossary)

    def to_bytes(self) -> bytes:
        return json.dumps(
            vars(self) | {"glossary": asdict(self.glossary)}, separators=(",", ":")
        ).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Network:
        stored: dict[str, Any] = json.loads(data)
        glossary = Glossary(**stored.pop("glossary"))
        return cls(**stored, glossary=glossary)
