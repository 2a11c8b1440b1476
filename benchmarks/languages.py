"""Other languages: the routed default, the dual encoder, and the check of explanations."""

import json
import random

from common import command, each, header, points, row, rows_of, run_parts, write_rows
from zero_shot import PRECISIONS, SEM16, WARM_UP, peer_at, timed

import stancekit
from stancekit.cli.process import tune
from stancekit.nn.backbone import MULTILINGUAL, MULTILINGUAL_SENTENCES
from stancekit.text.language import is_foreign
from stancekit.text.noise import noisy

COLUMNS = ("id", "text", "target", "label")
#: Rows of arabicstancex and of vast.
FULL, SMALL = (2_400, 700), (300, 30)
# The shipped adapter has seen other rows of both sets, so finetune starts without it.
DUAL = "dual-encoder:epochs=1"
FINETUNE = "finetune:adapter=false,layers=4,rank=16,rate=5e-4,epochs=1"
ABLATIONS = ["contrastive=0", "robustness=0", "attention=false"]


def with_no_labels(data, folder):
    peers = {dtype: peer_at(dtype, MULTILINGUAL) for dtype in PRECISIONS}
    dtype = min(peers, key=lambda dtype: timed(peers[dtype], WARM_UP)[1])
    model, rows = stancekit.load(), rows_of(data, "mawqif/test")
    stancekit.predict(["للتسخين فقط"], "it", model=model)
    header("System", "f1_avg_by_target", "macro_f1", "Rows/s")
    for system, predict in (
        ("stancekit", lambda rows: stancekit.predict(rows, model=model)),
        (f"pipeline, {dtype}", peers[dtype]),
    ):
        predictions, seconds = timed(predict, rows)
        scores = stancekit.evaluate(rows, predictions)
        row(system, *points(scores.f1_avg_by_target, scores.macro_f1), f"{len(rows) / seconds:.1f}")
    print(command("evaluate", data / "mawqif/test.csv").output)


def cost_of_routing(data, folder):
    posts, ways = (
        write_rows(folder / "sem16.csv", rows_of(data, *SEM16)),
        ["auto", "en"],
    )
    header("--language", "Seconds", "f1_avg_by_target", "macro_f1")
    for way in ways:
        run = command("evaluate", posts, "--json", "--language", way)
        scores = json.loads(run.output)
        row(way, f"{run.seconds:.1f}", *points(scores["f1_avg_by_target"], scores["macro_f1"]))
    texts = [r["text"] for r in rows_of(data, *SEM16)]
    print(f"Detection alone: {timed(lambda: list(map(is_foreign, texts)))[1]:.2f} s")


def pooled(data, split, sizes):
    return [
        {column: r[column] for column in COLUMNS} | {"set": name}
        for name, size in zip(("arabicstancex", "vast"), sizes, strict=True)
        for r in rows_of(data, f"{name}/{split}", sample=size)
    ]


def model_of(data, folder, method, sizes):
    if not (model := folder / f"{method.split(',')[0].replace(':', '-')}-{sum(sizes)}").exists():
        train = write_rows(folder / f"pooled-{sum(sizes)}.csv", pooled(data, "train", sizes))
        run = command("train", train, "--method", method, "--no-zero-shot", "-o", model)
        print(f"{model.name}: {run.seconds:.0f} s, {run.megabytes:.0f} MB", flush=True)
    return model


def trained(method):
    def measure(data, folder):
        model = model_of(data, folder, method, FULL)
        header("Method", "Test set", "f1_avg", "macro_f1")
        for name, sample in (
            ("arabicstancex", 1_000),
            ("vast", 600),
            ("mtcsd", 300),
            ("ans", None),
        ):
            test = write_rows(folder / "test.csv", rows_of(data, f"{name}/test", sample=sample))
            scores = json.loads(command("evaluate", test, "--model", model, "--json").output)
            row(model.name, name, *points(scores["f1_avg"], scores["macro_f1"]))

    return measure


def ablations(data, folder):
    """The test rows come twice: as they are, and with two in five longer words mistyped."""
    rng, clean = random.Random(0), pooled(data, "test", (100, 10))
    shaken = [
        r | {"text": noisy(r["text"], rng, 0.4), "set": f"{r['set']}, mistyped"} for r in clean
    ]
    train = write_rows(folder / "small.csv", pooled(data, "train", SMALL))
    test = write_rows(folder / "test.csv", clean + shaken)
    small = f"dual-encoder:backbone={MULTILINGUAL_SENTENCES},epochs=2"
    methods = [small, *(f"{small},{part}" for part in ABLATIONS)]
    methods.append(
        f"ensemble:members=dual-encoder:epochs=2,backbone={MULTILINGUAL_SENTENCES},folds=5"
    )
    print(
        command(
            "compare",
            train,
            "--test",
            test,
            *each("--method", methods),
            "--by",
            "set",
            "--markdown",
        ).output,
        flush=True,
    )


def many_targets(data, folder):
    model = stancekit.load(model_of(data, folder, DUAL, FULL))
    posts = [r["text"] for r in rows_of(data, "mawqif/train", sample=200)]
    targets = list(dict.fromkeys(r["target"] for r in rows_of(data, "arabicstancex/test")))[:10]
    stancekit.predict(posts[:20], targets, model=model)
    one, ten = (
        timed(lambda own: stancekit.predict(posts, own, model=model), targets[:n])[1]
        for n in (1, 10)
    )
    print(f"\n200 posts: {one:.1f} s for one target and {ten:.1f} s for ten, {ten / one:.2f}x.\n")


def explanations(data, folder):
    for name in ("sem16", "mawqif"):
        run = command(
            "explain",
            data / f"{name}/test.csv",
            "-n",
            60,
            "--check",
            "-o",
            folder / f"{name}.html",
        )
        print(
            f"{name}, {run.seconds:.0f} s\n{run.messages[run.messages.index(' rows  ') - 3 :]}",
            flush=True,
        )


if __name__ == "__main__":
    parts = {
        "zero-shot": with_no_labels,
        "routing": cost_of_routing,
        "dual": trained(DUAL),
        "finetune": trained(FINETUNE),
        "ablations": ablations,
        "targets": many_targets,
        "explain": explanations,
    }
    tune()
    run_parts(__doc__, parts)
