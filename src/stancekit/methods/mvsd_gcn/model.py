"""A text view and a graph view of each post, joined by attention."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor

from stancekit.core.answers import Answers, Array
from stancekit.core.errors import InputError
from stancekit.core.evidence import Evidence
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.knowledge.attaching import Attacher
from stancekit.knowledge.network import Link
from stancekit.knowledge.paths import paths_in_words
from stancekit.methods import networks
from stancekit.methods.base import WEIGHTS, Method, Training
from stancekit.methods.finetune import Finetune
from stancekit.methods.mvsd_gcn.fitting import (
    KEYS,
    NODES,
    fit_graph,
    fit_network,
    fit_text,
    read_text,
)
from stancekit.methods.mvsd_gcn.nodes import NodeEncoder
from stancekit.methods.mvsd_gcn.options import MvsdGcnOptions
from stancekit.methods.mvsd_gcn.subgraphs import Neighbours, Subgraphs
from stancekit.nn import device
from stancekit.nn.backbone import Backbone
from stancekit.nn.graph import GraphReader


class _GraphView:
    def __init__(
        self, contents: Contents, options: MvsdGcnOptions, runtime: Runtime, attacher: Attacher
    ) -> None:
        manifest, tensors = contents.manifest, load(contents.files[WEIGHTS])
        keys = {key: place for place, key in enumerate(json.loads(contents.files[KEYS]))}
        self._neighbours = Neighbours(keys, tensors.pop("sums"), tensors.pop("counts"))
        text_width = tensors["query.weight"].shape[1] if options.attention else 1
        with torch.device("meta"):
            widths = self._neighbours.sums.shape[2], text_width, options.width
            self._reader = GraphReader(*widths, len(manifest["labels"]), options.attention).eval()
        self._reader.load_state_dict(tensors, assign=True)
        backbone = Backbone.saved(manifest["node_backbone"])
        self._encode = NodeEncoder(backbone, device.choose(runtime), load(contents.files[NODES]))
        self._subgraphs = Subgraphs(
            attacher.network, options.kinds, options.relations, options.descriptions
        )

    @torch.no_grad()
    def __call__(self, batch: Sequence[Example], links: list[list[Link]], text: Tensor) -> Array:
        graph = self._subgraphs.build(batch, links, self._encode, self._neighbours)
        return np.asarray(self._reader(graph, text).log_softmax(1))


class MvsdGcn(Method):
    name = "mvsd-gcn"
    options_type = MvsdGcnOptions
    needs_stances = True
    uses = frozenset({"llm", "network", "glossary", "language"})

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        options = self.options
        text = contents.manifest.get("text")
        self._text = Finetune(contents.inner("text", text), runtime) if text else None
        self._attacher = (
            networks.of_model(contents, runtime, options.kinds) if options.graph_view else None
        )
        self.chunk_size = (
            self._attacher.judge.chunk_size if self._attacher else device.choose(runtime).chunk_size
        )

    @classmethod
    def fit(cls, training: Training, options: MvsdGcnOptions, runtime: Runtime) -> Self:
        if not (options.text_view or options.graph_view):
            raise InputError("mvsd-gcn needs a view. Leave text_view or graph_view on.")
        if options.graph_view:
            # A missing LLM or a bad glossary shows before the text view has trained for minutes.
            fit_network(training, options, runtime)
        facts: dict[str, Any] = {}
        files: dict[str, bytes] = {}
        view = read_text(None, training.examples, len(training.labels))
        if options.text_view:
            text, view = fit_text(training, options, runtime)
            facts, files = (
                {"text": text.manifest, "backbone": text.manifest["backbone"]},
                text.files_in("text"),
            )
        if options.graph_view:
            more_facts, more_files = fit_graph(training, options, runtime, view)
            facts, files = facts | more_facts, files | more_files
        return cls(Contents(cls.manifest(training, options, **facts), files), runtime)

    def describe(self) -> dict[str, Any]:
        network = (
            networks.described(self._attacher, self.contents, self.runtime)
            if self._attacher
            else {}
        )
        return super().describe() | device.choose(self.runtime).describe() | network

    @cached_property
    def _graph(self) -> _GraphView:
        assert self._attacher
        return _GraphView(self.contents, self.options, self.runtime, self._attacher)

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        text = read_text(self._text, batch, len(self.labels))
        logits, links = np.log(text.answers.probabilities + 1e-30), []
        if self._attacher:
            links, share = self._attacher.attach(batch).links, self.contents.manifest["graph_share"]
            logits = (1 - share) * logits + share * self._graph(
                batch, [own or [] for own in links], text.vectors
            )
        answers = self.answers_from(logits)
        answers.cut = text.answers.cut
        answers.put(failed := np.flatnonzero(text.answers.failed), text.answers.take(failed))
        unattached = [row for row, own in enumerate(links) if own is None]
        answers.put(
            unattached, Answers.blank(len(unattached), len(self.labels), networks.NOT_ATTACHED)
        )
        return answers

    def explain(
        self, batch: Sequence[Example], labels: Sequence[str], context: object = None
    ) -> Sequence[Evidence | None]:
        own = self._text.explain(batch, labels) if self._text else [None] * len(batch)
        found = [evidence or Evidence("paths") for evidence in own]
        if self._attacher:
            for evidence, links in zip(found, self._attacher.attach(batch).links, strict=True):
                evidence.paths = paths_in_words(links or [], self.options.descriptions)
        return found
