"""Corpus building: the filter of factual sentences, contrastive, Korean, and speed."""

import json
import random
import re
import shutil
import statistics

from common import command, header, points, row, rows_of, run_parts, write_rows

import stancekit
from stancekit.cli.process import tune
from stancekit.io import label_sheet
from stancekit.text.sentences import without_loose_quotes

METHODS = ["contrastive", "contrastive:alpha=0", "tfidf", "majority"]


def built(data, folder, name, *options):
    """Each corpus starts from the first one's cache, so a sentence is weighed once."""
    if not (own := folder / name).exists():
        if (first := folder / "by-document").exists():
            shutil.copytree(first, own)
        documents = data / "press_releases/documents.csv"
        run = command("corpus", documents, "--label-column", "party", "-o", own, *options)
        print(
            f"{run.messages[run.messages.index('from 2,000') :]}{run.seconds:.0f} s\n", flush=True
        )
    return own


def scores_of(test, *options):
    return json.loads(command("evaluate", test, "--json", *options).output)


def trained(corpus, methods):
    header(corpus.name, "Rows", "macro_f1", "95% interval", "accuracy", "auroc", "Training, s")
    for method in methods:
        model, dev = corpus.with_name(f"{corpus.name}-model"), corpus / "dev.csv"
        run = command("train", corpus / "train.csv", "--dev", dev, "--method", method, "-o", model)
        found = scores_of(corpus / "test.csv", "--model", model)
        interval = " to ".join(points(*found["intervals"]["macro_f1"]))
        figures = points(found["macro_f1"], found["accuracy"], found["auroc"] or 0.5)
        row(method, found["rows"], figures[0], interval, *figures[1:], f"{run.seconds:.0f}")


def by_document(data, folder):
    trained(built(data, folder, "by-document"), METHODS)


def by_author(data, folder):
    trained(built(data, folder, "by-author", "--split-by", "author"), METHODS[::2] + METHODS[3:])


def one_topic(data, folder):
    trained(built(data, folder, "first-topic", "--topic", 1), METHODS[::2] + METHODS[3:])


def to_read(data, folder):
    kept = rows_of(built(data, folder, "by-document"), "train", "dev", "test", sample=100)
    print("\n".join(r["text"] for r in kept))


def subjectivity(data, folder):
    """The pool is the training split, one sentence a document, and its labels are the answers."""
    tune()
    pool, test = rows_of(data, "subjectivity/train"), data / "subjectivity/test.csv"
    rows = [{"text": r["text"], "label": "ab"[n % 2]} for n, r in enumerate(pool)]
    documents, output = write_rows(folder / "news.csv", rows), folder / "news"

    def key(text):
        return re.sub(r"\W", "", without_loose_quotes(text))

    def answer(text):
        return next((r["label"] for r in pool if key(text) in key(r["text"])), None)

    header("Answers", "macro_f1")
    row("none", *points(scores_of(test, "--method", "subjectivity")["macro_f1"]))
    whole = {"keep_names": True, "keep_quotations": True, "max_words": 200, "topics": 0}
    for pick in ("uncertain", "random"):
        found = []
        for seed in range(1 if pick == "uncertain" else 3):
            sheet = folder / f"{pick}-{seed}.csv"
            options = whole | {"pick": pick, "seed": seed, "label_sheet": sheet}
            stancekit.corpus(documents, output, rounds=10, ask=answer, **options)
            found.append(scores_of(test, "--model", output / "filter")["macro_f1"])
        spread = f" ± {100 * statistics.stdev(found):.1f}" if found[1:] else ""
        answers = len(list(filter(None, label_sheet.read(sheet).answers())))
        row(f"{answers}, {pick}", points(statistics.mean(found))[0] + spread)


def korean(data, folder):
    documents, own = data / "korean_assembly/documents.csv", folder / "korean"
    print(command("corpus", documents, "--label-column", "party", "-o", own).messages)
    trained(own, ["contrastive:epochs=3"])


def speed(data, folder):
    """Copies of the press releases, in which each long word is swapped for a random one."""
    rng, documents = random.Random(0), rows_of(data, "press_releases/documents")
    words = sorted({w for r in documents for w in re.findall(r"\b[a-z]{7,}\b", r["text"])})
    rows = [
        r
        | {"id": f"{r['id']}-{n}"}
        | {"text": re.sub(r"\b[a-z]{7,}\b", lambda _: rng.choice(words), r["text"])}
        for n in range(25)
        for r in documents
    ]
    many, own = write_rows(folder / "many.csv", rows), folder / "many"
    run = command("corpus", many, "--label-column", "party", "--keep-factual", "-o", own)
    steps = json.loads((own / "corpus.json").read_bytes())["steps"]
    print(f"{steps}\n{run.seconds:.0f} s, {run.megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    parts = {
        "documents": by_document,
        "authors": by_author,
        "topic": one_topic,
        "read": to_read,
        "subjectivity": subjectivity,
        "korean": korean,
        "speed": speed,
    }
    run_parts(__doc__, parts)
