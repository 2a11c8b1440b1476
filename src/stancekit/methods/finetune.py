"""Tune an encoder on the user's labels, starting from the zero-shot default where that fits."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import ClassVar, Self

import torch
from pydantic import Field
from safetensors.torch import load, save
from torch import Tensor

from stancekit.core.errors import InputError
from stancekit.core.labels import are_stances
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods import routing, tuning
from stancekit.methods.base import WEIGHTS, ThreadOptions, Training
from stancekit.methods.encoded import CrossEncoder, changed_backbone, pairs_of
from stancekit.methods.nli import shipped_adapter
from stancekit.nn import device, loading, loop
from stancekit.nn.backbone import Backbone
from stancekit.nn.classifier import trained_changes
from stancekit.nn.frozen import FrozenLayers

_STEPS_FROM_COLD = 450
_ROWS_FOR_EVERY_WEIGHT, _REPLIES_FOR_THREADS = 1_500, 1_000


class FinetuneOptions(tuning.TuningOptions, ThreadOptions):
    #: How many of the top layers learn: half of them when starting from a stance model, else all.
    layers: int | None = Field(None, ge=1)
    #: Start from the shipped adapter when the labels are stances.
    adapter: bool = True

    presets: ClassVar = {"paper": {"backbone": "google-bert/bert-base-uncased"}}


def _start(training: Training, options: FinetuneOptions, backbone: Backbone) -> Contents | None:
    if training.start:
        return training.start
    fits = options.adapter and are_stances(training.labels) and training.has_targets
    return shipped_adapter(backbone) if fits else None


def _starting_changes(start: Contents | None, labels: Sequence[str]) -> dict[str, Tensor]:
    """The start's weights, with its head's rows for our labels if it knows them all."""
    changes = load(start.files[WEIGHTS]) if start else {}
    known = start.manifest["labels"] if start else []
    for name in ("head.weight", "head.bias"):
        if (head := changes.pop(name, None)) is not None and set(labels) <= set(known):
            changes[name] = head[[known.index(label) for label in labels]]
    return changes


def _reads_threads(training: Training, options: FinetuneOptions) -> bool:
    """A model that has learned from few threads takes a parent's stance for the reply's."""
    replies = sum(bool(example.thread or example.quoted) for example in training.train)
    is_asked = "thread" in options.model_fields_set
    was_learned = training.start and training.start.manifest["options"].get("thread")
    return options.thread and replies >= (1 if is_asked or was_learned else _REPLIES_FOR_THREADS)


def _settled(
    options: FinetuneOptions, layers: int, rows: int, warm: bool, is_nli: bool
) -> FinetuneOptions:
    few = rows < _ROWS_FOR_EVERY_WEIGHT
    if warm:
        # A model that knows the task has much to lose, so a few labels move it only a little.
        usual = {"layers": math.ceil(layers / 2), "epochs": 3 if few else 2}
        adapter_rate = round(1e-3 * min(1, max(0.25, math.sqrt(rows / 2_000))), 5)
    else:
        usual = {"layers": layers, "epochs": options.epochs_for(_STEPS_FROM_COLD, rows)}
        adapter_rate = 5e-4
    rank = options.rank if options.rank is not None else 8 if is_nli and (few or not warm) else 0
    return options.model_copy(
        update={
            "layers": min(layers, options.layers or usual["layers"]),
            "epochs": options.epochs or usual["epochs"],
            "rank": rank,
            "rate": options.rate or (adapter_rate if rank else 4e-5),
        }
    )


class Finetune(CrossEncoder):
    name = "finetune"
    options_type = FinetuneOptions
    continues_from = ("finetune",)

    @classmethod
    def fit(cls, training: Training, options: FinetuneOptions, runtime: Runtime) -> Self:
        if earlier := training.start and training.start.manifest:
            backbone, is_routed = Backbone.saved(earlier["backbone"]), routing.OTHERS in earlier
            if is_routed and routing.is_multilingual(training, runtime):
                raise InputError(
                    "That model reads English only, and these posts are in other languages too.\n"
                    "Leave out --model, and train on all your labels."
                )
        else:
            backbone, is_routed = (
                routing.backbone_for(options.backbone, training, runtime),
                not options.backbone,
            )
        hardware, is_nli = device.choose(runtime), loading.is_nli(backbone)
        tokenizer = loading.load_tokenizer(backbone)
        options = options.model_copy(update={"thread": _reads_threads(training, options)})
        pairs = pairs_of(training.examples, is_nli, options.thread * options.thread_tokens)
        rows = tuning.whole_rows(tokenizer(pairs), training)
        start = _starting_changes(_start(training, options, backbone), training.labels)
        with loop.seeded(training.seed):
            network = changed_backbone(backbone, start, len(training.labels), torch.float32)
            count = len(network.encoder.layers)
            options = _settled(options, count, len(training.train), "head.bias" in start, is_nli)
            depth = count - (options.layers or 0)
            tuning.make_trainable(network.encoder, depth, options.rank or 0, hardware)
            network.head.to(hardware.device)
        frozen = FrozenLayers(network.encoder, rows, depth, tokenizer.pad_id, hardware)
        frozen.fill(options.cache_mb << 20, training.progress)

        def logits(places: list[int]) -> Tensor:
            out: Tensor = network.head(frozen.vectors(places))
            return out

        steps = tuning.tune(network, rows, logits, training, options, hardware)
        options = options.model_copy(update={"backbone": backbone.name})
        facts = {"backbone": asdict(backbone), "as_statement": is_nli, "steps": steps}
        files = {WEIGHTS: save(trained_changes(network, start))}
        contents = Contents(cls.manifest(training, options, **facts), files)
        return cls(routing.routed(contents, runtime) if is_routed else contents, runtime)
