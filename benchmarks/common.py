"""What the benchmarks share: their data, the installed command, and Markdown output."""

import argparse
import csv
import os
import platform
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("stancekit"))
# A child's peak memory starts at its parent's, so a small process stands between the two.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[2:]).returncode
open(sys.argv[1], "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: str
    messages: str


def arguments(description: str, parts: Iterable[str], data: bool = True) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help="the folder of public sets")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--keep", type=Path, help="a folder for work that later runs can reuse")
    given = parser.parse_args()
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("torch", "transformers", "pyarrow")
    )
    print(f"{platform.machine()}, {os.cpu_count()} cores; {libraries}\n")
    return given


def run_parts(description: str, parts: Mapping[str, Callable[[Path, Path], None]]) -> None:
    given = arguments(description, parts)
    with tempfile.TemporaryDirectory() as scratch:
        # An empty cache, so that no reply comes from an earlier run.
        os.environ["STANCEKIT_HOME"] = f"{scratch}/home"
        for part in given.only:
            parts[part](given.data, given.keep or Path(scratch))


def rows_of(data: Path, *splits: str, sample: int | None = None) -> list[dict[str, str]]:
    rows = []
    for split in splits:
        with (data / f"{split}.csv").open(encoding="utf-8", newline="") as file:
            rows += csv.DictReader(file)
    return random.Random(0).sample(rows, sample) if sample else rows


def write_rows(path: Path, rows: Sequence[dict[str, str]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def command(*words: object, status: int = 0, wrapper: Sequence[str] = ()) -> Run:
    with tempfile.NamedTemporaryFile("r") as peak:
        line = [
            sys.executable,
            "-S",
            "-c",
            _MEASURE,
            peak.name,
            *wrapper,
            COMMAND,
            *map(str, words),
        ]
        started = time.perf_counter()
        done = subprocess.run(line, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if done.returncode != status:
            raise SystemExit(f"stancekit {words[0]} gave status {done.returncode}:\n{done.stderr}")
        unit = 1e6 if sys.platform == "darwin" else 1e3
        return Run(seconds, int(peak.read()) / unit, done.stdout, done.stderr)


def each(option: str, values: Iterable[object]) -> list[object]:
    return [word for value in values for word in (option, value)]


def header(*names: str) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def points(*scores: float) -> list[str]:
    return [f"{100 * score:.1f}" for score in scores]
