"""An LLM in this process: causal, encoder-decoder or vision."""

import copy
import hashlib
import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import torch
from safetensors.torch import load
from torch import Tensor

from stancekit.core.errors import InputError, optional
from stancekit.core.runtime import Runtime
from stancekit.llm.budget import Budget
from stancekit.llm.chat import Receiver, Reply, Request, choice_in, without_thoughts, written
from stancekit.llm.sight import Prompt, Sight, image_inputs
from stancekit.nn import device
from stancekit.nn.backbone import Backbone
from stancekit.nn.batching import by_token_budget
from stancekit.nn.classifier import apply_changes
from stancekit.nn.linear import pack_all

_LEAST_PREFIX = 8
_TOKENS_OF_AN_IMAGE = 100


class _Reader:
    """What turns text and images into a model's input. It is the same with any adapters."""

    def __init__(self, backbone: Backbone, hardware: device.Hardware, sees: bool) -> None:
        self._backbone, self._hardware, self._sees = backbone, hardware, sees

    @cached_property
    def processor(self) -> Any:
        if self._sees:
            optional("PIL", "vision", f"The vision model {self._backbone.name}")
        return self._backbone.load("AutoProcessor" if self._sees else "AutoTokenizer")

    @cached_property
    def sight(self) -> Sight:
        return Sight(self.processor, self._hardware)


class Local:
    def __init__(self, name: str, runtime: Runtime, budget: Budget) -> None:
        self._backbone, self._hardware, self._budget = (
            Backbone.find(name),
            device.choose(runtime),
            budget,
        )
        config = self._backbone.config
        self.sees = "vision_config" in config
        self._has_decoder_only = not config.get("is_encoder_decoder")
        self._limit = config.get("text_config", config).get(
            "max_position_embeddings"
        ) or config.get("n_ctx", 2_048)
        self.chunk_size = self._hardware.chunk_size // 8
        self.batch_tokens = self._hardware.batch_tokens
        self._prefix: tuple[list[int], Any] = [], None
        self._reader = _Reader(self._backbone, self._hardware, self.sees)
        self._weights: bytes | None = None
        self._adapters: dict[str, str] = {}
        self._is_packed = True

    def variant(self, weights: bytes | None) -> Local:
        """With these adapters or, with none, ready to be given some."""
        # Two copies of a large model may not fit, so this one is loaded again if it is needed.
        vars(self).pop("model", None)
        other = copy.copy(self)
        other._prefix, other._weights, other._is_packed = ([], None), weights, weights is not None
        other._adapters = {"adapters": hashlib.sha256(weights or b"").hexdigest()}
        return other

    def describe(self) -> dict[str, Any]:
        return {
            "name": self._backbone.name,
            "revision": self._backbone.revision,
            **self._hardware.describe(),
            **self._adapters,
        }

    @property
    def _processor(self) -> Any:
        return self._reader.processor

    @property
    def _tokenizer(self) -> Any:
        return getattr(self._processor, "tokenizer", self._processor)

    @cached_property
    def model(self) -> Any:
        kind = (
            "ImageTextToText"
            if self.sees
            else "CausalLM"
            if self._has_decoder_only
            else "Seq2SeqLM"
        )
        # On a CPU, the fused attention is slow with the position bias that T5 adds.
        is_plain = not self._has_decoder_only and self._hardware.device.type == "cpu"
        options = {"attn_implementation": "eager"} if is_plain else {}
        model = self._backbone.load(f"AutoModelFor{kind}", dtype=self._hardware.dtype, **options)
        apply_changes(model, load(self._weights) if self._weights else {}, self._hardware.dtype)
        model.to(self._hardware.device).eval().requires_grad_(False)
        return pack_all(model) if self._is_packed else model

    @cached_property
    def _cache_keyword(self) -> str:
        """transformers is renaming this argument."""
        return (
            "cache"
            if "cache" in inspect.signature(self.model.forward).parameters
            else "past_key_values"
        )

    def _harmless(self, text: str) -> str:
        for token in self._tokenizer.added_tokens_decoder.values():
            if token.special and token.content in text:
                text = text.replace(token.content, f"{token.content[0]} {token.content[1:]}")
        return text

    def _text(self, request: Request) -> str:
        # One user turn, since some models have no system role and small ones heed it less.
        text = self._harmless(f"{request.instructions}\n\n{request.data}")
        if not (template := self._processor.chat_template):
            return text + "\nAnswer:" * self._has_decoder_only
        parts = [*({"type": "image"} for _ in request.images), {"type": "text", "text": text}]
        turn = {"role": "user", "content": parts if self.sees else text}
        # A processor warns of a keyword that its template does not know.
        quick = {"enable_thinking": False} if "enable_thinking" in str(template) else {}
        return str(
            self._processor.apply_chat_template(
                [turn], tokenize=False, add_generation_prompt=True, **quick
            )
        )

    def encode(self, text: str) -> list[int]:
        """Users' text as tokens, none of them special."""
        return list(
            self._tokenizer.encode(self._harmless(text), add_special_tokens=False, verbose=False)
        )

    def _ids(self, request: Request) -> list[int]:
        special = not self._processor.chat_template
        return list(
            self._tokenizer.encode(self._text(request), add_special_tokens=special, verbose=False)
        )

    def prompt(self, request: Request) -> Prompt:
        if not request.images:
            return Prompt(self._ids(request))
        if not self.sees:
            raise InputError(f"{self._backbone.name} cannot see images. Give --llm a vision model.")
        return self._reader.sight.prompt(self._text(request), request.images, self.model)

    def input_tokens(self, request: Request) -> int:
        return len(self._ids(replace(request, images=()))) + _TOKENS_OF_AN_IMAGE * len(
            request.images
        )

    def first_tokens(self, choices: Sequence[str]) -> list[list[int]] | None:
        """Each choice's first token in each of its spellings, if those tell the choices apart."""
        firsts = []
        for choice in choices:
            spellings = [
                space + word for space in ("", " ") for word in (choice, choice.capitalize())
            ]
            ids = {self._tokenizer.encode(s, add_special_tokens=False)[0] for s in spellings}
            firsts.append(
                {id for id in ids if self._tokenizer.decode(id, skip_special_tokens=True).strip()}
            )
        own = [sorted(ids - set().union(*(o for o in firsts if o is not ids))) for ids in firsts]
        return own if all(own) else None

    def inputs(self, prompts: Sequence[Prompt], side: str) -> dict[str, Any]:
        def pad(rows: Iterator[list[int]], value: int) -> Tensor:
            padded = torch.nn.utils.rnn.pad_sequence(
                list(map(torch.tensor, rows)), True, value, side
            )
            return padded.to(self._hardware.device)

        marks = {
            name for prompt in prompts for own in prompt.pictures.values() for name in own.marks
        }
        return {
            "input_ids": pad((p.ids for p in prompts), self._tokenizer.pad_token_id or 0),
            "attention_mask": pad(([1] * len(p) for p in prompts), 0),
            **{name: pad((p.marks(name) for p in prompts), 0) for name in marks},
            **image_inputs(prompts, self._hardware.device),
        }

    def _after_prefix(self, prefix: list[int], rows: int) -> Any:
        """The attention states of a prefix, computed once and copied for each row of a batch."""
        if prefix != self._prefix[0]:
            ids = torch.tensor([prefix], device=self._hardware.device)
            self._prefix = (
                prefix,
                self.model(input_ids=ids, use_cache=True, logits_to_keep=1)[self._cache_keyword],
            )
        cache = copy.deepcopy(self._prefix[1])
        cache.reorder_cache(torch.zeros(rows, dtype=torch.long, device=self._hardware.device))
        return cache

    def _next_logits(self, prompts: Sequence[Prompt], shared: int) -> Tensor:
        inputs = self.inputs([replace(p, ids=p.ids[shared:]) for p in prompts], "right")
        if not self._has_decoder_only:
            start = torch.full_like(
                inputs["input_ids"][:, :1], self.model.config.decoder_start_token_id
            )
            return torch.as_tensor(
                self.model(**inputs, decoder_input_ids=start, use_cache=False).logits[:, 0]
            )
        # No token sees the padding that follows it, so no mask is needed.
        ends, which = (inputs.pop("attention_mask").sum(1) - 1).unique(return_inverse=True)
        cache = self._after_prefix(prompts[0].ids[:shared], len(prompts)) if shared else None
        logits: Tensor = self.model(
            **inputs,
            **{self._cache_keyword: cache},
            use_cache=bool(shared),
            logits_to_keep=ends,
        ).logits
        return logits[torch.arange(len(prompts)), which]

    def choice_logits(
        self, prompts: Sequence[Prompt], firsts: list[list[int]], shared: int = 0
    ) -> Tensor:
        logits = self._next_logits(prompts, shared).float()
        return torch.stack([logits[:, ids].logsumexp(1) for ids in firsts], 1)

    def _chosen(self, logits: Tensor, choices: Sequence[str]) -> list[Reply]:
        return [
            Reply(choices[int(row.argmax())], row.tolist())
            if row.isfinite().all()
            else Reply(error="the LLM gave no usable score")
            for row in logits.softmax(1).cpu()
        ]

    def _generated(self, inputs: Any, request: Request) -> list[Reply]:
        pad = self._tokenizer.pad_token_id or 0
        ids = self.model.generate(
            **inputs, max_new_tokens=request.max_tokens, do_sample=False, pad_token_id=pad
        )
        ids = ids[:, inputs["input_ids"].shape[1] :] if self._has_decoder_only else ids
        self._budget.add_tokens(0, int((ids != pad).sum()))
        texts = list(
            map(without_thoughts, self._tokenizer.batch_decode(ids, skip_special_tokens=True))
        )
        if request.choices:
            said = (choice_in(text, request.choices) for text in texts)
            return [
                Reply(s) if s else Reply(error="the reply was none of the labels") for s in said
            ]
        return list(map(written, texts))

    def _alike(self, places: list[int], requests: Sequence[Request], receive: Receiver) -> None:
        """Requests that differ in their data alone."""
        first, prompts = (
            requests[places[0]],
            {place: self.prompt(requests[place]) for place in places},
        )
        for place in places:
            if len(prompts[place]) + first.max_tokens > self._limit:
                receive(place, Reply(error="the prompt is too long for the LLM"))
                del prompts[place]
        firsts, shared = self.first_tokens(first.choices), 0
        if firsts and self._has_decoder_only and not self.sees:
            empty = self._ids(Request(first.instructions, ""))
            columns = zip(empty[:-1], *(prompt.ids for prompt in prompts.values()), strict=False)
            shared = len(list(takewhile(lambda tokens: len(set(tokens)) == 1, columns)))
            shared *= shared >= _LEAST_PREFIX
        places = list(prompts)
        # A decoder step reads all its weights for one token a row, so it needs many rows to pay.
        budget = self._hardware.batch_tokens * (
            6 if not firsts else 1 if self._has_decoder_only else 4
        )
        for batch in by_token_budget([len(p) - shared for p in prompts.values()], budget):
            while batch:
                granted = self._budget.spend(len(batch))
                now, batch = [places[n] for n in batch[:granted]], batch[granted:]
                rows = [prompts[place] for place in now]
                self._budget.add_tokens(sum(map(len, rows)), len(rows) if firsts else 0)
                if firsts:
                    replies = self._chosen(self.choice_logits(rows, firsts, shared), first.choices)
                else:
                    replies = self._generated(
                        self.inputs(rows, "left" if self._has_decoder_only else "right"), first
                    )
                for place, reply in zip(now, replies, strict=True):
                    receive(place, reply)

    @torch.no_grad()
    def complete(self, requests: Sequence[Request], receive: Receiver) -> None:
        groups = defaultdict(list)
        for place, request in enumerate(requests):
            groups[request.instructions, request.choices, request.max_tokens].append(place)
        for places in groups.values():
            self._alike(places, requests, receive)
