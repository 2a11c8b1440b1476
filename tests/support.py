"""Fakes and small builders that several test modules use."""

import csv
import os
import random
import shutil
import subprocess
import tempfile
import zlib

import numpy as np
import pytest

from stancekit.core.answers import Answers
from stancekit.core.labels import STANCES
from stancekit.core.model import Model
from stancekit.core.post import Example, Post, Target

CUES = {"favor": "love", "against": "hate", "neutral": "saw"}
FILLERS = "the a new old big small town road plan today again here very so it we they i".split()
TOPICS = ["trams", "parks"]
WORDS = [*CUES.values(), *FILLERS, *TOPICS, "author", "supports", "opposes", "text", *STANCES]


class KeywordModel(Model):
    """Answers from a cue word. It fails on posts that hold any of `fails_on`."""

    labels = STANCES
    chunk_size = 500

    def __init__(self, fails_on=(), version=1):
        self.fails_on, self.version, self.asked = fails_on, version, []

    def describe(self):
        return {"method": "keyword", "version": self.version}

    def predict(self, batch, context=None):
        texts = [example.post.text for example in batch]
        self.asked += texts
        rows = [
            [
                4 * (cue in text) + (label == "neutral") + zlib.crc32(text.encode()) % 7 / 10 + 0.1
                for label, cue in CUES.items()
            ]
            for text in texts
        ]
        answers = Answers.from_probabilities(rows / np.sum(rows, 1, keepdims=True), "keyword")
        answers.fail([n for n, t in enumerate(texts) if any(w in t for w in self.fails_on)], "boom")
        return answers

    def save(self, path):
        raise NotImplementedError


def labelled_rows(count, seed=0, cues=CUES):
    """Distinct posts whose label one word gives away."""
    rng = random.Random(seed)
    rows = []
    for number in range(count):
        label, topic = list(cues)[number % len(cues)], rng.choice(TOPICS)
        words = [*rng.choices(FILLERS, k=rng.randint(5, 9)), cues[label], topic]
        rng.shuffle(words)
        rows.append(
            {"id": f"p{seed}-{number}", "text": " ".join(words), "target": topic, "label": label}
        )
    return rows


def examples_from(rows):
    return [Example(Post(r["id"], r["text"]), Target(r["target"]), r.get("label")) for r in rows]


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


needs_browser = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("chromedriver")),
    reason="needs Chromium and its driver on the PATH",
)
BROWSER_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-sync "
    "--disable-background-networking --disable-component-update"
).split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)


def dom_of(page):
    """The page as a browser holds it, after any script in it has run."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        words = [
            "chromium",
            *BROWSER_FLAGS,
            f"--user-data-dir={profile}",
            "--dump-dom",
            page.as_uri(),
        ]
        return subprocess.run(words, capture_output=True, text=True, timeout=120).stdout


def write_image(path, colour, size=(40, 30)):
    from PIL import Image

    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", size, colour).save(path)
    return path


class Listener(KeywordModel):
    """Keeps the examples that it is given."""

    def __init__(self, *reads, **settings):
        super().__init__(**settings)
        self.reads, self.examples = frozenset(reads), []

    def predict(self, batch, context=None):
        self.examples += batch
        return super().predict(batch)


def predicted_rows(count=600, seed=0):
    """Predictions that call a third of the against rows favor. The column truth has the truth."""
    rng, rows = random.Random(seed), []
    for number, row in enumerate(labelled_rows(count, seed)):
        stance = "favor" if row["label"] == "against" and rng.random() < 1 / 3 else row["label"]
        rows.append(
            {
                "id": row["id"],
                "target": row["target"],
                "text": f"{row['text']} {number} #{CUES[stance]}it",
                "author": f"writer{number % 150}",
                "region": "north"
                if rng.random() < 0.3 + 0.4 * (row["label"] == "favor")
                else "south",
                "created_at": f"2024-{number * 4 // count + 1:02}-{number % 28 + 1:02} 10:30",
                "truth": row["label"],
                "predicted_stance": stance,
                **{f"p_{label}": 0.8 if label == stance else 0.1 for label in STANCES},
                "status": "ok",
                "decided_by": "keyword",
            }
        )
    return rows


def fill_in(sheet, rows, most=None, column="label"):
    from stancekit.io import label_sheet

    truth = {row["id"]: row["truth"] for row in rows}
    with label_sheet.editing(sheet) as opened:
        for row in opened.rows[:most]:
            row[column] = truth[row["id"]]
    return sheet
