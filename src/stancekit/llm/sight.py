"""Images in a vision model's prompts. Each is encoded once, however many prompts show it."""

import hashlib
import inspect
import io
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from stancekit.core.errors import InputError, optional
from stancekit.nn.device import Hardware

_MOST_BYTES_KEPT = 1 << 30


@dataclass(frozen=True)
class Picture:
    """The tokens that stand for an image, and what the model needs to fill them in."""

    ids: list[int]
    #: Inputs with a value for each token, which are 0 on text.
    marks: dict[str, list[int]]
    #: Inputs with a row for each image, such as its grid.
    shapes: dict[str, Tensor]
    #: Kept on the CPU, since training holds those of all its rows.
    features: Any


@dataclass
class Prompt:
    ids: list[int]
    #: Each image, by the place of its first token.
    pictures: dict[int, Picture] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def marks(self, name: str) -> list[int]:
        values = [0] * len(self)
        for start, picture in self.pictures.items():
            values[start : start + len(picture.ids)] = picture.marks[name]
        return values


def _joined(parts: Sequence[Any]) -> Any:
    return torch.cat(list(parts)) if isinstance(parts[0], Tensor) else list(chain(*parts))


def _moved(features: Any, device: torch.device | str) -> Any:
    if isinstance(features, Tensor):
        return features.to(device)
    return [_moved(part, device) for part in features]


def _size(features: Any) -> int:
    if isinstance(features, Tensor):
        return features.nbytes
    return sum(map(_size, features.values() if isinstance(features, dict) else features))


def image_inputs(prompts: Sequence[Prompt], device: torch.device) -> dict[str, Any]:
    """The keywords that hand a batch's encoded images to the model, apart from the marks."""
    if not (pictures := [picture for prompt in prompts for picture in prompt.pictures.values()]):
        return {}
    each = [picture.features for picture in pictures]
    fields = {"pooler_output": _joined([own.pooler_output for own in each])}
    if "deepstack_features" in each[0]:
        by_layer = zip(*(own.deepstack_features for own in each), strict=True)
        fields["deepstack_features"] = list(map(_joined, by_layer))
    fields = {name: _moved(value, device) for name, value in fields.items()}
    shapes = {name: _joined([p.shapes[name] for p in pictures]) for name in pictures[0].shapes}
    return {"mm_encoder_outputs": {"image": type(each[0])(**fields)}, **shapes}


class Sight:
    def __init__(self, processor: Any, hardware: Hardware) -> None:
        self._processor, self._hardware = processor, hardware
        self._kept: OrderedDict[bytes, Picture] = OrderedDict()
        self._bytes = 0
        # Tiles would cost 17 times as much, to read small print that a post's image seldom has.
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False

    @torch.no_grad()
    def _encoded(self, data: bytes, model: Any) -> Picture:
        if "mm_encoder_outputs" not in inspect.signature(model.forward).parameters:
            raise InputError(
                f"{model.name_or_path} cannot take images that are already encoded.\n"
                "Upgrade transformers, or use another vision model."
            )
        image = optional("PIL.Image", "vision", "An image").open(io.BytesIO(data)).convert("RGB")
        inputs = self._processor(
            text=self._placeholder, images=[image], return_tensors="pt", add_special_tokens=False
        ).to(self._hardware.device, self._hardware.dtype)
        ids = inputs.pop("input_ids")
        inputs.pop("attention_mask", None)
        marks = {n: inputs.pop(n)[0].tolist() for n in list(inputs) if n.endswith("type_ids")}
        whole = model.get_image_features(**inputs, return_dict=True)
        features = type(whole)(
            **{
                n: _moved(whole[n], "cpu")
                for n in ("pooler_output", "deepstack_features")
                if n in whole
            }
        )
        shapes = {name: value for name, value in inputs.items() if name.endswith("grid_thw")}
        return Picture(ids[0].tolist(), marks, shapes, features)

    @property
    def _placeholder(self) -> str:
        return str(getattr(self._processor, "boi_token", None) or self._processor.image_token)

    def _picture(self, data: bytes, model: Any) -> Picture:
        if (key := hashlib.sha256(data).digest()) not in self._kept:
            while self._bytes > _MOST_BYTES_KEPT:
                self._bytes -= _size(self._kept.popitem(last=False)[1].features)
            self._kept[key] = self._encoded(data, model)
            self._bytes += _size(self._kept[key].features)
        self._kept.move_to_end(key)
        return self._kept[key]

    def prompt(self, text: str, images: Sequence[bytes], model: Any) -> Prompt:
        """`text` has the model's placeholder for each image."""
        encode, prompt = self._processor.tokenizer.encode, Prompt([])
        *pieces, last = text.split(self._placeholder)
        for piece, image in zip(pieces, images, strict=True):
            prompt.ids += encode(piece, add_special_tokens=False)
            prompt.pictures[len(prompt)] = picture = self._picture(image, model)
            prompt.ids += picture.ids
        prompt.ids += encode(last, add_special_tokens=False, verbose=False)
        return prompt
