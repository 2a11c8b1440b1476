"""Train the text view, build the network, and then train the graph view."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional

from stancekit.core.answers import Answers
from stancekit.core.errors import StancekitError, counted
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.knowledge.attaching import Attacher
from stancekit.methods import networks
from stancekit.methods.base import WEIGHTS, Training
from stancekit.methods.finetune import Finetune, FinetuneOptions
from stancekit.methods.mvsd_gcn.nodes import NodeEncoder
from stancekit.methods.mvsd_gcn.options import MvsdGcnOptions
from stancekit.methods.mvsd_gcn.subgraphs import Subgraphs
from stancekit.methods.tuning import dev_scorer
from stancekit.nn import device, loop
from stancekit.nn.backbone import Backbone
from stancekit.nn.classifier import trained_changes
from stancekit.nn.graph import GraphReader
from stancekit.stats.calibration import best_mix

NODES, KEYS = "nodes.safetensors", "entities.json"
#: The share of rows that may go without their links, as when an LLM refuses a few posts.
_MOST_UNLINKED = 0.05
_BATCH, _STEPS, _RATE = 64, 500, 2e-3


class TextView(NamedTuple):
    vectors: Tensor
    answers: Answers


def read_text(model: Finetune | None, examples: Sequence[Example], classes: int) -> TextView:
    if model is None:
        even = Answers.from_probabilities(np.full((len(examples), classes), 1 / classes), "")
        return TextView(torch.zeros(len(examples), 1), even)
    vectors, answers = model.vectors_and_answers(examples)
    return TextView(torch.from_numpy(np.nan_to_num(vectors)).float(), answers)


def fit_text(
    training: Training, options: MvsdGcnOptions, runtime: Runtime
) -> tuple[Contents, TextView]:
    names = set(FinetuneOptions.model_fields)
    own = FinetuneOptions(**options.model_dump(include=names, exclude_unset=True))

    def fit() -> tuple[Contents, TextView]:
        shelf = training.shelf.within("text") if training.shelf else None
        model = Finetune.fit(replace(training, shelf=shelf), own, runtime)
        view = read_text(model, training.examples, len(training.labels))
        return model.contents, view

    return training.once(own, fit)


def fit_network(
    training: Training, options: MvsdGcnOptions, runtime: Runtime
) -> tuple[Contents, Attacher]:
    own = networks.BuildOptions(
        **options.model_dump(include=set(networks.BuildOptions.model_fields))
    )

    def grow() -> Contents:
        stored = networks.given_or_empty(own, runtime)
        attacher, examples = networks.opened(stored, runtime), training.examples
        bare = (Example(example.post, example.target) for example in examples)
        failed = attacher.grow(bare, len(examples), training.shelf, training.progress)
        if failed > _MOST_UNLINKED * len(examples):
            raise StancekitError(
                f"The network could not be built for {counted(failed, 'row')} of "
                f"{len(examples):,}.\n"
                "Run the command again to try those once more, or use another LLM."
            )
        return networks.holding(stored, attacher.network)

    stored = training.once(own, grow)
    return stored, networks.opened(stored, runtime, options.kinds)


def fit_graph(
    training: Training, options: MvsdGcnOptions, runtime: Runtime, text: TextView
) -> tuple[dict[str, Any], dict[str, bytes]]:
    stored, attacher = fit_network(training, options, runtime)
    examples, size = training.examples, len(training.train)
    attachment = attacher.attach(examples)
    links = [own or [] for own in attachment.links]
    subgraphs = Subgraphs(attacher.network, options.kinds, options.relations, options.descriptions)
    backbone = Backbone.find(options.node_backbone)
    encode = NodeEncoder(backbone, device.choose(runtime), {})
    frozen: dict[str, Tensor] = training.once(backbone, dict)
    if new := [t for t in dict.fromkeys(subgraphs.texts(examples, links)) if t not in frozen]:
        frozen |= zip(new, encode(new), strict=True)

    def cached(texts: list[str]) -> Tensor:
        return torch.stack([frozen[text] for text in texts])

    posts = cached(subgraphs.texts(examples, links)[:size])
    neighbours = subgraphs.neighbours(links[:size], posts)
    with loop.seeded(training.seed):
        reader = GraphReader(
            posts.shape[1],
            text.vectors.shape[1],
            options.width,
            len(training.labels),
            options.attention,
        )
        if options.train_nodes:
            encode.make_trainable()

    def logits(places: list[int]) -> Tensor:
        graph = subgraphs.build(
            [examples[p] for p in places],
            [links[p] for p in places],
            encode if options.train_nodes else cached,
            neighbours,
            posts[places] if places[0] < size else None,
        )
        out: Tensor = reader(graph, text.vectors[places])
        return out

    labels, gold = (
        torch.from_numpy(training.classes(training.train)),
        training.classes(training.dev),
    )
    epochs = options.graph_epochs or min(100, math.ceil(_STEPS / math.ceil(size / _BATCH)))
    module = torch.nn.ModuleList([reader, encode.encoder])
    loop.fit(
        module,
        [1] * size,
        lambda places: functional.cross_entropy(logits(places), labels[places]),
        loop.Schedule(epochs, _RATE, _BATCH, training.seed, checks=12, patience=3),
        dev_scorer(logits, [1] * len(examples), gold, _BATCH),
        training.shelf.within("graph") if training.shelf else None,
        training.progress,
    )
    module.eval()
    with torch.no_grad():
        on_dev = torch.cat(
            [logits(part.tolist()) for part in torch.arange(size, len(examples)).split(_BATCH)]
        )
    share = (
        best_mix(text.answers.probabilities[size:], on_dev.softmax(1).numpy(), gold)
        if options.text_view
        else 1.0
    )
    tensors = {"sums": neighbours.sums.half(), "counts": neighbours.counts}
    files = {
        WEIGHTS: save(reader.state_dict() | tensors),
        NODES: save(trained_changes(encode.encoder, {})),
        KEYS: json.dumps(list(neighbours.keys)).encode(),
        **networks.holding(stored, attacher.network.without_posts()).files_in("network"),
    }
    return {
        "network": stored.manifest,
        "node_backbone": asdict(backbone),
        "unlinked_rows": attachment.links.count(None),
        "graph_share": share,
    }, files
