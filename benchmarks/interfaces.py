"""Every method and command through Python, the command line and the server, at three sizes."""

import json
import random
import warnings
from functools import partial

from common import command, header, row, rows_of, run_parts, write_rows
from scale import server
from zero_shot import timed

import stancekit
from stancekit.cli.process import tune
from stancekit.methods import METHODS, method_named

# Small weights, so that a method's own work shows beside its model's.
LLM, ENCODER = "google/flan-t5-small", "sentence-transformers/all-MiniLM-L6-v2"
OWN_BACKBONE = "nli", "subjectivity", "prism"
SLOW = "prompt", "mvsd-gcn", "mvsd-llm", "prism", "subjectivity"
TARGET = "the claim in the first post"


def posts_of(data, count, seed=0, labels=("favor", "against")):
    """Posts that no speed was tuned on, each made distinct by a number. The labels are made up."""
    rows = [r for r in rows_of(data, "rumoureval/train") if r["text"].strip()]
    return [
        {
            "text": f"{r['text']} {count * (seed + 1) + n}",
            "target": TARGET,
            "label": labels[len(r["text"]) % 2],
            "author": r["author"],
        }
        for n, r in enumerate(random.Random(count).choices(rows, k=count))
    ]


def seconds(work, *given, **settings):
    return f"{timed(partial(work, *given, **settings))[1]:.2f}"


def saved(data, name, folder):
    """A model of this method, from 16 rows, and the settings that it needs."""
    method = method_named(name)
    settings = {"llm": LLM} if method.needs_llm else {}
    # An English student refuses the few posts in other languages.
    settings |= {"language": "en"} if name == "student" else {}
    options = {"epochs": 1} if method.options_type.takes("epochs") else {}
    if method.options_type.takes("backbone") and name not in OWN_BACKBONE:
        options["backbone"] = ENCODER
    if method.needs_labels:
        labels = ("objective", "subjective") if name == "subjectivity" else ("favor", "against")
        rows = posts_of(data, 16, labels=labels)
        model = stancekit.train(rows, method=name, options=options, zero_shot=False, **settings)
    else:
        model = stancekit.load(method=name, options=options, **settings)
    model.save(folder)
    return settings


def every_method(data, folder):
    """Python and the server have the model loaded, and the command's time includes loading it."""
    header("Method", "Rows", "Python", "Command", "Server")
    for name in METHODS:
        sizes = (10, 15, 150) if name in SLOW else (10, 100, 1_000)
        settings = saved(data, name, own := folder / name)
        model, words = stancekit.load(own, **settings), ["--model", own]
        words += [word for key, value in settings.items() for word in (f"--{key}", value)]
        stancekit.predict(posts_of(data, 4), model=model)
        # Each way gets the same posts with other numbers, so that no answer comes from a cache.
        python = [seconds(stancekit.predict, posts_of(data, n), model=model) for n in sizes]
        files = [write_rows(folder / f"{n}.csv", posts_of(data, n, 1)) for n in sizes]
        commands = [f"{command('predict', file, *words).seconds:.1f}" for file in files]
        texts = [[r["text"] for r in posts_of(data, n, 2)] for n in sizes]
        with server(*words) as (_, post):
            replies = [timed(post, json.dumps({"posts": own, "target": TARGET})) for own in texts]
        assert all(status == 200 for (status, _), _ in replies)
        served = [f"{took:.2f}" for _, took in replies]
        row(f"`{name}`", *(" / ".join(map(str, own)) for own in (sizes, python, commands, served)))


def both_ways(name, inputs, output=None, **settings):
    """Seconds in Python, and the run of the command, with the same options."""
    words = [name, inputs, *["-o", output] * bool(output)]
    for key, value in settings.items():
        option = {"methods": "--method", "n": "-n"}.get(key, f"--{key.replace('_', '-')}")
        for own in value if isinstance(value, list) else [value]:
            words += [option] if own is True else [option, own]
    run = command(*words)
    if output:
        settings["output"] = output.with_stem(f"{output.stem}-python")
    if name == "predict":
        return seconds(stancekit.predict_to, settings.pop("output"), inputs, **settings), run
    return seconds(getattr(stancekit, name), inputs, **settings), run


def every_command(data, folder):
    """With tfidf wherever a model can be chosen, so that the command's own work shows."""
    model, found = folder / "tfidf-model", {}
    stancekit.train(posts_of(data, 500), method="tfidf", zero_shot=False, output=model)

    def measure(size, name, *given, **settings):
        python, run = both_ways(name, *given, **settings)
        found.setdefault(name, []).append((size, python, f"{run.seconds:.1f}", int(run.megabytes)))

    # Ten rows are too few to train on, or to find targets in.
    for size, few in ((30, 30), (3_000, 100), (30_000, 1_000)):
        (here := folder / str(size)).mkdir()
        posts, out = write_rows(here / "posts.csv", posts_of(data, size)), here / "out.csv"
        measure(size, "inspect", posts)
        measure(size, "predict", posts, out, model=model)
        measure(size, "explain", posts, here / "why.json", model=model)
        measure(size, "evaluate", posts, predictions=out)
        bare = [{"text": r["text"], "label": r["label"]} for r in posts_of(data, size)]
        measure(size, "train", write_rows(here / "bare.csv", bare), here / "model", method="tfidf")
        measure(size, "compare", posts, methods=["majority", "tfidf"])
        measure(size, "sample", out, here / "sheet.xlsx", n=min(size, 300))
        measure(size, "estimate", out, gold=posts, assume_random=True, unit="author")
        measure(size, "report", out, here / "report.html")
        measure(size, "corpus", posts, here / "sentences", keep_factual=True)
        some = write_rows(here / "some.csv", posts_of(data, few))
        measure(few, "targets", some, n=3)
        fewer = write_rows(here / "fewer.csv", posts_of(data, count := max(10, few // 5)))
        measure(count, "network", fewer, here / "network")
    header("Command", "Rows", "Python", "Command", "Peak MB")
    for name, runs in found.items():
        row(f"`{name}`", *(" / ".join(map(str, own)) for own in zip(*runs, strict=True)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tune()
    run_parts(__doc__, {"commands": every_command, "methods": every_method})
