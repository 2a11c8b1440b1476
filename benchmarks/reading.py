"""Reading and writing large inputs, and refusing oversized ones. The posts are made up here.

The model is `majority`, which does next to no work, so the times are those of everything else.
"""

import csv
import gzip
import json
import random
import tempfile
import zipfile
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
from common import arguments, command, header, row, write_rows

WORDS = 'the tram plan is, a good bad idea for our "town" and we should never build it café'.split()
MEMORY_CAP = ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "-"]


def posts(count):
    rng = random.Random(0)
    for number in range(count):
        text = " ".join(rng.choices(WORDS, k=rng.randint(10, 40)))
        yield number, f"@user{rng.randrange(9999)} {text} {number}", f"user{rng.randrange(99999)}"


def make_table(folder, count):
    with (folder / "in.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "author", "created_at"])
        writer.writerows((9 * 10**18 + n, t, a, "2024-03-04T09:30:00Z") for n, t, a in posts(count))
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(folder / "in.csv"), folder / "in.parquet")


def make_dump(folder, count):
    """Reddit comments whose parents lie anywhere in the file, before or after them."""
    rng = random.Random(0)
    order = rng.sample(range(count), count)
    with (folder / "dump.ndjson").open("w") as file:
        for place, text, author in posts(count):
            number = order[place]
            parent = f"t1_{number - rng.randint(1, number % 20):x}" if number % 20 else "t3_gone"
            comment = {"id": f"{number:x}", "body": text, "author": author, "parent_id": parent}
            more = {"link_id": "t3_gone", "created_utc": 1709544600 + number, "subreddit": "trams"}
            file.write(json.dumps(comment | more) + "\n")


def throughput(folder):
    labelled = [{"text": t, "label": ("favor", "against")[n % 2]} for n, t, _ in posts(40)]
    model = folder / "model"
    command(
        "train", write_rows(folder / "labels.csv", labelled), "--method", "majority", "-o", model
    )
    header("Job", "Rows", "Seconds", "Rows/s", "Peak MB")
    for count in (100_000, 1_000_000):
        make_table(folder, count)
        make_dump(folder, count)
        predict = ["--model", model, "-t", "trams", "-o"]
        for name, words in {
            "CSV to CSV": ["predict", folder / "in.csv", *predict, folder / "out.csv"],
            "Parquet to Parquet": [
                "predict",
                folder / "in.parquet",
                *predict,
                folder / "out.parquet",
            ],
            "Reddit dump to Parquet": [
                "predict",
                folder / "dump.ndjson",
                *predict,
                folder / "out.parquet",
            ],
            "inspect, linking the dump's threads": ["inspect", folder / "dump.ndjson"],
        }.items():
            run = command(*words)
            row(
                name,
                f"{count:,}",
                f"{run.seconds:.1f}",
                f"{count / run.seconds:,.0f}",
                f"{run.megabytes:.0f}",
            )


def refusals(folder):
    def repeated(file, start, piece, megabytes):
        file.write(start)
        for _ in range(megabytes):
            file.write(piece * (1_000_000 // len(piece)))

    for name, start, piece in (
        ("line.csv.gz", b"id,text\n1,", b"x"),
        ("quote.csv.gz", b'id,text\n1,"', b"a line of a post that never ends\n"),
        ("record.jsonl.gz", b'{"text": "', b"x"),
        ("record.json.gz", b'[\n{"text": "a"},\n{"text": "', b"x"),
        ("nested.json.gz", b"", b"["),
    ):
        with gzip.open(folder / name, "wb", compresslevel=1) as file:
            repeated(file, start, piece, 300)
    with zipfile.ZipFile(
        folder / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as book:
        book.writestr("xl/workbook.xml", "")
        with book.open("xl/sharedStrings.xml", "w") as file:
            repeated(file, b"", b" ", 1_100)
    header("Input past a limit", "Seconds to refuse, under a 2 GB cap", "Peak MB")
    for path in sorted([*folder.glob("*.gz"), folder / "packed.xlsx"]):
        run = command("predict", path, "-t", "trams", status=2, wrapper=MEMORY_CAP)
        assert "the limit of" in run.messages, run.messages
        row(path.name, f"{run.seconds:.2f}", f"{run.megabytes:.0f}")


if __name__ == "__main__":
    parts = {"throughput": throughput, "refusals": refusals}
    given = arguments(__doc__, parts, data=False)
    with tempfile.TemporaryDirectory() as scratch:
        for part in given.only:
            parts[part](given.keep or Path(scratch))
