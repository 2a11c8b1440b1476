"""Any encoder that transformers can load, behind our Encoder interface."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from torch import Tensor, nn
from torch.nn import functional
from torch.utils.hooks import RemovableHandle

from stancekit.core.errors import InputError
from stancekit.nn.batching import Batch, masked_mean
from stancekit.nn.encoder import Encoder
from stancekit.nn.linear import pack_all


def call(model: Any, batch: Batch, **more: Any) -> Any:
    inputs = {"input_ids": batch.ids, "attention_mask": batch.mask.long()}
    takes_types = "token_type_ids" in inspect.signature(model.forward).parameters
    if takes_types and getattr(model.config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = batch.types
    return model(**inputs, **more)


class _Reached(Exception):
    """Leaves the model's own forward pass once the frozen layers are done."""


class HubEncoder(Encoder):
    def __init__(self, model: Any, mean: bool = False) -> None:
        """A row's vector is its first token's, or with `mean`, the mean of all its tokens'."""
        super().__init__()
        config = model.config
        if getattr(config, "is_encoder_decoder", False) or model.main_input_name != "input_ids":
            raise InputError(
                f"{config.name_or_path} is not a text encoder.\n"
                "Give --backbone one such as google-bert/bert-base-uncased."
            )
        self.model, self.width = model, config.hidden_size
        self._mean, self._layers_give_tuples = mean, False
        stacks = [m for m in model.modules() if isinstance(m, nn.ModuleList)]
        stack = next((m for m in stacks if len(m) == config.num_hidden_layers), None)
        # Where layers share weights, as in ALBERT, the whole model counts as one layer.
        # This goes past nn.Module's own setter, so that no weight gets a second name.
        object.__setattr__(self, "layers", stack or nn.ModuleList([model]))

    @property
    def entrance(self) -> nn.Module:
        table: nn.Module = self.model.get_input_embeddings()
        return table

    def word_vectors(self, ids: Tensor) -> Tensor:
        table = self.model.get_input_embeddings().weight
        vectors = functional.embedding(ids.to(table.device), table)
        # Word vectors are narrower than the states in models such as ALBERT.
        return functional.pad(vectors, (0, self.width - table.shape[1]))

    def _last(self, batch: Batch) -> Tensor:
        states: Tensor = call(self.model, batch).last_hidden_state
        return states

    def _on_entering(self, depth: int, hook: Callable[[Tensor], Tensor]) -> RemovableHandle:
        return self.layers[depth].register_forward_pre_hook(lambda _, a: (hook(a[0]), *a[1:]))

    def lower(self, batch: Batch, depth: int) -> Tensor:
        if depth == 0:
            # The embeddings are cheap, and `upper` runs them anyway.
            return batch.mask.new_zeros((*batch.mask.shape, 0))
        caught = []

        def catch(states: Tensor) -> Tensor:
            caught.append(states)
            raise _Reached

        def note(layer: nn.Module, inputs: Any, output: Any) -> None:
            self._layers_give_tuples = isinstance(output, tuple)

        noting = self.layers[0].register_forward_hook(note)
        with noting, self._on_entering(depth, catch), suppress(_Reached):
            call(self.model, batch)
        return caught[0]

    def upper(self, states: Tensor, batch: Batch, depth: int) -> Tensor:
        states = self.token_states(states, batch, depth)
        return masked_mean(states, batch.mask) if self._mean else states[:, 0]

    def token_states(self, states: Tensor, batch: Batch, depth: int) -> Tensor:
        if depth == 0:
            return self._last(batch)
        # The model's own code still builds masks and positions, while the frozen layers do nothing.
        frozen = list(self.layers)[:depth]
        paired = self._layers_give_tuples
        for layer in frozen:
            layer.forward = lambda given, *_, **__: (given, None) if paired else given
        try:
            with self._on_entering(depth, lambda _: states):
                return self._last(batch)
        finally:
            for layer in frozen:
                del layer.forward

    def compile_for_inference(self) -> None:
        super().compile_for_inference()
        pack_all(self.model)
