"""Rebuild the adapter that ships in the package.

    python scripts/build_adapter.py DATA_FOLDER

DATA_FOLDER holds SET/train.csv, with id,text,target,label, for each set in adapter_data.ROWS.
"""

import argparse
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import torch
from adapter_data import HELD_OUT, Row, training_rows
from safetensors.torch import save
from torch.nn import functional

from stancekit.cli.display import showing_progress
from stancekit.cli.process import tune
from stancekit.core.labels import STANCES
from stancekit.core.post import Example, Post, Target
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods.base import WEIGHTS, Training
from stancekit.methods.encoded import pairs_of
from stancekit.methods.nli import SHIPPED, Nli, NliOptions
from stancekit.nn import device, loading, loop
from stancekit.nn.backbone import ENGLISH, Backbone
from stancekit.nn.batching import Batch
from stancekit.nn.classifier import add_adapters, trained_changes

# Longer training wears down what the backbone knows, and a blend of two short runs does better.
SCHEDULES = [
    loop.Schedule(epochs=1, rate=3e-4, batch_size=24, seed=0),
    loop.Schedule(epochs=1, rate=6e-4, batch_size=24, seed=1),
]
# Chosen on dev data. Shares that add up to less than 1 keep the result nearer the backbone.
SHARES, FAVOR_BIAS = (0.6, 0.2), 0.3
FROZEN_LAYERS, RANK, MOST_TOKENS = 2, 8, 256
SOURCES = {
    "covid19": "COVID-19-Stance, Glandt et al. 2021. No licence stated.",
    "vast": "VAST, Allaway and McKeown 2020. No licence stated.",
    "argkp": "ArgKP, Bar-Haim et al. 2020. CDLA-Sharing-1.0.",
    "perspectrum": "Perspectrum, Chen et al. 2019. CC BY-SA 4.0.",
    "mtcsd": "MT-CSD, Niu et al. 2024; only posts that name their target. No licence stated.",
    "unrelated": "Posts of those sets with a target from another set, as neutral.",
}


def notes(counts: Counter[str]) -> list[str]:
    table = "\n".join(f"| {name} | {counts[name]:,} | {SOURCES[name]} |" for name in SOURCES)
    return [
        "This is stancekit's default for English, so it needs no `--model`. It is a low-rank "
        "adapter and a three-way head, rebuilt by `scripts/build_adapter.py`.",
        "## Data",
        "It is a blend of two runs, each on its own sample of these training splits. The "
        "counts add both. The labels are the work of each set's authors and annotators.",
        f"| Set | Rows | Source and licence |\n|---|---|---|\n{table}",
        "Some targets were replaced by model-written related or opposite ones, with the label "
        "flipped for opposites, and some claims were turned into questions.",
        f"It saw nothing of SemEval-2016 or P-Stance, and no target that matches "
        f"`{HELD_OUT.pattern}`. The training split of the first and the dev split of the second "
        "guided its settings. A figure on a set in the table is not zero-shot.",
    ]


def train(backbone: Backbone, rows: list[Row], schedule: loop.Schedule) -> dict[str, torch.Tensor]:
    hardware = device.choose(Runtime())
    tokenizer = loading.load_tokenizer(backbone, MOST_TOKENS)
    tokens = tokenizer(pairs_of([Example(Post("", row.text), Target(row.target)) for row in rows]))
    labels = torch.tensor([STANCES.index(row.label) for row in rows], device=hardware.device)

    network = loading.load_with_own_head(backbone).requires_grad_(False)
    # "Favor" starts as the backbone's own entailment, so training need not find that again.
    entailment = network.head.weight[0] - network.head.weight[1]
    network.head = torch.nn.Linear(len(entailment), len(STANCES))
    network.head.weight.data = torch.outer(torch.tensor([0.2, 0, 0]), entailment)
    network.head.bias.data = torch.tensor([1.0, 0, 0])
    network.place(hardware)
    with loop.seeded(schedule.seed):
        for layer in network.encoder.layers[FROZEN_LAYERS:]:
            add_adapters(layer, RANK)

    def loss(places: list[int]) -> torch.Tensor:
        batch = Batch.pad([tokens[place] for place in places], tokenizer.pad_id, hardware.device)
        return functional.cross_entropy(network(batch), labels[places])

    with showing_progress() as progress:
        loop.fit(network, list(map(len, tokens)), loss, schedule, progress=progress)
    return trained_changes(network, {})


def blend(runs: list[dict[str, torch.Tensor]]) -> dict[str, torch.Tensor]:
    """Adapters side by side add their products. The heads are averaged."""
    blended = {}
    for name in runs[0]:
        tensors = [run[name] for run in runs]
        if name.endswith(".up"):
            blended[name] = torch.cat([s * t for s, t in zip(SHARES, tensors, strict=True)], dim=1)
        elif name.endswith(".down"):
            blended[name] = torch.cat(tensors)
        else:
            blended[name] = sum(tensors) / len(runs)
    blended["head.bias"][0] += FAVOR_BIAS
    return blended


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    tune()

    backbone, runs, counts = Backbone.find(ENGLISH), [], Counter()
    for schedule in SCHEDULES:
        rows = training_rows(arguments.data, schedule.seed)
        counts.update(row.source for row in rows)
        runs.append(train(backbone, rows, schedule))
    weights = save({name: tensor.half() for name, tensor in blend(runs).items()})
    facts = {"backbone": asdict(backbone), "notes": notes(counts)}
    contents = Contents(Nli.manifest(Training(), NliOptions(), **facts), {WEIGHTS: weights})
    arguments.output.parent.mkdir(exist_ok=True)
    Nli(contents, Runtime()).save(arguments.output)


if __name__ == "__main__":
    main()
