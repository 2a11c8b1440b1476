"""Lay posts and their links out as the tensors that the graph layers read."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import torch
from torch import Tensor

from stancekit.core.labels import STANCES
from stancekit.core.post import Example, Target
from stancekit.knowledge.network import Link, Network
from stancekit.nn.graph import RELATIONS, Subgraph, neighbour_means
from stancekit.text import statements
from stancekit.text.normalise import for_encoder

Vectors = Callable[[list[str]], Tensor]

# The commonest entities stand for a target, so that a step's cost does not grow with the corpus.
_PER_STANCE = 12


@dataclass
class Neighbours:
    """For each entity and relation, the sum and count of its training posts' vectors."""

    keys: dict[str, int]
    sums: Tensor
    counts: Tensor


@dataclass
class Subgraphs:
    network: Network
    kinds: Sequence[str]
    relations: bool
    descriptions: bool
    _around: dict[str, list[Link]] = field(default_factory=dict)

    def relation(self, stance: str) -> int:
        return STANCES.index(stance) if self.relations else 0

    def around(self, target: Target) -> list[Link]:
        if (name := target.name.casefold()) not in self._around:
            links = [link for link in self.network.links_of(name) if link.entity.kind in self.kinds]
            self._around[name] = [
                link
                for stance in STANCES
                for link in islice((k for k in links if k.target_stance == stance), _PER_STANCE)
            ]
        return self._around[name]

    def texts(self, examples: Sequence[Example], links: Sequence[list[Link]]) -> list[str]:
        """What the encoder reads for each node, in the order of the nodes."""
        targets = list(dict.fromkeys(example.target or Target("") for example in examples))
        entities = [
            link.description for own in (*links, *map(self.around, targets)) for link in own
        ]
        posts = [for_encoder(example.post.text) for example in examples]
        return [
            *posts,
            *map(statements.described, targets),
            *(entities if self.descriptions else ()),
        ]

    def neighbours(self, links: Sequence[list[Link]], posts: Tensor) -> Neighbours:
        keys = {
            key: n
            for n, key in enumerate(dict.fromkeys(k.entity.key for own in links for k in own))
        }
        edges = [
            (row, keys[k.entity.key] * 3 + self.relation(k.post_stance))
            for row, own in enumerate(links)
            for k in own
        ]
        rows, slots = torch.tensor(edges, dtype=torch.long).view(-1, 2).T
        # The last entity, with no posts, stands for all unseen ones.
        sums = posts.new_zeros(3 * len(keys) + 3, posts.shape[1]).index_add(0, slots, posts[rows])
        counts = torch.bincount(slots, minlength=len(sums))
        return Neighbours(keys, sums.view(len(keys) + 1, 3, -1), counts.view(-1, 3))

    def build(
        self,
        examples: Sequence[Example],
        links: Sequence[list[Link]],
        vectors: Vectors,
        neighbours: Neighbours,
        counted: Tensor | None = None,
    ) -> Subgraph:
        """Each post is one more neighbour of its entities. For training posts, which are among
        `neighbours` already, `counted` holds the vectors that they have there."""
        rows = len(examples)
        node_of = {
            t: rows + n
            for n, t in enumerate(dict.fromkeys(e.target or Target("") for e in examples))
        }
        targets = [node_of[example.target or Target("")] for example in examples]
        centres = rows + len(node_of)
        # An entity gets one node for each post or target that it is reached from.
        reached = [
            (owner, k)
            for owner, own in enumerate([*links, *map(self.around, node_of)])
            for k in own
        ]
        own = vectors(self.texts(examples, links))
        if not self.descriptions:
            seeds = (
                torch.Generator().manual_seed(zlib.crc32(k.entity.key.encode())) for _, k in reached
            )
            own = torch.cat(
                [
                    own,
                    *(
                        torch.randn(1, own.shape[1], generator=s) / own.shape[1] ** 0.5
                        for s in seeds
                    ),
                ]
            )

        def column(values: list[int]) -> Tensor:
            return torch.tensor(values, dtype=torch.long)

        owners = column([owner for owner, _ in reached])
        by_post, entities = owners < rows, centres + torch.arange(len(reached))
        to_post = column([self.relation(k.post_stance) for _, k in reached])
        to_target = column([self.relation(k.target_stance) for _, k in reached])
        edges = torch.stack([entities, owners, torch.where(by_post, to_post, 3 + to_target)], 1)

        places = column([neighbours.keys.get(k.entity.key, -1) for _, k in reached])
        sums, counts = neighbours.sums[places].float(), neighbours.counts[places]
        mine = torch.nonzero(by_post)[:, 0], to_post[by_post]
        sums[mine] += own[owners[by_post]] - (0 if counted is None else counted[owners[by_post]])
        counts[mine] += counted is None
        around = own.new_zeros(len(reached), RELATIONS, own.shape[1])
        around[:, :3] = sums / counts.clamp(min=1)[..., None]
        their_targets = column([targets[owner] if owner < rows else owner for owner, _ in reached])
        around[torch.arange(len(reached)), 3 + to_target] = own[their_targets]
        nodes = torch.cat(
            [own[:, None], torch.cat([neighbour_means(own, edges, centres), around])], 1
        )

        sizes = list(map(len, links))
        present = torch.arange(max(sizes)) < column(sizes)[:, None]
        padded = torch.full(present.shape, -1).masked_scatter(present, entities[by_post])
        paths = torch.zeros_like(padded).masked_scatter(present, (3 * to_post + to_target)[by_post])
        return Subgraph(nodes, edges, column(targets), padded, paths)
