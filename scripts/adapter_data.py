"""The training rows of the shipped adapters: sampled from public sets, with reworded targets."""

import csv
import random
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

# The subjects of sem16 and pstance, which must stay unseen for their figures to be zero-shot.
HELD_OUT = re.compile(
    "trump|biden|sanders|bernie|clinton|hillary|abortion|femini|atheis|climate|global warming",
    re.IGNORECASE,
)
ROWS = {"covid19": 2400, "vast": 900, "argkp": 1200, "perspectrum": 1600, "mtcsd": 700}
RELATED_SHARE, QUESTION_SHARE, UNRELATED_SHARE = 0.5, 0.3, 0.06
TWO_CLASS = {"argkp", "perspectrum"}
FLIPPED = {"favor": "against", "against": "favor", "neutral": "neutral"}
RELATED = tomllib.loads(Path(__file__).with_name("related_targets.toml").read_text("utf-8"))
ARABIC = tomllib.loads(Path(__file__).with_name("arabic_targets.toml").read_text("utf-8"))
ENGLISH_ROWS, ARABIC_ROWS = 3_500, 4_500
TRANSLATED_SHARE, OPPOSITE_SHARE, ARABIC_UNRELATED_SHARE = 0.45, 0.15, 0.04
CLAIM = re.compile(r"(?!.*\b(?:that|who|which)\b)(.+?) (should|must|is|are|can|will) (.+?)\W*$")


@dataclass(frozen=True)
class Row:
    text: str
    target: str
    label: str
    source: str


def read(data: Path, source: str) -> Iterator[Row]:
    with (data / source / "train.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            text, target = row["text"], row["target"]
            # A reply's label rests on its thread, unless the reply names the target itself.
            needs_thread = source == "mtcsd" and target.lower() not in text.lower()
            if text.strip() and not needs_thread and not HELD_OUT.search(target):
                yield Row(text, target, row["label"], source)


def reworded(row: Row, rng: random.Random) -> Row:
    """The same post with, by chance, a related or opposite target, or its claim as a question."""
    if row.target in RELATED and rng.random() < RELATED_SHARE:
        side = rng.choice(["same", "opposite"])
        label = row.label if side == "same" else FLIPPED[row.label]
        return replace(row, target=rng.choice(RELATED[row.target][side]), label=label)
    if (
        row.source in TWO_CLASS
        and (claim := CLAIM.match(row.target))
        and rng.random() < QUESTION_SHARE
    ):
        subject, verb, rest = claim.groups()
        return replace(row, target=f"{verb.title()} {subject[0].lower()}{subject[1:]} {rest}?")
    return row


def english_rows(data: Path, seed: int) -> list[Row]:
    rng = random.Random(seed)
    rows: list[Row] = []
    for source, count in ROWS.items():
        pool = list(read(data, source))
        rows += rng.sample(pool, min(len(pool), count))
    rows = [reworded(row, rng) for row in rows]
    # Without off-topic pairs of every form, a claim or a question would never get "neutral".
    short = [row for row in rows if row.source != "vast"]
    pairs = [
        (rng.choice(short), rng.choice(rows)) for _ in range(round(len(rows) * UNRELATED_SHARE))
    ]
    return rows + [
        Row(post.text, other.target, "neutral", "unrelated")
        for post, other in pairs
        if post.source != other.source and not {post.source, other.source} <= TWO_CLASS
    ]


def multilingual_rows(data: Path, seed: int) -> list[Row]:
    """English rows, and Arabic ones whose targets are often in another language."""
    rng = random.Random(seed)
    english = english_rows(data, seed)
    english = rng.sample(english, min(len(english), ENGLISH_ROWS))
    pool = [row for row in read(data, "arabicstancex") if row.target in ARABIC]

    def varied(row: Row) -> Row:
        chance = rng.random()
        if chance < TRANSLATED_SHARE:
            return replace(row, target=rng.choice(ARABIC[row.target]["same"]))
        if chance < TRANSLATED_SHARE + OPPOSITE_SHARE:
            target = rng.choice(ARABIC[row.target]["opposite"])
            return replace(row, target=target, label=FLIPPED[row.label])
        if chance < TRANSLATED_SHARE + OPPOSITE_SHARE + ARABIC_UNRELATED_SHARE:
            return replace(row, target=rng.choice(english).target, label="neutral")
        return row

    return english + list(map(varied, rng.sample(pool, min(len(pool), ARABIC_ROWS))))
