"""A post is encoded once for all its targets, and a target once for all its posts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Self

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from stancekit.core.errors import InputError
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods import tuning
from stancekit.methods.base import WEIGHTS, Training
from stancekit.methods.dual_encoder.fitting import Fitting
from stancekit.methods.dual_encoder.layers import DualNetwork, Reading
from stancekit.methods.dual_encoder.options import DualEncoderOptions
from stancekit.methods.encoded import EncoderMethod
from stancekit.nn import device, loading, loop
from stancekit.nn.backbone import MULTILINGUAL, Backbone
from stancekit.nn.batching import Batch
from stancekit.nn.classifier import apply_changes, trained_changes
from stancekit.nn.encoder import Encoder
from stancekit.nn.scorer import TOO_LONG, Pass, Scores
from stancekit.text import normalise, statements

_STEPS, _RANK = 400, 16
_PAIRS_AT_A_TIME = 64


def _rewriter(options: DualEncoderOptions) -> Callable[[str], str]:
    spell = normalise.in_standard_spelling if options.normalise else normalise.for_encoder
    return (lambda text: spell(normalise.without_tags(text))) if options.strip_tags else spell


def _settled(
    options: DualEncoderOptions, backbone: Backbone, layers: int, rows: int
) -> DualEncoderOptions:
    shared = 2 * layers // 3 if options.shared_layers is None else options.shared_layers
    if shared >= layers:
        raise InputError(
            f"The option shared_layers was given {shared}, and {backbone.name} has {layers}.\n"
            "Give fewer, so that some layer learns."
        )
    rank = _RANK if options.rank is None else options.rank
    return options.model_copy(
        update={
            "backbone": backbone.name,
            "shared_layers": shared,
            "cue": options.cue and loading.is_nli(backbone),
            "rank": rank,
            "epochs": options.epochs_for(_STEPS, rows),
            "rate": options.rate or (5e-4 if rank else 5e-5),
        }
    )


def _read(encoder: Encoder, batch: Batch) -> Reading:
    return Reading.of(encoder, encoder.read(batch), batch)


class DualEncoder(EncoderMethod):
    name = "dual-encoder"
    options_type = DualEncoderOptions

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        self.rewrite = _rewriter(self.options)

    @classmethod
    def check_fits(cls, training: Training, runtime: Runtime) -> None:
        if not training.has_targets:
            raise InputError(
                "dual-encoder reads a post beside its target, and these rows have none.\n"
                "Give -t, or use finetune."
            )

    @classmethod
    def fit(cls, training: Training, options: DualEncoderOptions, runtime: Runtime) -> Self:
        backbone, hardware = Backbone.find(options.backbone or MULTILINGUAL), device.choose(runtime)
        encoder, tokenizer = loading.load_encoder(backbone), loading.load_tokenizer(backbone)
        options = _settled(options, backbone, len(encoder.layers), len(training.train))
        with loop.seeded(training.seed):
            tuning.make_trainable(encoder, options.shared_layers or 0, options.rank or 0, hardware)
            network = DualNetwork(encoder, len(training.labels), options)
            network.head.to(hardware.device)
        fitting = Fitting(
            network, tokenizer, _rewriter(options), training, options, hardware, runtime
        )
        manifest = cls.manifest(training, options, backbone=asdict(backbone), steps=fitting.run())
        return cls(Contents(manifest, {WEIGHTS: save(trained_changes(network, {}))}), runtime)

    def build(self) -> DualNetwork:
        with loop.seeded(0):
            network = DualNetwork(
                loading.load_encoder(self.backbone), len(self.labels), self.options
            )
        apply_changes(network, load(self.contents.files[WEIGHTS]), self.hardware.dtype)
        return network

    @torch.no_grad()
    def _targets(
        self, network: DualNetwork, batch: Sequence[Example]
    ) -> tuple[Callable[[list[int]], Reading], dict[int, str]]:
        """A way to get the targets of some examples, and the examples whose target does not fit."""
        names = [statements.bare(example.target) for example in batch]
        number_of = {name: number for number, name in enumerate(dict.fromkeys(names))}
        reading = Pass(self.tokenizer, [(self.rewrite(name), None) for name in number_of], network)
        each: dict[int, Reading] = {}
        for numbers, tokens in reading.batches(list(number_of.values()), self.hardware):
            read = _read(network.target_encoder, tokens)
            each |= {number: Reading(*parts) for number, *parts in zip(numbers, *read, strict=True)}

        def of(places: list[int]) -> Reading:
            rows = (each[number_of[names[place]]] for place in places)
            return Reading(*(pad_sequence(list(parts), True) for parts in zip(*rows, strict=True)))

        cut = [row is None or row.cut for row in reading.rows]
        return of, {place: TOO_LONG for place, name in enumerate(names) if cut[number_of[name]]}

    def pass_over(self, network: DualNetwork, batch: Sequence[Example]) -> Pass:
        targets, failures = self._targets(network, batch)

        def run(places: list[int], tokens: Batch) -> Tensor:
            logits: Tensor = network.head(_read(network.encoder, tokens), targets(places))[0]
            return logits

        posts = [(self.rewrite(example.post.text), self.options.statement) for example in batch]
        return Pass(self.tokenizer, posts, run, [e.target for e in batch], failures=failures)

    @torch.inference_mode()
    def scores(self, batch: Sequence[Example]) -> Scores:
        network, places_of = self.network, defaultdict(list)
        for place, example in enumerate(batch):
            places_of[example.post.text].append(place)
        targets, failures = self._targets(network, batch)
        reading = Pass(
            self.tokenizer,
            [(self.rewrite(text), self.options.statement) for text in places_of],
            network,
        )
        places = list(places_of.values())
        logits, cut = np.full((len(batch), len(self.labels)), np.nan), np.zeros(len(batch), bool)
        for numbers, tokens in reading.batches(list(range(len(places))), self.hardware):
            posts = _read(network.encoder, tokens)
            pairs = [(row, place) for row, number in enumerate(numbers) for place in places[number]]
            for start in range(0, len(pairs), _PAIRS_AT_A_TIME):
                rows, own = map(list, zip(*pairs[start : start + _PAIRS_AT_A_TIME], strict=True))
                logits[own] = network.head(posts.take(rows), targets(own))[0].cpu().numpy()
        for own, row in zip(places, reading.rows, strict=True):
            cut[own] = row is not None and row.cut
        return Scores(logits, cut, failures)
