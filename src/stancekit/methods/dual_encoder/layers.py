"""Two encoders over shared lower layers, and the late fusion of what they give."""

import copy
import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from stancekit.methods.dual_encoder.options import DualEncoderOptions
from stancekit.nn.batching import Batch, masked_mean, standardised
from stancekit.nn.encoder import Encoder

_KEY_WIDTH, _HIDDEN_WIDTH, _DROPOUT = 128, 256, 0.1
_MATCHES, _ROWS_TO_FOLLOW, _GATE_GAIN = 4, 200, 15


class Reading(NamedTuple):
    """An encoder's last states for some texts, with the unit word vectors that went in."""

    states: Tensor
    words: Tensor
    mask: Tensor
    #: The mask without the special tokens and the cue, which every text has.
    own: Tensor

    @classmethod
    def of(cls, encoder: Encoder, states: Tensor, batch: Batch) -> Reading:
        with torch.no_grad():
            words = functional.normalize(encoder.word_vectors(batch.ids).float(), dim=2)
        own = batch.mask & (batch.types == 0)
        own &= own.roll(-1, 1)
        own[:, [0, -1]] = False
        return cls(states.float(), words, batch.mask, own)

    def take(self, rows: list[int]) -> Reading:
        return Reading(*(part[rows] for part in self))


class LateFusion(nn.Module):
    """It is light, so that a post's encoding can serve many targets at little cost."""

    def __init__(self, width: int, classes: int, attention: bool) -> None:
        super().__init__()
        self.attends, features = attention, (6 if attention else 3) * width
        self.centre = nn.Parameter(torch.zeros(features))
        if attention:
            self.query, self.key = nn.Linear(width, _KEY_WIDTH), nn.Linear(_KEY_WIDTH, width)
            # How much a missing word of the target matters depends on the post and its language.
            self.gate = nn.Parameter(torch.zeros(_MATCHES, _HIDDEN_WIDTH), requires_grad=False)
            self.hidden = nn.Linear(features, _HIDDEN_WIDTH)
            self.matches = nn.Sequential(nn.Linear(_MATCHES, 32), nn.GELU(), nn.Linear(32, classes))
        self.out = nn.Linear(_HIDDEN_WIDTH if attention else features, classes)
        if attention:
            # Random weights here would be loud, and the first steps would go to undoing them.
            nn.init.zeros_(self.matches[-1].get_parameter("weight"))

    def _attended(self, post: Reading, target: Reading, about: Tensor) -> tuple[Tensor, Tensor]:
        """The post as this target reads it, and how far the post holds the target's words."""
        alike = (target.words @ post.words.mT) * (target.own[..., None] & post.own[:, None])
        scores = (post.states @ self.key(self.query(about))[..., None])[..., 0] / _KEY_WIDTH
        weights = (scores + 2 * alike.amax(1)).masked_fill(~post.mask, -math.inf).softmax(1)
        best, count = alike.amax(2), target.own.sum(1).clamp(min=1)
        least = best.masked_fill(~target.own, 1).amin(1)
        matches = [best.sum(1) / count, (best > 0.95).sum(1) / count, best.amax(1), least]
        return (weights[:, None] @ post.states)[:, 0], 8 * (torch.stack(matches, 1) - 0.5)

    def features(self, post: Reading, target: Reading) -> tuple[Tensor, Tensor | None]:
        text, about = (standardised(masked_mean(side.states, side.mask)) for side in (post, target))
        parts, matches = [about, text, (about - text).abs()], None
        if self.attends:
            near, matches = self._attended(post, target, about)
            parts += [
                standardised(near),
                standardised(near) * about,
                standardised(post.states[:, 0]),
            ]
        return torch.cat(parts, 1), matches

    @torch.no_grad()
    def centre_on(self, post: Reading, target: Reading) -> None:
        """An encoder's vectors share a large common part, whose swings would drown the rest."""
        self.centre.copy_(self.features(post, target)[0].mean(0))

    def forward(self, post: Reading, target: Reading) -> tuple[Tensor, Tensor]:
        """The logits of each pair, and its fused vector."""
        features, matches = self.features(post, target)
        if self.training:
            # The common part moves as the encoders learn.
            self.centre.data.lerp_(
                features.detach().mean(0), min(1, len(features) / _ROWS_TO_FOLLOW)
            )
        return self.classify(features, matches, _DROPOUT)

    def classify(
        self, features: Tensor, matches: Tensor | None, dropout: float
    ) -> tuple[Tensor, Tensor]:
        # Thousands of inputs that move together would make each step too large.
        fused = functional.dropout(
            (features - self.centre).clamp(-3, 3) / 8, dropout, self.training
        )
        if matches is None:
            return self.out(fused), fused
        fused = functional.gelu(self.hidden(fused) + _GATE_GAIN * matches @ self.gate)
        return self.out(fused) + self.matches(matches), fused


def _twin(encoder: Encoder, depth: int) -> Encoder:
    """A copy of the layers from `depth` up, over the very same tensors below them."""
    own = {id(p) for layer in list(encoder.layers)[depth:] for p in layer.parameters()}
    tensors = [*encoder.parameters(), *(v for v in vars(encoder).values() if isinstance(v, Tensor))]
    shared = [*list(encoder.layers)[:depth], *(t for t in tensors if id(t) not in own)]
    return copy.deepcopy(encoder, {id(part): part for part in shared})


class DualNetwork(nn.Module):
    def __init__(self, encoder: Encoder, classes: int, options: DualEncoderOptions) -> None:
        super().__init__()
        self.depth = options.shared_layers or 0
        self.encoder = encoder
        self.target_encoder = _twin(encoder, self.depth) if options.separate else encoder
        self.head = LateFusion(encoder.width, classes, options.attention)
