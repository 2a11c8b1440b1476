"""Every method through Python, the command and the server, and every command at three sizes."""

import json
import random

from common import command, header, row, rows_of, run_parts, write_rows
from scale import server
from zero_shot import timed

import stancekit
from stancekit.cli.process import tune
from stancekit.methods import METHODS, method_named

# Small weights, so that a method's own work shows beside its model's.
LLM, ENCODER = "google/flan-t5-small", "sentence-transformers/all-MiniLM-L6-v2"
OWN_BACKBONE = "nli", "subjectivity", "prism"
TARGET = "the claim in the first post"


def posts_of(data, count):
    """Posts that no setting was tuned on, each made distinct by a number."""
    rows, rng = (
        [r for r in rows_of(data, "rumoureval/train") if r["text"].strip()],
        random.Random(count),
    )
    return [
        {"text": f"{r['text']} {n}", "target": TARGET, "label": r["label"], "author": r["author"]}
        for n, r in enumerate(rng.choices(rows, k=count))
    ]


def seconds(work, *given, **settings):
    return f"{timed(lambda: work(*given, **settings))[1]:.2f}"


def every_method(data, folder):
    """Python and the server have the model loaded, and the command's time includes loading it."""
    sizes = 10, 50, 500
    header("Method", *(f"{way}, {n:,}" for way in ("Python", "Command", "Server") for n in sizes))
    for name in METHODS:
        method, own = method_named(name), folder / name
        labels = ["objective", "subjective"] if name == "subjectivity" else ["favor", "against"]
        rows = [r | {"label": labels[n % 2]} for n, r in enumerate(posts_of(data, 16))]
        llm = {"llm": LLM} if method.needs_llm else {}
        options = {"epochs": 1} if method.options_type.takes("epochs") else {}
        if method.options_type.takes("backbone") and name not in OWN_BACKBONE:
            options["backbone"] = ENCODER
        if method.needs_labels:
            stancekit.train(rows, method=name, options=options, zero_shot=False, output=own, **llm)
        else:
            stancekit.load(method=name, options=options, **llm).save(own)
        model, words = stancekit.load(own, **llm), ["--model", own, *["--llm", LLM] * bool(llm)]
        stancekit.predict(rows, model=model)
        # Each way gets other posts, so that no answer comes from a cache.
        cells = [seconds(stancekit.predict, posts_of(data, n), model=model) for n in sizes]
        for n in sizes:
            posts = write_rows(folder / "posts.csv", posts_of(data, n + 1)[:n])
            cells.append(f"{command('predict', posts, *words).seconds:.2f}")
        with server(*words) as (_, post):
            for n in sizes:
                texts = [r["text"] for r in posts_of(data, n + 2)[:n]]
                cells.append(seconds(post, json.dumps({"posts": texts, "target": TARGET})))
        row(name, *cells)


def every_command(data, folder):
    """With tfidf wherever a model can be chosen, so that the command's own work shows."""
    sizes, model = (30, 3_000, 30_000), folder / "tfidf-model"
    stancekit.train(posts_of(data, 500), method="tfidf", zero_shot=False, output=model)
    found = {}
    for size in sizes:
        rows = posts_of(data, size)
        rows = [r | {"label": ("favor", "against")[n % 2]} for n, r in enumerate(rows)]
        posts, out = write_rows(folder / "posts.csv", rows), folder / f"out-{size}.csv"
        for words in (
            ["inspect", posts],
            ["predict", posts, "--model", model, "-o", out],
            ["explain", posts, "--model", model, "-o", folder / "why.json"],
            ["evaluate", posts, "--predictions", out],
            ["train", posts, "--method", "tfidf", "--no-zero-shot", "-o", folder / "trained"],
            ["compare", posts, "--method", "majority", "--method", "tfidf"],
            ["sample", out, "-o", folder / "sheet.xlsx"],
            ["estimate", out, "--gold", posts, "--assume-random", "--unit", "author"],
            ["report", out, "-o", folder / "report.html"],
        ):
            run = command(*words)
            found.setdefault(words[0], []).append(f"{run.seconds:.1f} / {run.megabytes:.0f}")
    header("Seconds / MB", *(f"{size:,} rows" for size in sizes))
    for name, cells in found.items():
        row(name, *cells)


if __name__ == "__main__":
    parts = {"commands": every_command, "methods": every_method}
    tune()
    run_parts(__doc__, parts)
