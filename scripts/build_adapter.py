"""Rebuild an adapter that ships in the package.

    python scripts/build_adapter.py DATA_FOLDER english
    python scripts/build_adapter.py DATA_FOLDER multilingual

DATA_FOLDER holds SET/train.csv, with id,text,target,label, for each set in SOURCES.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from adapter_data import HELD_OUT, Row, english_rows, multilingual_rows
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional

from stancekit.cli.display import showing_progress
from stancekit.cli.process import tune
from stancekit.core.labels import STANCES
from stancekit.core.post import Example, Post, Target
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods.base import WEIGHTS, Training
from stancekit.methods.encoded import pairs_of
from stancekit.methods.nli import ADAPTERS, Nli, NliOptions
from stancekit.methods.tuning import make_trainable
from stancekit.nn import device, loading, loop
from stancekit.nn.backbone import ENGLISH, MULTILINGUAL, Backbone
from stancekit.nn.batching import Batch
from stancekit.nn.classifier import trained_changes
from stancekit.nn.linear import linear_from

FROZEN_LAYERS, RANK = 2, 8
SOURCES = {
    "covid19": "COVID-19-Stance, Glandt et al. 2021. No licence stated.",
    "vast": "VAST, Allaway and McKeown 2020. No licence stated.",
    "argkp": "ArgKP, Bar-Haim et al. 2020. CDLA-Sharing-1.0.",
    "perspectrum": "Perspectrum, Chen et al. 2019. CC BY-SA 4.0.",
    "mtcsd": "MT-CSD, Niu et al. 2024; only posts that name their target. No licence stated.",
    "arabicstancex": "ArabicStanceX, Alkhathlan et al. 2025. CC BY 4.0.",
    "unrelated": "Posts of the English sets with a target from another set, as neutral.",
}


def from_entailment(head: Tensor) -> tuple[Tensor, list[float]]:
    """Favor starts as the backbone's own entailment, so training need not find that again."""
    return torch.outer(torch.tensor([0.2, 0, 0]), head[0] - head[1]), [1.0, 0, 0]


def from_three_classes(head: Tensor) -> tuple[Tensor, list[float]]:
    """The stances start as entailment, contradiction and neutral."""
    return head[[0, 2, 1]] * 0.5, [0.5, 0.5, -1.0]


@dataclass(frozen=True)
class Plan:
    """`shares` and `favor_bias` were chosen on dev data.

    Shares that add up to less than 1 keep the result nearer the backbone.
    """

    backbone: str
    rows: Callable[[Path, int], list[Row]]
    first_head: Callable[[Tensor], tuple[Tensor, list[float]]]
    most_tokens: int
    rates: tuple[float, ...]
    shares: tuple[float, ...]
    favor_bias: float
    role: str
    unseen: str


PLANS = {
    # Longer training wears down what the backbone knows, and a blend of two short runs does better.
    "english": Plan(
        ENGLISH,
        english_rows,
        from_entailment,
        256,
        (3e-4, 6e-4),
        (0.6, 0.2),
        0.3,
        "English",
        "The training split of the first and the dev split of the second guided its settings.",
    ),
    "multilingual": Plan(
        MULTILINGUAL,
        multilingual_rows,
        from_three_classes,
        160,
        (6e-4,),
        (1.0,),
        -0.5,
        "every language but English",
        "Nor did it see Mawqif, or ArabicStanceX's topics on vaccines and women driving. The "
        "training split of Mawqif guided its settings.",
    ),
}


def notes(plan: Plan, counts: Counter[str]) -> list[str]:
    table = "\n".join(f"| {n} | {counts[n]:,} | {SOURCES[n]} |" for n in SOURCES if counts[n])
    runs = (
        "It is a blend of two runs, each on its own sample of these training splits. The counts "
        "add both."
        if len(plan.rates) > 1
        else "It learned from a sample of these training splits."
    )
    translated = ", or translated by a model" * bool(counts["arabicstancex"])
    return [
        f"This is stancekit's default for {plan.role}, so it needs no `--model`. It is a low-rank "
        "adapter and a three-way head, rebuilt by `scripts/build_adapter.py`.",
        "## Data",
        f"{runs} The labels are the work of each set's authors and annotators.",
        f"| Set | Rows | Source and licence |\n|---|---|---|\n{table}",
        "Some targets were replaced by model-written related or opposite ones, with the label "
        f"flipped for opposites{translated}, and some claims were turned into questions.",
        f"It saw nothing of SemEval-2016 or P-Stance, and no target that matches "
        f"`{HELD_OUT.pattern}`. {plan.unseen} A figure on a set in the table is not zero-shot.",
    ]


def train(plan: Plan, rows: list[Row], seed: int) -> dict[str, Tensor]:
    backbone, hardware = Backbone.find(plan.backbone), device.choose(Runtime())
    tokenizer = loading.load_tokenizer(backbone, plan.most_tokens)
    tokens = tokenizer(pairs_of([Example(Post("", row.text), Target(row.target)) for row in rows]))
    labels = torch.tensor([STANCES.index(row.label) for row in rows], device=hardware.device)

    network = loading.load_with_own_head(backbone)
    weight, bias = plan.first_head(network.head.weight.detach())
    network.head = linear_from(weight, torch.tensor(bias)).to(hardware.device)
    with loop.seeded(seed):
        make_trainable(network.encoder, FROZEN_LAYERS, RANK, hardware)

    def loss(places: list[int]) -> Tensor:
        batch = Batch.pad([tokens[place] for place in places], tokenizer.pad_id, hardware.device)
        return functional.cross_entropy(network(batch), labels[places])

    schedule = loop.Schedule(epochs=1, rate=plan.rates[seed], batch_size=24, seed=seed)
    with showing_progress() as progress:
        loop.fit(network, list(map(len, tokens)), loss, schedule, progress=progress)
    return trained_changes(network, {})


def blend(plan: Plan, runs: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """Adapters side by side add their products. The heads are averaged."""
    blended = {}
    for name in runs[0]:
        tensors = [run[name] for run in runs]
        if name.endswith(".up"):
            blended[name] = torch.cat([s * t for s, t in zip(plan.shares, tensors, strict=True)], 1)
        elif name.endswith(".down"):
            blended[name] = torch.cat(tensors)
        else:
            blended[name] = sum(tensors) / len(runs)
    blended["head.bias"][0] += plan.favor_bias
    return blended


def write(plan: Plan, runs: list[dict[str, Tensor]], counts: Counter[str], output: Path) -> None:
    weights = save({name: tensor.half() for name, tensor in blend(plan, runs).items()})
    facts = {"backbone": asdict(Backbone.find(plan.backbone)), "notes": notes(plan, counts)}
    manifest = Nli.manifest(Training(), NliOptions(backbone=plan.backbone), **facts)
    Nli(Contents(manifest, {WEIGHTS: weights}), Runtime()).save(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("adapter", choices=PLANS)
    parser.add_argument("-o", "--output", type=Path)
    arguments = parser.parse_args()
    tune()

    plan, runs, counts = PLANS[arguments.adapter], [], Counter()
    for seed in range(len(plan.rates)):
        rows = plan.rows(arguments.data, seed)
        counts.update(row.source for row in rows)
        runs.append(train(plan, rows, seed))
    write(plan, runs, counts, arguments.output or ADAPTERS / arguments.adapter)


if __name__ == "__main__":
    main()
