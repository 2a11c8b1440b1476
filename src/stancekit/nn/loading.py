"""Build tokenizers and encoders from a backbone, on our own DeBERTa code where that applies."""

from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from torch import Tensor, nn

from stancekit.core.errors import InputError, StancekitError
from stancekit.nn import deberta, hub_encoder
from stancekit.nn.backbone import Backbone
from stancekit.nn.batching import Batch, masked_mean
from stancekit.nn.classifier import Classifier
from stancekit.nn.device import Hardware
from stancekit.nn.encoder import Encoder
from stancekit.nn.linear import linear_from, pack_all
from stancekit.nn.tokenizer import PairTokenizer

MOST_TOKENS = 512


def _deberta_weights(backbone: Backbone) -> deberta.Weights | None:
    if not deberta.supports(backbone.config) or not (path := backbone.file("model.safetensors")):
        return None
    try:
        read: deberta.Weights = safe_open(path, "pt").get_tensor
    except SafetensorError as error:
        raise StancekitError(
            f"{path} is damaged.\nDelete it, and fetch the model again."
        ) from error
    return read


def load_tokenizer(backbone: Backbone, limit: int = MOST_TOKENS) -> PairTokenizer:
    limit = min(limit, backbone.config.get("max_position_embeddings", limit))
    # Importing transformers takes seconds, which the default model is spared.
    if deberta.supports(backbone.config) and (path := backbone.file("tokenizer.json")):
        tokenizer = Tokenizer.from_file(str(path))
        return PairTokenizer(tokenizer, limit, 0, tokenizer.token_to_id("[MASK]"))
    wrapper = backbone.load("AutoTokenizer")
    limit = min(limit, wrapper.model_max_length)
    return PairTokenizer(
        wrapper.backend_tokenizer, limit, wrapper.pad_token_id or 0, wrapper.mask_token_id
    )


def load_encoder(backbone: Backbone) -> Encoder:
    if read := _deberta_weights(backbone):
        return deberta.Deberta(backbone.config, read)
    return hub_encoder.HubEncoder(backbone.load("AutoModel", dtype=torch.float32))


def frozen(network: nn.Module, hardware: Hardware, packed: bool) -> nn.Module:
    """Ready a network to predict. `packed` is faster, and lets no gradient through.

    What is no encoder stays in fp32, since logits in bf16 are too coarse to rank.
    """
    network.eval().requires_grad_(False)
    if isinstance(network, _HubClassifier):
        network.to(hardware.device, hardware.dtype)
        return pack_all(network) if packed else network
    for part in network.children():
        part.to(hardware.device, hardware.dtype if isinstance(part, Encoder) else torch.float32)
        if packed and isinstance(part, Encoder):
            part.compile_for_inference()
    return network


class _HubClassifier(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> Tensor:
        logits: Tensor = hub_encoder.call(self.model, batch).logits
        return logits.float()

    def logits_and_summary(self, batch: Batch) -> tuple[Tensor, Tensor]:
        out = hub_encoder.call(self.model, batch, output_hidden_states=True)
        layers = out.get("hidden_states") or out.encoder_hidden_states
        middle = masked_mean(layers[2 * (len(layers) - 1) // 3], batch.mask)
        return out.logits.float(), torch.cat([layers[-1][:, 0].float(), middle], 1)


def entrance_of(network: Any) -> nn.Module:
    """The module that gives a post's word vectors."""
    is_bare = isinstance(network, _HubClassifier)
    entrance: nn.Module = (
        network.model.get_input_embeddings() if is_bare else network.encoder.entrance
    )
    return entrance


def _entailment_classes(backbone: Backbone) -> list[int]:
    names = backbone.config.get("id2label", {})
    return [int(number) for number, name in names.items() if name.lower().startswith("entail")]


def is_nli(backbone: Backbone) -> bool:
    return bool(_entailment_classes(backbone))


def entailment_class(backbone: Backbone) -> int:
    if found := _entailment_classes(backbone):
        return found[0]
    raise InputError(
        f"{backbone.name} has no class named entailment, so it is no NLI model.\n"
        "Give --backbone one such as cross-encoder/nli-deberta-v3-base, or train this one with "
        "stancekit train."
    )


def load_with_own_head(backbone: Backbone) -> nn.Module:
    """The backbone as it was published, giving its own classes' logits."""
    if read := _deberta_weights(backbone):
        head = linear_from(read("classifier.weight").float(), read("classifier.bias").float())
        return Classifier(deberta.Deberta(backbone.config, read), head)
    return _HubClassifier(backbone.load("AutoModelForSequenceClassification", dtype=torch.float32))
