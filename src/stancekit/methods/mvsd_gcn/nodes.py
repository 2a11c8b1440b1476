"""The second encoder, which gives each node of the network its first vector."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from stancekit.nn import loading
from stancekit.nn.backbone import Backbone
from stancekit.nn.batching import Batch, by_token_budget
from stancekit.nn.classifier import Changes, add_adapters, apply_changes
from stancekit.nn.device import Hardware
from stancekit.nn.hub_encoder import HubEncoder

_MOST_TOKENS, _RANK = 128, 8


class NodeEncoder:
    def __init__(self, backbone: Backbone, hardware: Hardware, changes: Changes) -> None:
        self._tokenizer, self._hardware = loading.load_tokenizer(backbone, _MOST_TOKENS), hardware
        self.encoder = HubEncoder(backbone.load("AutoModel", dtype=torch.float32), mean=True)
        apply_changes(self.encoder, changes, hardware.dtype)
        self.encoder.to(hardware.device, hardware.dtype).requires_grad_(False)

    def make_trainable(self) -> None:
        for layer in self.encoder.layers:
            add_adapters(layer, _RANK)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors, on the CPU. The graph layers are too small to gain from a GPU."""
        distinct = list(dict.fromkeys(texts))
        rows = [
            row for row in self._tokenizer([(text, None) for text in distinct]) if row is not None
        ]
        batches = list(by_token_budget(list(map(len, rows)), 2 * self._hardware.batch_tokens))
        vectors = [
            self.encoder(
                Batch.pad([rows[p] for p in places], self._tokenizer.pad_id, self._hardware.device)
            )
            for places in batches
        ]
        place_of = {distinct[p]: n for n, p in enumerate(p for places in batches for p in places)}
        return functional.normalize(torch.cat(vectors).float().cpu())[
            [place_of[text] for text in texts]
        ]
