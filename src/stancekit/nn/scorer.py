"""Run a frozen network over texts, as fast as the hardware allows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from stancekit.core.answers import Array
from stancekit.nn.batching import Batch, by_token_budget
from stancekit.nn.classifier import Classifier
from stancekit.nn.device import Hardware
from stancekit.nn.linear import pack_all
from stancekit.nn.tokenizer import Pair, PairTokenizer


class Scores(NamedTuple):
    """`logits` are NaN in the rows where the statement alone was `too_long`."""

    logits: Array
    cut: Array
    too_long: Array


class Scorer:
    def __init__(
        self, network: nn.Module, classes: int, tokenizer: PairTokenizer, hardware: Hardware
    ) -> None:
        self.network, self.classes = network.eval().requires_grad_(False), classes
        self.tokenizer, self.hardware = tokenizer, hardware
        if isinstance(network, Classifier):
            network.place(hardware)
            network.encoder.compile_for_inference()
        else:
            pack_all(network.to(hardware.device, hardware.dtype))

    @torch.inference_mode()
    def __call__(self, pairs: Sequence[Pair], with_vectors: bool = False) -> Scores:
        """`with_vectors` puts the encoder's vector after each row's logits."""
        run, width = self.network.__call__, self.classes
        if with_vectors and isinstance(self.network, Classifier):
            run, width = self.network.logits_and_vectors, width + self.network.encoder.width
        rows = self.tokenizer(pairs)
        distinct = list(dict.fromkeys(row for row in rows if row is not None))
        logits = np.full((len(distinct) + 1, width), np.nan)
        for places in by_token_budget(list(map(len, distinct)), self.hardware.batch_tokens):
            batch = Batch.pad(
                [distinct[p] for p in places], self.tokenizer.pad_id, self.hardware.device
            )
            logits[places] = run(batch).cpu().numpy()
        place_of = {row: place for place, row in enumerate(distinct)}
        return Scores(
            logits[[-1 if row is None else place_of[row] for row in rows]],
            np.array([row is not None and row.cut for row in rows], bool),
            np.array([row is None for row in rows], bool),
        )
