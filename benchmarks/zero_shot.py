"""Quality and speed with no labels, beside the transformers zero-shot pipeline."""

import statistics
import time

import torch
from common import command, header, points, row, rows_of, run_parts, write_rows
from transformers import pipeline

import stancekit
from stancekit.cli.process import tune
from stancekit.core.runtime import Runtime
from stancekit.nn import device
from stancekit.nn.backbone import ENGLISH, Backbone

SEM16 = ("sem16/test", "sem16/test_trump")
VERBS = {"favor": "supports", "against": "opposes", "neutral": "is neutral about"}
#: Where a processor has no bf16, its emulation is far too slow to be worth a trial.
PRECISIONS = {torch.float32, device.choose(Runtime()).dtype}
WARM_UP = [{"text": f"A post to warm up with, number {n}. " * 2, "target": "it"} for n in range(12)]


def timed(work, *given):
    started = time.perf_counter()
    return work(*given), time.perf_counter() - started


def peer_at(dtype, name=ENGLISH):
    backbone = Backbone.find(name)
    classify = pipeline("zero-shot-classification", name, revision=backbone.revision, dtype=dtype)

    def predict(rows, labels=tuple(VERBS)):
        stances = {}
        for target in dict.fromkeys(r["target"] for r in rows):
            label_of = {f"{VERBS[label]} {target}": label for label in labels}
            places = [place for place, r in enumerate(rows) if r["target"] == target]
            results = classify(
                [rows[place]["text"] for place in places],
                list(label_of),
                hypothesis_template="The author of this text {}.",
                batch_size=32,
            )
            stances |= {p: label_of[r["labels"][0]] for p, r in zip(places, results, strict=True)}
        return [r | {"predicted_stance": stances[place]} for place, r in enumerate(rows)]

    predict(WARM_UP[:2])
    return predict


def beside_the_pipeline(data, folder):
    peers = {dtype: peer_at(dtype) for dtype in PRECISIONS}
    dtype = min(peers, key=lambda dtype: timed(peers[dtype], WARM_UP)[1])
    model = stancekit.load()
    stancekit.predict(WARM_UP, model=model)

    def ours(rows, labels):
        return stancekit.predict(rows, model=model, labels=labels)

    header("Test set", "Rows", "System", "f1_avg_by_target", "macro_f1", "Rows/s")
    for name, rows, labels in (
        ("sem16", rows_of(data, *SEM16), list(VERBS)),
        ("pstance", rows_of(data, "pstance/test"), ["favor", "against"]),
        ("vast (seen)", rows_of(data, "vast/test", sample=200), list(VERBS)),
    ):
        for system, predict in (("stancekit", ours), (f"pipeline, {dtype}", peers[dtype])):
            predictions, seconds = timed(predict, rows, labels)
            scores = stancekit.evaluate(rows, predictions)
            figures = points(scores.f1_avg_by_target, scores.macro_f1)
            row(name, len(rows), system, *figures, f"{len(rows) / seconds:.1f}")


def the_command(data, folder):
    one = write_rows(folder / "one.csv", WARM_UP[:1])
    sem16 = write_rows(folder / "sem16.csv", rows_of(data, *SEM16))
    long = write_rows(folder / "long.csv", [{"text": f"Part {n} of it. " * 500} for n in range(20)])
    header("Command", "Seconds", "Peak MB")
    for name, repeats, words in (
        ("--help", 9, ["--help"]),
        ("predict, one post", 3, ["predict", one]),
        ("predict, sem16", 1, ["predict", sem16, "-o", folder / "auto.csv"]),
        (
            "predict, sem16, fp32",
            1,
            ["predict", sem16, "-o", folder / "fp32.csv", "--precision", "fp32"],
        ),
        ("predict, 20 posts past the length limit", 1, ["predict", long, "-t", "it"]),
    ):
        runs = [command(*words) for _ in range(repeats)]
        row(name, f"{statistics.median(r.seconds for r in runs):.2f}", f"{runs[0].megabytes:.0f}")
    fast, plain = (
        [r["predicted_stance"] for r in rows_of(folder, name)] for name in ("auto", "fp32")
    )
    agree = statistics.mean(a == b for a, b in zip(fast, plain, strict=True))
    print(f"\nLabels equal to those in fp32: {agree:.2%}\n")
    print(command("evaluate", sem16, "--predictions", folder / "auto.csv").output)


if __name__ == "__main__":
    parts = {"pipeline": beside_the_pipeline, "command": the_command}
    tune()
    run_parts(__doc__, parts)
