"""Texts as unit vectors, from a small sentence encoder."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from stancekit.core.answers import Array
from stancekit.core.progress import Progress, silent
from stancekit.core.runtime import Runtime
from stancekit.nn import device, loading
from stancekit.nn.backbone import Backbone
from stancekit.nn.batching import Batch, masked_mean
from stancekit.nn.scorer import Pass
from stancekit.nn.tokenizer import PairTokenizer

# The default encoders were trained on no more than this.
_MOST_TOKENS = 128
_TEXTS_AT_A_TIME = 1_000


def unit(vectors: Array) -> Array:
    """Each row scaled to length 1. A row of zeros stays as it is."""
    scaled: Array = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled


class _Pooled(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.encoder = loading.load_encoder(backbone)

    def forward(self, batch: Batch) -> Tensor:
        return masked_mean(self.encoder.read(batch), batch.mask)


class SentenceEncoder:
    """Its weights are loaded on first use."""

    def __init__(self, backbone: Backbone, runtime: Runtime) -> None:
        self.backbone, self.hardware = backbone, device.choose(runtime)

    @cached_property
    def _tokenizer(self) -> PairTokenizer:
        return loading.load_tokenizer(self.backbone, _MOST_TOKENS)

    @cached_property
    def _network(self) -> _Pooled:
        network = _Pooled(self.backbone)
        loading.frozen(network, self.hardware, packed=True)
        return network

    def __call__(self, texts: Sequence[str], progress: Progress = silent) -> Array:
        network = self._network
        vectors = np.empty((len(texts), network.encoder.width), np.float32)
        for start in range(0, len(texts), _TEXTS_AT_A_TIME):
            progress("Encoding", start, len(texts))
            own = slice(start, start + _TEXTS_AT_A_TIME)
            pairs = [(text, None) for text in texts[own]]
            reading = Pass(self._tokenizer, pairs, lambda _, tokens: network(tokens))
            with torch.inference_mode():
                vectors[own] = reading.scores(vectors.shape[1], self.hardware).logits
        return unit(vectors)
