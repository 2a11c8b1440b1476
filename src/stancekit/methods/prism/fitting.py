"""Tune a vision LLM's adapters on the stance and, beside it, on writing the reply."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from stancekit.core.errors import InputError, listing
from stancekit.llm import prompts
from stancekit.llm.local import Local
from stancekit.llm.sight import Prompt
from stancekit.methods import tuning
from stancekit.methods.base import Training
from stancekit.methods.prism.cases import Case
from stancekit.methods.prism.options import PrismOptions
from stancekit.nn import loop
from stancekit.nn.classifier import add_adapters, trained_changes

_MOST_REPLY_TOKENS = 64


def _with_adapters(llm: Local, options: PrismOptions) -> nn.Module:
    """The image encoder stays frozen, so an image's encoding lasts through training."""
    model: Any = llm.model
    layers = list(model.get_decoder().layers)
    for layer in layers[-(options.layers or math.ceil(len(layers) / 2)) :]:
        add_adapters(layer, options.rank)
    assert isinstance(model, nn.Module)
    return model


class Fitting:
    def __init__(
        self, llm: Local, cases: Sequence[Case], training: Training, options: PrismOptions
    ) -> None:
        self._llm, self._training, self._options = llm, training, options
        if not (firsts := llm.first_tokens(training.labels)):
            raise InputError(
                f"This backbone's tokens do not tell {listing(training.labels)} apart. Use another."
            )
        self._firsts = firsts
        self._classes = torch.from_numpy(training.classes(training.examples))
        with loop.seeded(training.seed):
            self._model = _with_adapters(llm, options)
        self._questions: list[Prompt] = []
        #: For each training row, a prompt that ends in the post, and how many tokens that is.
        self._replies: list[tuple[Prompt, int]] = []
        for done, case in enumerate(cases):
            training.progress("Encoding", done, len(cases))
            data, images = case.question(training.labels)
            self._questions.append(llm.prompt(prompts.stance(data, training.labels, images=images)))
            if options.generation and done < len(training.train):
                reply = llm.encode(case.example.post.text)[:_MOST_REPLY_TOKENS]
                prompt = llm.prompt(case.reply_task())
                prompt.ids += reply
                self._replies.append((prompt, len(reply)))

    def logits(self, places: list[int]) -> Tensor:
        return self._llm.choice_logits([self._questions[place] for place in places], self._firsts)

    def stance_loss(self, place: int) -> Tensor:
        logits = self.logits([place])
        return functional.cross_entropy(logits, self._classes[[place]].to(logits.device))

    def reply_loss(self, place: int) -> Tensor:
        prompt, length = self._replies[place]
        inputs = self._llm.inputs([prompt], "right")
        logits = self._model(**inputs, use_cache=False, logits_to_keep=length + 1).logits[0, :-1]
        return functional.cross_entropy(logits.float(), inputs["input_ids"][0, -length:])

    def _losses(self, places: list[int]) -> Iterator[Tensor]:
        """One row at a time, so that a large model's memory does not grow with the batch."""
        share = self._options.generation
        for place in places:
            yield (1 - share) * self.stance_loss(place) / len(places)
            if share and self._replies[place][1]:
                yield share * self.reply_loss(place) / len(places)

    def run(self) -> dict[str, Tensor]:
        training, options, lengths = self._training, self._options, list(map(len, self._questions))
        loop.fit(
            self._model,
            # Rows go through one by one, so there is no padding to save by sorting them.
            [1] * len(training.train),
            self._losses,
            loop.Schedule(options.epochs or 0, options.rate, options.batch_size, training.seed),
            tuning.dev_scorer(
                self.logits, lengths, training.classes(training.dev), self._llm.batch_tokens
            ),
            training.shelf,
            training.progress,
            # In a small batch of one label, the step would only move the model's bias.
            groups=self._classes[: len(training.train)].tolist(),
        )
        return trained_changes(self._model, {})
