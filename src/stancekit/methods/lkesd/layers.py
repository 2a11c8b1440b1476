"""The graph layers, the fusion layer and the verbalizer, over a masked language model."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from stancekit.methods.lkesd.options import LkesdOptions
from stancekit.nn.batching import Batch
from stancekit.nn.encoder import Encoder

_WIDTH, _DROPOUT = 128, 0.3


class Knowledge(NamedTuple):
    """The hashtags of a batch's posts, one row for each."""

    #: For each post and hashtag: the hashtag's share in the post, or 0 if it is another's.
    shares: Tensor
    descriptions: Tensor | None
    #: For the hashtag and each neighbour: its weighted sum of node vectors, and its own weight.
    sums: Tensor | None
    weights: Tensor | None


def _silent_at_first(inputs: int, outputs: int) -> nn.Linear:
    """So that knowledge joins a prompt that already works, and does not begin as noise."""
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer


class Fusion(nn.Module):
    def __init__(self, label_words: Tensor, options: LkesdOptions) -> None:
        """`label_words` has a vector for each label and each of its words."""
        super().__init__()
        width, self.gamma = label_words.shape[2], options.gamma
        self.outside = nn.Sequential(
            nn.Linear(width, _WIDTH), nn.GELU(), _silent_at_first(_WIDTH, width)
        )
        self.first, self.second = nn.Linear(width, _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.inside = _silent_at_first(_WIDTH, width)
        self.join = None if options.fusion else _silent_at_first(3 * width, width)
        self.label_words = nn.Parameter(label_words)
        self.bias = nn.Parameter(torch.zeros(len(label_words)))

    def _vectors(self, known: Knowledge, blank: Tensor) -> tuple[Tensor, Tensor]:
        """Each post's outside and inside vectors, which are 0 where it has no hashtag."""
        shares = functional.dropout(known.shares, _DROPOUT, self.training)
        outside = inside = blank
        if known.descriptions is not None:
            outside = shares @ self.outside(known.descriptions)
        if known.sums is not None and known.weights is not None:
            near = (known.weights[..., None] * self.first(known.sums).relu()).sum(1)
            inside = shares @ self.inside(self.second(near).relu())
        return outside, inside

    def forward(self, states: Tensor, mask: Tensor, stance: Tensor, known: Knowledge) -> Tensor:
        outside, inside = self._vectors(known, torch.zeros_like(stance))
        if self.join:
            fused = stance + self.join(torch.cat([outside, inside, stance], 1))
        else:
            query = outside + inside + stance
            scores = (states @ query[..., None])[..., 0] / math.sqrt(query.shape[1])
            weights = scores.masked_fill(~mask, -math.inf).softmax(1)
            fused = query + self.gamma * (weights[:, None] @ states)[:, 0]
        return torch.einsum("bd,lwd->blw", fused, self.label_words).logsumexp(2) + self.bias


class PromptReader(nn.Module):
    def __init__(self, encoder: Encoder, head: Fusion, mask_id: int) -> None:
        super().__init__()
        self.encoder, self.head, self._mask_id = encoder, head, mask_id

    def forward(self, states: Tensor, batch: Batch, known: Knowledge) -> Tensor:
        """`states` are the encoder's last, for every token."""
        states = states.float()
        logits: Tensor = self.head(states, batch.mask, states[batch.ids == self._mask_id], known)
        return logits
