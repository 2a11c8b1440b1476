"""Two relational graph layers, and attention from a text's vector over what they give."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

#: Three stances between a post and an entity, then three between a target and an entity.
RELATIONS = 6
_HEADS, _DROPOUT = 4, 0.3


@dataclass
class Subgraph:
    """The part of a network that two layers reach from a batch of posts and their targets.

    The posts are the first nodes, the distinct targets come next, and entities follow.
    """

    #: For each node: its own vector, then the mean of its neighbours' under each relation.
    nodes: Tensor
    #: Rows of (entity node, post or target node, relation).
    edges: Tensor
    #: For each post: its target's node, its entities' nodes padded with -1, and the kind of
    #: each path through them (3 times the post's stance plus the target's).
    targets: Tensor
    entities: Tensor
    paths: Tensor


def neighbour_means(vectors: Tensor, edges: Tensor, count: int) -> Tensor:
    sources, slots = edges[:, 0], edges[:, 1] * RELATIONS + edges[:, 2]
    sums = vectors.new_zeros(count * RELATIONS, vectors.shape[1]).index_add(
        0, slots, vectors[sources]
    )
    sizes = torch.bincount(slots, minlength=len(sums)).clamp(min=1)
    return (sums / sizes[:, None]).view(count, RELATIONS, -1)


class GraphReader(nn.Module):
    """A linear layer over a node and its neighbours' means is an RGCN layer."""

    def __init__(
        self, node_width: int, text_width: int, width: int, classes: int, attention: bool
    ) -> None:
        super().__init__()
        self.first = nn.Linear((1 + RELATIONS) * node_width, width)
        self.second = nn.Linear((1 + RELATIONS) * width, width)
        self.pair = nn.Linear(2 * width, width)
        self.head = nn.Linear(width, classes)
        self.attends = attention
        if attention:
            self.query = nn.Linear(text_width, width)
            self.paths = nn.Embedding(9, width)
            self.attention = nn.MultiheadAttention(width, _HEADS, batch_first=True)

    def forward(self, graph: Subgraph, text: Tensor) -> Tensor:
        rows, centres = len(graph.targets), int(graph.targets.max()) + 1
        near = functional.dropout(
            self.first(graph.nodes.flatten(1)).relu(), _DROPOUT, self.training
        )
        means = neighbour_means(near, graph.edges, centres)
        far = self.second(torch.cat([near[:centres, None], means], 1).flatten(1)).relu()
        post, target = far[:rows], far[graph.targets]
        state = self.pair(torch.cat([post, target], 1))
        if self.attends:
            if self.training:
                # The text view already knows its training rows, so the graph must not lean on it.
                text = text * (torch.rand(rows, 1, device=text.device) < 0.5)
            # With the pair as its only key, the softmax would be 1 and the text would drop out.
            entities = near[graph.entities] + self.paths(graph.paths)
            states = torch.cat([torch.stack([state, post, target], 1), entities], 1)
            absent = functional.pad(graph.entities < 0, (3, 0))
            state = (
                state + self.attention(self.query(text)[:, None], states, states, absent)[0][:, 0]
            )
        logits: Tensor = self.head(
            functional.dropout(functional.gelu(state), _DROPOUT, self.training)
        )
        return logits
