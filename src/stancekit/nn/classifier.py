"""An encoder under a linear head, and the tensors by which it differs from its backbone."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from stancekit.nn.batching import Batch, masked_mean
from stancekit.nn.encoder import Encoder
from stancekit.nn.linear import LowRankLinear

#: NAME.up and NAME.down add their product to NAME.weight. Any other tensor replaces its namesake.
Changes = Mapping[str, Tensor]


class Classifier(nn.Module):
    def __init__(self, encoder: Encoder, head: nn.Linear) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, batch: Batch) -> Tensor:
        logits: Tensor = self.head(self.encoder(batch).float())
        return logits

    def logits_and_vectors(self, batch: Batch) -> Tensor:
        vectors = self.encoder(batch).float()
        return torch.cat([self.head(vectors), vectors], 1)

    def logits_and_summary(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """With the row's vector beside its mean two thirds up, which keeps more of the wording."""
        depth = 2 * len(self.encoder.layers) // 3
        states = self.encoder.lower(batch, depth)
        vectors = self.encoder.upper(states, batch, depth).float()
        return self.head(vectors), torch.cat([vectors, masked_mean(states, batch.mask)], 1)


@torch.no_grad()
def apply_changes(module: nn.Module, changes: Changes, dtype: torch.dtype) -> None:
    """Sums are taken in fp32 and then rounded, one layer at a time, to keep memory low."""
    for name, tensor in changes.items():
        if not name.endswith((".up", ".down")):
            module.get_parameter(name).data = tensor.float().clone()
    for name, up in changes.items():
        if name.endswith(".up"):
            weight = module.get_parameter(f"{name.removesuffix('up')}weight")
            down = changes[f"{name.removesuffix('up')}down"]
            weight.data = torch.addmm(weight.float(), up.float(), down.float()).to(dtype)


def add_adapters(layer: nn.Module, rank: int) -> None:
    for parent in list(layer.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, LowRankLinear(child, rank))


def trained_changes(module: nn.Module, start: Changes) -> dict[str, Tensor]:
    """What training changed, together with the changes that it started from."""
    changes = {name: tensor.float() for name, tensor in start.items()}
    for name, parameter in module.named_parameters():
        if not parameter.requires_grad:
            continue
        tensor = parameter.detach().float().cpu()
        if name.endswith((".up", ".down")) and name in changes:
            # Two adapters side by side are one adapter of their summed rank.
            tensor = torch.cat([changes[name], tensor], dim=1 if name.endswith(".up") else 0)
        elif name.endswith(".weight"):
            for part in ("up", "down"):
                changes.pop(name.removesuffix("weight") + part, None)
        # Whole matrices are most of a saved model, and fp16 is finer than training leaves them.
        is_matrix = name.endswith(".weight") and tensor.ndim == 2 and not name.startswith("head")
        changes[name] = (tensor.half() if is_matrix else tensor).contiguous()
    return changes
