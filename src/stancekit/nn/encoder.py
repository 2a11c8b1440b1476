"""What every text encoder offers to the layers above it."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from stancekit.nn.batching import Batch


class Encoder(nn.Module, ABC):
    """A stack of layers that can be run in two halves, so that the frozen half can be cached."""

    width: int
    layers: nn.ModuleList

    @property
    @abstractmethod
    def entrance(self) -> nn.Module:
        """The module whose output is the word vectors of a batch."""

    @abstractmethod
    def word_vectors(self, ids: Tensor) -> Tensor: ...

    @abstractmethod
    def lower(self, batch: Batch, depth: int) -> Tensor:
        """The token states that enter layer number `depth`."""

    @abstractmethod
    def upper(self, states: Tensor, batch: Batch, depth: int) -> Tensor:
        """One vector for each row, from the states that `lower` gave for the same depth."""

    @abstractmethod
    def token_states(self, states: Tensor, batch: Batch, depth: int) -> Tensor:
        """As `upper`, but the last layer's state for every token."""

    def read(self, batch: Batch) -> Tensor:
        """The last layer's state for every token."""
        return self.token_states(self.lower(batch, 0), batch, 0)

    def forward(self, batch: Batch) -> Tensor:
        return self.upper(self.lower(batch, 0), batch, 0)

    def compile_for_inference(self) -> None:
        """Trade the ability to train for speed."""
        self.eval().requires_grad_(False)
