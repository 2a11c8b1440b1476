"""Take texts through a network, in batches and with each distinct row computed once."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from torch import Tensor

from stancekit.core.answers import Array
from stancekit.nn.batching import Batch, Tokens, by_token_budget
from stancekit.nn.device import Hardware
from stancekit.nn.tokenizer import Pair, PairTokenizer

TOO_LONG = "the target is too long for this model"


class Scores(NamedTuple):
    """`failures` gives the reason for each row whose logits mean nothing."""

    logits: Array
    cut: Array
    failures: dict[int, str]


@dataclass
class Pass:
    """`run` gives the logits of the pairs at some places, from their padded tokens.

    Where it reads more than the tokens, `others` holds what else makes two rows differ.
    """

    tokenizer: PairTokenizer
    pairs: Sequence[Pair]
    run: Callable[[list[int], Batch], Tensor]
    others: Sequence[Hashable] = ()
    masked: bool = False
    failures: dict[int, str] = field(default_factory=dict)

    @cached_property
    def rows(self) -> list[Tokens | None]:
        return self.tokenizer(self.pairs, self.masked)

    def batches(self, places: list[int], hardware: Hardware) -> Iterator[tuple[list[int], Batch]]:
        """The rows at these places, apart from those that are too long."""
        fitting = [(place, row) for place in places if (row := self.rows[place])]
        for own in by_token_budget([len(row) for _, row in fitting], hardware.batch_tokens):
            batch = Batch.pad([fitting[n][1] for n in own], self.tokenizer.pad_id, hardware.device)
            yield [fitting[n][0] for n in own], batch

    def scores(self, width: int, hardware: Hardware) -> Scores:
        keys = zip(self.rows, self.others or [None] * len(self.rows), strict=True)
        first: dict[Hashable, int] = {}
        sources = [first.setdefault(key, place) for place, key in enumerate(keys)]
        logits = np.full((len(sources), width), np.nan)
        for places, batch in self.batches(list(first.values()), hardware):
            logits[places] = self.run(places, batch).float().cpu().numpy()
        return Scores(
            logits[sources],
            np.array([row is not None and row.cut for row in self.rows], bool),
            self.failures | {place: TOO_LONG for place, row in enumerate(self.rows) if row is None},
        )
