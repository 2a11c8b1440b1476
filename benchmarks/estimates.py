"""Corrected shares: how often their intervals hold the truth, how wide they are, and speed."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
from common import command, header, points, row, rows_of, run_parts, write_rows
from zero_shot import SEM16

from stancekit.io import label_sheet
from stancekit.stats.regression import corrected, uncorrected
from stancekit.stats.shares import Gold, corrected_shares
from stancekit.stats.splitting import codes

DRAWS = 1_000
SETS = {"sem16": SEM16, "pstance": ["pstance/test"], "covid19": ["covid19/dev", "covid19/test"]}


def predicted(data, folder, name):
    """Gold labels as ones and zeros, the default model's probabilities, and the targets."""
    if not (output := folder / f"{name}-predicted.csv").exists():
        rows = [{k: r[k] for k in ("text", "target", "label")} for r in rows_of(data, *SETS[name])]
        options = ["--labels", "favor,against"] * (name == "pstance")
        command("predict", write_rows(folder / "posts.csv", rows), "-o", output, *options)
    return arrays_of(rows_of(folder, output.stem))


def arrays_of(rows):
    labels = [name[2:] for name in rows[0] if name.startswith("p_")]
    truth = np.array([[r["label"] == label for label in labels] for r in rows], float)
    scores = np.array([[r[f"p_{label}"] for label in labels] for r in rows], float)
    return truth, scores, codes(r["target"] for r in rows)


def prolific_authors(truth, rng):
    """Sizes follow Zipf's law, and four in five of an author's posts share a stance."""
    order = np.argsort(np.where(rng.random(len(truth)) < 0.8, truth.argmax(1), -1), kind="stable")
    sizes = rng.zipf(2, len(truth)).clip(max=len(truth) // 10)
    return np.repeat(np.arange(len(sizes)), sizes)[: len(truth)][np.argsort(order)]


def cases(truth, scores, targets):
    rng, whole, ones = np.random.default_rng(0), np.zeros_like(targets), np.ones(len(truth))
    yield "pooled", truth, scores, whole, ones
    yield "by target", truth, scores, targets, ones
    favor = truth[:, 0] == 1
    kept = ~favor | (favor.cumsum() <= (~favor).sum() / 19)
    yield "5% favor", truth[kept], scores[kept], whole[kept], ones[kept]
    authors = prolific_authors(truth, rng)
    yield "by author", truth, scores, whole, 1 / np.bincount(authors)[authors]


def simulated(truth, scores, cells, weights, size):
    """Coverage on average and in the worst cell, and the widths with and without the model."""
    rng, count, held, widths = np.random.default_rng(0), cells.max() + 1, [], []
    true = [np.average(truth[cells == c], 0, weights[cells == c]) for c in range(count)]
    for _ in range(DRAWS):
        rows = rng.choice(len(truth), size, replace=False)
        gold = Gold(rows, truth[rows], np.full(size, size / len(truth)))
        ours, alone = (corrected_shares(cells, weights, scores, gold, count, p) for p in (None, 0))
        held.append((ours.low <= true) & (true <= ours.high))
        widths.append([np.nanmean(own.high - own.low) for own in (ours, alone)])
    return np.mean(held), np.mean(held, 0).min(), *np.mean(widths, 0)


def table(name, arrays):
    for case, *own in cases(*arrays):
        found = [simulated(*own, size) for size in (100, 300)]
        row(name, case, *(c for f in found for c in (*points(*f), f"{(f[3] / f[2]) ** 2:.2f}")))


def coverage(data, folder):
    columns = ["covered", "worst", "width", "labels alone", "worth"]
    header("Set", "Shares", *(f"{size}: {name}" for size in (100, 300) for name in columns))
    for name in SETS:
        table(name, predicted(data, folder, name))


def coefficients(data, folder):
    """Made-up authors are drawn from many, and a trait of theirs goes with their stance."""
    header("Set", "Labels", "Covered")
    for name in SETS:
        truth, scores, _ = predicted(data, folder, name)
        rng, held = np.random.default_rng(0), []
        authors = prolific_authors(truth, rng)
        posts = [np.flatnonzero(authors == own) for own in range(authors.max() + 1)]
        trait = np.array([truth[own, 0].mean() + rng.normal() > 0.5 for own in posts])[authors]
        terms = np.stack([np.ones(len(truth)), trait], 1)
        true = uncorrected(terms, np.ones(len(truth)), truth[:, 0]).coefficients[1]
        for _ in range(DRAWS):
            drawn = [posts[own] for own in rng.integers(len(posts), size=len(posts))]
            rows, owners = (
                np.concatenate(drawn),
                np.repeat(range(len(drawn)), list(map(len, drawn))),
            )
            picked = rng.choice(len(rows), 300, replace=False)
            gold = Gold(picked, truth[rows[picked], 0], np.full(300, 300 / len(rows)))
            fit = corrected(terms[rows], np.ones(len(rows)), scores[rows, 0], gold, owners)
            held.append(abs(fit.coefficients[1] - true) <= fit.reach[1])
        row(name, 300, *points(np.mean(held)))


def speed(data, folder):
    """sem16's predictions, repeated with new numbers, authors, regions and times."""
    predicted(data, folder, "sem16")
    rng, size = np.random.default_rng(0), 1_000_000
    table = pyarrow.csv.read_csv(folder / "sem16-predicted.csv")
    table = table.take(rng.integers(len(table), size=size)).drop_columns("id")
    texts = [f"{text} {n}" for n, text in enumerate(table["text"].to_pylist())]
    table = table.set_column(table.column_names.index("text"), "text", pa.array(texts))
    more = {
        "author": rng.zipf(1.3, size) % 200_000,
        "region": rng.choice(["north", "south", "east", "west"], size),
        "created_at": rng.integers(1.68e9, 1.72e9, size).astype("datetime64[s]"),
    }
    for name, values in more.items():
        table = table.add_column(0, name, pa.array(values))
    pyarrow.csv.write_csv(table, many := folder / "million.csv")
    (sheet := folder / "million.xlsx").unlink(missing_ok=True)
    runs = {"sample": command("sample", many, "-n", 1_000, "-o", sheet)}
    with label_sheet.editing(sheet) as drawn:
        for own in drawn.rows:
            own["label"] = table["label"][int(own["text"].split()[-1])].as_py()
    options = many, "--gold", sheet, "--by", "region"
    runs["estimate"] = command("estimate", *options, "--unit", "author", "--json")
    runs["report"] = command("report", *options, "-o", page := folder / "million.html")
    header("1 million predictions", "Seconds", "Peak MB")
    for name, run in runs.items():
        row(name, f"{run.seconds:.1f}", f"{run.megabytes:.0f}")
    cells = len(json.loads(runs["estimate"].output))
    print(f"\n{cells} cells. The page has {page.stat().st_size / 1e6:.2f} MB.")


if __name__ == "__main__":
    parts = {"coverage": coverage, "regression": coefficients, "speed": speed}
    run_parts(__doc__, parts)
