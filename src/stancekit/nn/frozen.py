"""Compute the output of frozen layers once, and keep as much of it as a memory bound allows."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from stancekit.core.progress import Progress
from stancekit.nn.batching import Batch, Tokens, by_token_budget
from stancekit.nn.device import Hardware
from stancekit.nn.encoder import Encoder


class FrozenLayers:
    """Runs `rows` through an encoder whose first `depth` layers never change."""

    def __init__(
        self, encoder: Encoder, rows: Sequence[Tokens], depth: int, pad_id: int, hardware: Hardware
    ) -> None:
        self.encoder, self.rows, self.depth = encoder, rows, depth
        self._pad_id, self._hardware = pad_id, hardware
        self._kept: dict[int, Tensor] = {}

    def _batch(self, places: Sequence[int]) -> Batch:
        return Batch.pad([self.rows[p] for p in places], self._pad_id, self._hardware.device)

    def _mixed(self) -> torch.autocast:
        """Weights that learn stay in fp32, and their products take the faster precision."""
        device, dtype = self._hardware.device.type, self._hardware.dtype
        all_fp32 = all(p.dtype == torch.float32 for p in self.encoder.layers[-1].parameters())
        return torch.autocast(device, torch.bfloat16, enabled=all_fp32 and dtype == torch.bfloat16)

    @torch.no_grad()
    def fill(self, most_bytes: int, progress: Progress) -> None:
        self.encoder.eval()
        lengths = list(map(len, self.rows))
        for places in by_token_budget(lengths, self._hardware.batch_tokens) if self.depth else ():
            if most_bytes <= 0:
                return
            with self._mixed():
                states = self.encoder.lower(self._batch(places), self.depth).cpu()
            self._kept |= {p: row[: lengths[p]] for p, row in zip(places, states, strict=True)}
            most_bytes -= states.nbytes
            progress("Encoding", len(self._kept), len(self.rows))

    def _entering(self, places: Sequence[int]) -> tuple[Tensor, Batch]:
        batch = self._batch(places)
        if all(place in self._kept for place in places):
            states = pad_sequence([self._kept[place] for place in places], batch_first=True)
        else:
            with torch.no_grad(), self._mixed():
                states = self.encoder.lower(batch, self.depth)
        return states.to(batch.ids.device), batch

    def vectors(self, places: Sequence[int]) -> Tensor:
        states, batch = self._entering(places)
        with self._mixed():
            return self.encoder.upper(states, batch, self.depth).float()

    def token_states(self, places: Sequence[int]) -> tuple[Tensor, Batch]:
        states, batch = self._entering(places)
        with self._mixed():
            return self.encoder.token_states(states, batch, self.depth).float(), batch
