"""lkesd: in-target, across targets, its ablations, and its speed."""

import random
import time
from resource import RUSAGE_SELF, getrusage

from common import command, each, header, row, rows_of, run_parts, write_rows

from stancekit.text.normalise import for_comparing

SEM16_H = ("clinton", "femini", "abortion")
METRIC = ["--metric", "f1_avg", "--markdown"]
SHORT = "lkesd:epochs=2,layers=3"
MEANINGS = {
    "favor": ["A slogan of those who back {}", "Used to cheer {} on", "Shows love for {}"],
    "against": ["A slogan of those who fight {}", "Used to protest at {}", "Shows hatred of {}"],
}


def plain(epochs):
    """The same backbone, layers, rate and epochs, with no prompt and no knowledge."""
    return f"finetune:adapter=false,layers=6,rank=0,rate=5e-5,epochs={epochs}"


def files_of(data, folder, name):
    """The official splits, less any training post that a test post repeats."""
    train, test = (
        [
            r
            for r in rows_of(data, f"{name}/{split}")
            if name != "sem16" or any(word in r["target"].lower() for word in SEM16_H)
        ]
        for split in ("train", "test")
    )
    held_out = {for_comparing(r["text"]) for r in test}
    train = [r for r in train if for_comparing(r["text"]) not in held_out]
    return write_rows(folder / f"{name}-train.csv", train), write_rows(
        folder / f"{name}-test.csv", test
    )


def model_of(data, folder, name, method="lkesd"):
    if not (model := folder / f"{name}-{method.partition(':')[0]}").exists():
        run = command(
            "train",
            files_of(data, folder, name)[0],
            "--method",
            method,
            "--no-zero-shot",
            "-o",
            model,
        )
        print(f"{model.name}: {run.seconds:.0f} s, {run.megabytes:.0f} MB", flush=True)
    return model


def models_of(data, folder, name):
    return [model_of(data, folder, name, m) for m in (plain(3 if name == "sem16" else 2), "lkesd")]


def compare(train, test, *options):
    print(command("compare", train, "--test", test, *options, *METRIC).output, flush=True)


def in_and_across(data, folder):
    for source in ("sem16", "covid19"):
        models = each("--model", models_of(data, folder, source))
        for goal in ("sem16", "covid19"):
            print(f"Trained on {source}, tested on {goal}\n")
            compare(*files_of(data, folder, goal), *models)


def small_files(data, folder):
    train, test = files_of(data, folder, "sem16")
    return train, write_rows(folder / "few-tests.csv", rows_of(folder, test.stem, sample=360))


def ablations(data, folder):
    methods = [SHORT, *(f"{SHORT},{part}=false" for part in ("outside", "graph", "fusion"))]
    compare(*small_files(data, folder), *each("--method", methods), "--train-rows", 400)


def unseen_targets(data, folder):
    compare(
        *small_files(data, folder),
        "--hold-out-by",
        "target",
        "--method",
        SHORT,
        "--train-rows",
        400,
    )


def made_up(data, folder):
    """Only a meaningless hashtag tells the stance, and each post has a new one."""
    rng, glossary, files = random.Random(0), [], []
    for name, count in (("train", 200), ("test", 100)):
        rows = []
        for _ in range(count):
            tag = "#" + "".join(rng.choice("bdgklmnrtvz") + rng.choice("aeiou") for _ in range(4))
            label, text = rng.choice(list(MEANINGS)), rng.choice(["Big day", "At the debate"])
            subject = rng.choice(["the plan", "the new plan", "the mayor's plan"])
            glossary.append(
                {"term": tag, "description": rng.choice(MEANINGS[label]).format(subject)}
            )
            rows.append({"text": f"{text} {tag}", "target": "the plan", "label": label})
        files.append(write_rows(folder / f"{name}.csv", rows))
    for more in (["--glossary", write_rows(folder / "glossary.csv", glossary)], []):
        compare(*files, "--method", "lkesd:layers=2,epochs=8", *more)


def speed(data, folder):
    import stancekit
    from stancekit.cli.process import tune
    from stancekit.knowledge.cooccurrence import Cooccurrence

    posts = rows_of(data, "pstance/train")
    many = [{"text": f"{posts[n % len(posts)]['text']} {n} #tag{n // 4}"} for n in range(100_000)]
    few = write_rows(folder / "few.csv", rows_of(data, "sem16/train", sample=32))
    method = f"lkesd:layers=1,epochs=1,unlabelled={write_rows(folder / 'many.csv', many)}"
    run = command("train", few, "--method", method, "--no-zero-shot", "-o", folder / "wide")
    tune()
    started = time.perf_counter()
    graph = Cooccurrence.of(r["text"] for r in many)
    print(f"A graph of {len(graph.terms):,} terms in {time.perf_counter() - started:.1f} s.")
    print(f"This process has peaked at {getrusage(RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB.")
    print(f"The whole train command around it: {run.seconds:.1f} s, {run.megabytes:.0f} MB.")

    # How long a model was trained has no bearing on its speed, but the size of its graph has.
    graphed = f"lkesd:layers=1,epochs=1,unlabelled={data / 'sem16/train.csv'}"
    models = [stancekit.train(few, method=own, zero_shot=False) for own in (plain(1), graphed)]
    header("Posts", "finetune, s", "lkesd, s", "Ratio")
    for name in ("sem16/test", "pstance/test"):
        rows, seconds = rows_of(data, name, sample=250), []
        for model in models:
            stancekit.predict(["To warm up #warmingup"], "it", model=model)
            started = time.perf_counter()
            stancekit.predict(rows, model=model)
            seconds.append(time.perf_counter() - started)
        row(name, *(f"{s:.1f}" for s in seconds), f"{seconds[1] / seconds[0]:.2f}")


if __name__ == "__main__":
    parts = {
        "made-up": made_up,
        "targets": in_and_across,
        "ablations": ablations,
        "unseen": unseen_targets,
        "speed": speed,
    }
    run_parts(__doc__, parts)
