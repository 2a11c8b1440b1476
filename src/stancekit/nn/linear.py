"""Linear layers: built from given weights, packed for the CPU, or with a low-rank adapter."""

import math
import platform

import torch
from torch import Tensor, nn


def linear_from(weight: Tensor, bias: Tensor) -> nn.Linear:
    # On the meta device, initialising a layer imports sympy, which takes half a second.
    with torch.random.fork_rng(devices=[]):
        layer = nn.Linear(1, 1)
    layer.out_features, layer.in_features = weight.shape
    layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(bias)
    return layer


class PackedLinear(nn.Module):
    """A frozen layer whose weights are laid out for oneDNN once, and not at every call."""

    def __init__(self, layer: nn.Linear, gelu: bool = False) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 1024)
        self.bias = None if layer.bias is None else layer.bias.detach()
        # Some models look at a layer's weight to learn its type.
        self.weight = layer.weight.new_empty(0)
        self.fused: tuple[str, list[float], str] = (
            ("gelu", [], "none") if gelu else ("none", [], "")
        )

    @staticmethod
    def suits(layer: nn.Linear) -> bool:
        if not (layer.weight.is_cpu and platform.machine().lower() in ("x86_64", "amd64")):
            return False
        return torch.backends.mkldnn.is_available() and (
            layer.weight.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()
        )

    def forward(self, inputs: Tensor) -> Tensor:
        out: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.packed, self.bias, *self.fused
        )
        return out


def pack_all[Module: nn.Module](model: Module) -> Module:
    """Speed up any frozen transformers model, where the hardware allows."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear and PackedLinear.suits(child):
                setattr(parent, name, PackedLinear(child))
            elif type(child).__name__ == "NewGELUActivation":
                # The same function, in one step where that class takes eight.
                setattr(parent, name, nn.GELU("tanh"))
    return model


class LowRankLinear(nn.Module):
    """A frozen layer plus the trainable product `up @ down`, which starts at zero (LoRA)."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base.requires_grad_(False)
        bound = 1 / math.sqrt(base.in_features)
        down = torch.empty(rank, base.in_features).uniform_(-bound, bound)
        self.down = nn.Parameter(down.to(base.weight.device))
        self.up = nn.Parameter(self.down.new_zeros(base.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        flat = inputs.flatten(0, -2)
        out: Tensor = self.base(flat)
        narrow = flat.to(out.dtype) @ self.down.to(out.dtype).T
        return out.addmm_(narrow, self.up.to(out.dtype).T).view(*inputs.shape[:-1], -1)
