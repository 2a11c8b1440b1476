"""DeBERTa-v3 over transformers' own weights, with the same result and less arithmetic.

Relative positions are projected once, only distances that occur are scored, the query, key and
value products are fused, and the last layer carries the first token alone.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from stancekit.nn.batching import Batch
from stancekit.nn.encoder import Encoder
from stancekit.nn.linear import PackedLinear, linear_from

Weights = Callable[[str], Tensor]

_REQUIRED = {
    "model_type": "deberta-v2",
    "architectures": ["DebertaV2ForSequenceClassification"],
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "hidden_act": "gelu",
    "pooler_hidden_act": "gelu",
    "max_relative_positions": -1,
    "type_vocab_size": 0,
}


def supports(config: Mapping[str, Any]) -> bool:
    """Whether a model with this config.json is the variant of DeBERTa written here."""
    return (
        all(config.get(key) == value for key, value in _REQUIRED.items())
        and sorted(config.get("pos_att_type") or ()) == ["c2p", "p2c"]
        and config.get("position_buckets", 0) > 0
        and not config.get("conv_kernel_size")
        and config.get("embedding_size", config["hidden_size"]) == config["hidden_size"]
    )


def _linear(read: Weights, *names: str) -> nn.Linear:
    weight, bias = (
        torch.cat([read(f"{name}.{part}") for name in names]) for part in ("weight", "bias")
    )
    return linear_from(weight, bias)


def _norm(read: Weights, name: str, config: Mapping[str, Any]) -> nn.LayerNorm:
    norm = nn.LayerNorm(config["hidden_size"], eps=config["layer_norm_eps"])
    norm.load_state_dict({part: read(f"{name}.{part}") for part in ("weight", "bias")})
    return norm


def _buckets(reach: int, count: int) -> Tensor:
    """The row of the position table for each distance from -reach to reach."""
    distance = torch.arange(-reach, reach + 1)
    size, exact = distance.abs(), count // 2
    steps = torch.log(size.clamp(min=1) / exact) / math.log((reach - 1) / exact) * (exact - 1)
    bucket = torch.where(size <= exact, distance, (steps.ceil() + exact).long() * distance.sign())
    return (bucket + count).clamp(0, 2 * count - 1)


def _position_scores(vectors: Tensor, table: Tensor) -> Tensor:
    """Score each vector i against each place j, where the table's row is (length - 1) - i + j."""
    heads, rows, count, _ = vectors.shape
    length = table.shape[1] // 2
    scores = (vectors.flatten(1, 2) @ table.mT).view(heads, rows, -1)
    # Reading rows one element short shifts each by one place, so no gather is needed.
    shifted = scores[..., length - 1 : length - 1 + count * (2 * length - 1)]
    return shifted.view(heads, rows, count, -1)[..., :length]


class _Layer(nn.Module):
    def __init__(self, read: Weights, name: str, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.heads = config["num_attention_heads"]
        own = f"{name}.attention.self"
        self.qkv = _linear(read, f"{own}.query_proj", f"{own}.key_proj", f"{own}.value_proj")
        self.mix = _linear(read, f"{name}.attention.output.dense")
        self.mix_norm = _norm(read, f"{name}.attention.output.LayerNorm", config)
        self.widen: nn.Module = _linear(read, f"{name}.intermediate.dense")
        self.activation: nn.Module = nn.GELU()
        self.narrow = _linear(read, f"{name}.output.dense")
        self.out_norm = _norm(read, f"{name}.output.LayerNorm", config)
        self.tables: tuple[Tensor, Tensor] | None = None

    def project(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Position queries by rising distance and position keys by falling distance."""
        query, key, _ = self.qkv(positions).unflatten(-1, (3, self.heads, -1)).permute(1, 2, 0, 3)
        scale = (3 * query.shape[-1]) ** -0.5
        return (query * scale).contiguous(), (key * scale).flip(1).contiguous()

    def forward(self, states: Tensor, positions: Tensor, padding: Tensor, keep: int) -> Tensor:
        length = states.shape[1]
        tables = self.tables or self.project(positions)
        zero = tables[0].shape[1] // 2
        queries, keys = (table[:, zero - length + 1 : zero + length + 1] for table in tables)
        fused = self.qkv(states).unflatten(-1, (3, self.heads, -1))
        query, key, value = fused.permute(2, 3, 0, 1, 4).contiguous()
        query, states = query[:, :, :keep], states[:, :keep]
        bias = _position_scores(query, keys) + _position_scores(key, queries).mT[:, :, :keep]
        bias += padding
        scale = (3 * query.shape[-1]) ** -0.5
        scores = torch.baddbmm(
            bias.flatten(0, 1), query.flatten(0, 1), key.flatten(0, 1).mT, alpha=scale
        )
        attended = (scores.softmax(-1) @ value.flatten(0, 1)).view_as(query)
        states = self.mix_norm(self.mix(attended.permute(1, 2, 0, 3).flatten(2)).add_(states))
        hidden = self.activation(self.widen(states))
        out: Tensor = self.out_norm(self.narrow(hidden).add_(states))
        return out


class Deberta(Encoder):
    positions: Tensor

    def __init__(self, config: Mapping[str, Any], read: Weights) -> None:
        super().__init__()
        self.width = config["pooler_hidden_size"]
        # Not a parameter: it stays mapped from its file, and only the rows in use are ever read.
        self.words = read("deberta.embeddings.word_embeddings.weight")
        self.looked_up = nn.Identity()
        self.word_norm = _norm(read, "deberta.embeddings.LayerNorm", config)
        table = read("deberta.encoder.rel_embeddings.weight").float()
        rows = _buckets(config["max_position_embeddings"], config["position_buckets"])
        positions = _norm(read, "deberta.encoder.LayerNorm", config)(table).detach()[rows]
        self.register_buffer("positions", positions, persistent=False)
        self.layers = nn.ModuleList(
            _Layer(read, f"deberta.encoder.layer.{number}", config)
            for number in range(config["num_hidden_layers"])
        )
        self.pooler = _linear(read, "pooler.dense")

    def _run(
        self, states: Tensor, batch: Batch, numbers: range, first_only: bool = False
    ) -> Tensor:
        length, zero = states.shape[1], len(self.positions) // 2
        positions = self.positions[zero - length : zero + length + 1]
        padding = torch.where(batch.mask, 0.0, -math.inf).to(states.dtype)[None, :, None, :]
        for number in numbers:
            keep = 1 if first_only and number == len(self.layers) - 1 else length
            states = self.layers[number](states, positions, padding, keep)
        return states

    @property
    def entrance(self) -> nn.Module:
        return self.looked_up

    def word_vectors(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids.cpu(), self.words).to(self.positions)

    def lower(self, batch: Batch, depth: int) -> Tensor:
        words = self.looked_up(self.word_vectors(batch.ids))
        return self._run(self.word_norm(words), batch, range(depth))

    def upper(self, states: Tensor, batch: Batch, depth: int) -> Tensor:
        states = self._run(states, batch, range(depth, len(self.layers)), first_only=True)
        return functional.gelu(self.pooler(states[:, 0]))

    def token_states(self, states: Tensor, batch: Batch, depth: int) -> Tensor:
        return self._run(states, batch, range(depth, len(self.layers)))

    def compile_for_inference(self) -> None:
        super().compile_for_inference()
        for layer in self.layers:
            assert isinstance(layer, _Layer)
            if layer.tables:  # Another encoder shares it.
                continue
            layer.tables = layer.project(self.positions)
            if PackedLinear.suits(layer.qkv):
                for name in ("qkv", "mix", "widen", "narrow"):
                    setattr(layer, name, PackedLinear(getattr(layer, name), gelu=name == "widen"))
                layer.activation = nn.Identity()
