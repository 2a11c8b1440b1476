"""Attach posts to a network, asking a judge only for what the network does not hold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from stancekit.core.post import Example, Target
from stancekit.core.progress import Progress
from stancekit.io.store import Shelf
from stancekit.knowledge.entities import KINDS, LONGEST_NAME, MOST_IN_A_POST, Entity, tags_in
from stancekit.knowledge.judges import LEAN, Judge, Sighting
from stancekit.knowledge.network import Link, Network, post_key, stance_of


class Attachment:
    """What a batch adds to a network, which itself stays as it is.

    `links` has each example's paths, or None if a part of them could not be judged.
    """

    def __init__(self, attacher: Attacher, examples: Sequence[Example], learn: bool) -> None:
        self._network, self._judge, self._learn = attacher.network, attacher.judge, learn
        self.added = Network()
        self._entities = self._find_entities(examples, attacher.kinds)
        self._described = self._describe()
        self._link_posts()
        pairs = dict.fromkeys((e.post.text, e.target) for e in examples if e.target)
        seen = {pair: self._sightings(*pair) for pair in pairs}
        sightings = [sighting for own in seen.values() for sighting in own if sighting]
        self._leans = self._new_evidence(sightings)
        links = {pair: self._links(own) for pair, own in seen.items()}
        self.links = [links[e.post.text, e.target] if e.target else [] for e in examples]
        if learn:
            self._count(sightings)

    def _find_entities(
        self, examples: Sequence[Example], kinds: Sequence[str]
    ) -> dict[str, list[Entity]]:
        """Each post's entities, by its text."""
        network, ids = self._network, dict[str, str]()
        for example in examples:
            ids.setdefault(example.post.text, example.post.id)
        new = [text for text in ids if post_key(text) not in network.posts]
        for text, names in zip(new, self._judge.names(new), strict=True):
            if names is not None:
                self.added.posts[post_key(text)] = ids[text], names
        found = {}
        for text in ids:
            key = post_key(text)
            _, names = self.added.posts.get(key) or network.posts.get(key, ("", []))
            distinct: dict[str, Entity] = {}
            for entity in (
                *network.glossary.terms_in(text),
                *map(Entity.named, names),
                *tags_in(text),
            ):
                if (
                    len(entity.key) > 1
                    and len(entity.name) <= LONGEST_NAME
                    and entity.kind in kinds
                ):
                    distinct.setdefault(entity.key, entity)
            found[text] = list(distinct.values())[:MOST_IN_A_POST]
        return found

    def _describe(self) -> dict[Entity, tuple[str, str]]:
        """The spelling and description that each entity goes by.

        A new entity keeps each of its spellings until it joins the network, so that no post's
        links depend on the other posts of its batch.
        """
        known, given = self._network.entities, self._network.glossary.descriptions
        entities = dict.fromkeys(entity for own in self._entities.values() for entity in own)
        first: dict[str, Entity] = {}
        new = {
            e: first.setdefault(e.key, e) if self._learn else e
            for e in entities
            if e.key not in known
        }
        asked = [entity for entity in dict.fromkeys(new.values()) if entity.key not in given]
        answers = dict(zip(asked, self._judge.descriptions(asked), strict=True))
        described = {entity: known[entity.key] for entity in entities if entity.key in known}
        for entity, chosen in new.items():
            if (description := answers.get(chosen, chosen.words)) is not None:
                described[entity] = chosen.name, description
                self.added.entities.setdefault(entity.key, described[entity])
        return described

    def _link_posts(self) -> None:
        pairs = [
            (text, entity)
            for text, own in self._entities.items()
            for entity in own
            if entity.key not in self._network.post_edges.get(post_key(text), ())
        ]
        for (text, entity), edge in zip(pairs, self._judge.post_edges(pairs), strict=True):
            if edge and entity in self._described:
                self.added.post_edges.setdefault(post_key(text), {})[entity.key] = (
                    entity.name,
                    *edge,
                )

    def _sightings(self, text: str, target: Target) -> list[Sighting | None]:
        """None stands for a step that failed."""
        key, both = post_key(text), (self._network, self.added)
        edges = {name: edge for side in both for name, edge in side.post_edges.get(key, {}).items()}
        sightings: list[Sighting | None] = [
            (text, target, entity, (edge[1], edge[2])) if (edge := edges.get(entity.key)) else None
            for entity in self._entities[text]
        ]
        return sightings if any(key in side.posts for side in both) else [*sightings, None]

    def _is_counted(self, sighting: Sighting) -> bool:
        text, target, entity, _ = sighting
        posts = self._network.counted.get(target.name.casefold(), {})
        return entity.key in posts.get(post_key(text), ())

    def _new_evidence(self, sightings: list[Sighting]) -> dict[Sighting, float | None]:
        """How each sighting leans its target's edge, where that has to be found out."""
        leans: dict[Sighting, float | None] = {}
        asked: dict[Sighting, Sighting] = {}
        for sighting in sightings:
            _, target, entity, _ = sighting
            is_known = entity.key in self._network.target_edges.get(target.name.casefold(), ())
            if given := self._network.given_stance(target, entity.key):
                leans[sighting] = LEAN[given]
            elif self._judge.learns_from_posts:
                if not is_known or (self._learn and not self._is_counted(sighting)):
                    asked[sighting] = sighting
            elif not is_known:
                # Without the post, the question is the same for all of the entity's posts.
                asked[sighting] = (
                    "",
                    target,
                    Entity(entity.key, self._described[entity][0]),
                    ("", 0.0),
                )
        answers = self._judge.target_leans(list(asked.values()))
        return leans | dict(zip(asked, answers, strict=True))

    def _links(self, sightings: list[Sighting | None]) -> list[Link] | None:
        network, links = self._network, []
        for sighting in sightings:
            if sighting is None or (lean := self._leans.get(sighting, 0.0)) is None:
                return None
            _, target, entity, (post_stance, _) = sighting
            votes = network.target_edges.get(target.name.casefold(), {}).get(entity.key, (lean, 1))
            stance = network.given_stance(target, entity.key) or stance_of(*votes[:2])
            description = network.glossary.descriptions.get(entity.key, self._described[entity][1])
            links.append(Link(entity, post_stance, stance, description))
        return links

    def _count(self, sightings: list[Sighting]) -> None:
        for sighting in sightings:
            text, target, entity, _ = sighting
            if (lean := self._leans.get(sighting, 0.0)) is None or self._is_counted(sighting):
                continue
            name, vote = target.name.casefold(), (lean, int(sighting in self._leans), 1)
            edges, counted = {name: {entity.key: vote}}, {name: {post_key(text): [entity.key]}}
            self.added.add(
                Network(targets={name: target.name}, target_edges=edges, counted=counted)
            )


@dataclass
class Attacher:
    network: Network
    judge: Judge
    kinds: Sequence[str] = KINDS

    def attach(self, examples: Sequence[Example], learn: bool = False) -> Attachment:
        """With `learn`, posts also add their evidence to the target edges that exist."""
        return Attachment(self, examples, learn)

    def grow(
        self, examples: Iterable[Example], total: int, shelf: Shelf | None, progress: Progress
    ) -> int:
        """Add posts for good, resumably. Returns how many examples could not be judged whole."""
        done = failed = 0
        for chunk in _chunks(examples, self.judge.chunk_size):
            progress("Linking", done, total)
            key = f"network/{done}+{len(chunk)}"
            if shelf and (stored := shelf.get(key)):
                added, failures = Network.from_bytes(stored), int(shelf.get(f"{key}/failed") or 0)
            else:
                attachment = self.attach(chunk, learn=True)
                added, failures = attachment.added, attachment.links.count(None)
                if shelf:
                    shelf.put({key: added.to_bytes(), f"{key}/failed": str(failures).encode()})
            self.network.add(added)
            done, failed = done + len(chunk), failed + failures
        return failed


def _chunks(examples: Iterable[Example], size: int) -> Iterator[list[Example]]:
    """The examples of one post stay together."""
    chunk: list[Example] = []
    used = 0
    for example in examples:
        if chunk and used >= size and example.post is not chunk[-1].post:
            yield chunk
            chunk, used = [], 0
        chunk.append(example)
        used += len(example.post.text) + 40
    if chunk:
        yield chunk
