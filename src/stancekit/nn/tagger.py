"""Find the names of people, organisations, places and other things."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch

from stancekit.core.errors import InputError
from stancekit.nn import hub_encoder
from stancekit.nn.backbone import Backbone
from stancekit.nn.batching import Batch, Tokens, by_token_budget
from stancekit.nn.device import Hardware
from stancekit.nn.linear import pack_all
from stancekit.nn.loading import MOST_TOKENS


def _spans(encoding: Any, tags: list[str]) -> list[list[int]]:
    """A word takes the tag of its first piece, and B- begins a new name."""
    spans: list[list[int]] = []
    last_word, inside = None, False
    for word, (start, end), tag in zip(encoding.word_ids, encoding.offsets, tags, strict=False):
        if word is None:
            continue
        if word != last_word:
            if tag != "O" and (not inside or tag.startswith("B")):
                spans.append([start, end])
            last_word, inside = word, tag != "O"
        if inside:
            spans[-1][1] = end
    return spans


class Tagger:
    def __init__(self, backbone: Backbone, hardware: Hardware) -> None:
        if "O" not in backbone.config.get("id2label", {}).values():
            raise InputError(
                f"{backbone.name} does not tag names. Use one such as dslim/bert-base-NER."
            )
        self._backbone, self._hardware = backbone, hardware

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        model = self._backbone.load("AutoModelForTokenClassification", dtype=self._hardware.dtype)
        return self._backbone.load("AutoTokenizer"), pack_all(
            model.to(self._hardware.device).eval()
        )

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> list[list[str]]:
        tokenizer, model = self._parts
        limit = min(MOST_TOKENS, tokenizer.model_max_length, model.config.max_position_embeddings)
        encodings = tokenizer(list(texts), truncation=True, max_length=limit).encodings
        rows = [Tokens(tuple(encoding.ids), tuple(encoding.type_ids)) for encoding in encodings]
        names: list[list[str]] = [[] for _ in texts]
        for places in by_token_budget(list(map(len, rows)), self._hardware.batch_tokens):
            batch = Batch.pad(
                [rows[p] for p in places], tokenizer.pad_token_id, self._hardware.device
            )
            for place, ids in zip(
                places, hub_encoder.call(model, batch).logits.argmax(2).tolist(), strict=True
            ):
                spans = _spans(encodings[place], [model.config.id2label[id] for id in ids])
                names[place] = [texts[place][start:end] for start, end in spans]
        return names
