"""Large jobs: the student, the cluster and the server."""

import json
import random
import re
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from threading import local

from common import COMMAND, command, header, points, row, rows_of, run_parts, write_rows
from zero_shot import PRECISIONS, WARM_UP, peer_at, timed

import stancekit
from stancekit.cli.process import tune
from stancekit.io import sidecar

SIDES = ["favor", "against"]


def whole_set(data, name):
    rows = [
        {"text": r["text"], "target": r["target"], "label": r["label"], "split": split}
        for split in ("train", "dev", "test")
        for r in rows_of(data, f"{name}/{split}")
    ]
    random.Random(0).shuffle(rows)
    return rows


def joined_posts(rows, count):
    """Distinct posts: the first half of one, and the second of another of its target and label."""
    rng, words_of, made = random.Random(0), {}, {}
    for r in rows:
        words_of.setdefault((r["target"], r["label"]), []).append(r["text"].split())
    while len(made) < count:
        r = rng.choice(rows)
        first, second = rng.sample(words_of[r["target"], r["label"]], 2)
        made[" ".join(first[: len(first) // 2] + second[len(second) // 2 :])] = r["target"]
    return [{"text": text, "target": target} for text, target in made.items()]


def loss_on(name, labels, copies=0):
    """A set that is too small for a student is padded with joined training posts."""

    def measure(data, folder):
        rows = whole_set(data, name)
        padding = joined_posts([r for r in rows if r["split"] == "train"], copies)
        rows += [r | {"label": "", "split": ""} for r in padding]
        posts, output = write_rows(folder / "posts.csv", rows), folder / f"{name}-fast.csv"
        options = "--labels", ",".join(labels), "--save-student", folder / f"{name}-student"
        run = command("predict", posts, "--fast", "-o", output, *options)
        print(f"{run.messages[run.messages.index('A student') :]}{run.seconds:.0f} s")
        facts = sidecar.read(output)
        asked = facts["fast"]["taught"] + sum(own["rows"] for own in facts["fast"]["targets"])
        share = facts["counts"]["decided_by"].get("student", 0) / (len(rows) - asked)
        print(f"The student decided {share:.1%} of the rows that were not taught or checked.")
        fast = [r for r in rows_of(folder, output.stem) if r["split"] == "test"]
        test = [{key: r[key] for key in ("text", "target", "label")} for r in fast]
        fast = [
            t | {"predicted_stance": r["predicted_stance"]} for t, r in zip(test, fast, strict=True)
        ]
        header(name, "f1_avg_by_target", "macro_f1")
        for system, found in (
            ("teacher", stancekit.predict(test, labels=labels)),
            ("--fast", fast),
        ):
            scores = stancekit.evaluate(test, found)
            row(system, *points(scores.f1_avg_by_target, scores.macro_f1))

    return measure


def beside_the_pipeline(rows, system, seconds):
    peers = {dtype: peer_at(dtype) for dtype in PRECISIONS}
    peer = min(peers.values(), key=lambda peer: timed(peer, WARM_UP)[1])
    header("System", "Rows", "Seconds", "Rows/s")
    for name, count, own in (
        ("pipeline", 192, timed(peer, rows[:192], SIDES)[1]),
        (system, len(rows), seconds),
    ):
        row(name, count, f"{own:.1f}", f"{count / own:.1f}")


def student_speed(data, folder):
    """Needs the student that the part pstance saves."""
    rows = joined_posts(whole_set(data, "pstance"), 10_100)
    student = stancekit.load(folder / "pstance-student")
    stancekit.predict(rows[10_000:], model=student)
    seconds = timed(lambda: stancekit.predict(rows[:10_000], model=student))[1]
    beside_the_pipeline(rows[:10_000], "saved student", seconds)


def whole_run(data, folder):
    rows = joined_posts(whole_set(data, "pstance"), 200_000)
    posts, output = write_rows(folder / "many.csv", rows), folder / "many.parquet"
    run = command("predict", posts, "--fast", "--labels", ",".join(SIDES), "-o", output)
    print(run.messages[run.messages.index("A student") :], f"{run.megabytes:.0f} MB")
    beside_the_pipeline(rows, "whole --fast run", run.seconds)


def cluster(data, folder):
    posts = write_rows(folder / "posts.csv", rows_of(data, "pstance/test", sample=600))
    header("Run", "Seconds")
    for name, options in (("one", []), ("ray", ["--ray", "local", "--workers", 2])):
        run = command("predict", posts, "-o", folder / f"{name}.csv", *options)
        row(name, f"{run.seconds:.1f}")
    one, ray = rows_of(folder, "one"), rows_of(folder, "ray")
    print(f"\n{sum(a == b for a, b in zip(one, ray, strict=True))} of {len(one)} rows are equal.")


@contextmanager
def server(*options):
    """Yields the process, and a function that posts a body over its thread's own connection."""
    words = [COMMAND, "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        port, own = re.search(r":(\d+)\.", process.stderr.readline())[1], local()

        def post(body, path="/predict"):
            if not hasattr(own, "connection"):
                own.connection = HTTPConnection("127.0.0.1", int(port))
            own.connection.request("POST", path, body, {"Content-Type": "application/json"})
            reply = own.connection.getresponse()
            return reply.status, json.load(reply)

        try:
            yield process, post
        finally:
            process.terminate()


def question(number, r):
    return json.dumps({"posts": [{"id": number, "text": r["text"], "target": r["target"]}]})


def throughput(data, folder):
    rows, model = rows_of(data, "pstance/test", sample=1_500), stancekit.load()
    stancekit.predict(WARM_UP, model=model)
    library = timed(lambda: stancekit.predict(rows, model=model))[1]
    with server() as (_, post), ThreadPoolExecutor(32) as clients:
        list(clients.map(post, map(question, range(12), WARM_UP, strict=False)))
        bodies = list(map(question, range(len(rows)), rows, strict=False))
        served = timed(lambda: list(clients.map(post, bodies)))[1]
    header("Library, rows/s", "32 clients of one post each, rows/s", "Share")
    row(f"{len(rows) / library:.1f}", f"{len(rows) / served:.1f}", f"{library / served:.0%}")


def endurance(data, folder):
    """One request in five is malformed or too large. The saved student answers the others."""
    rows, rng = rows_of(data, "pstance/train", sample=10_000), random.Random(0)
    bad = ["{", "[" * 50_000, "null", '{"posts": []}', '{"posts": ["\\ud83d"], "target": 1}']
    bad += [json.dumps({"posts": ["a" * size] * 1_001, "target": "it"}) for size in (1, 1_100)]
    bodies = [rng.choice(bad) if n % 5 == 0 else question(n, r) for n, r in enumerate(rows)]
    expected = stancekit.predict(rows, model=(model := folder / "pstance-student"))["p_favor"]
    header("Requests", "Statuses", "Wrong answers", "Resident MB", "Seconds")
    with server("--model", model) as (process, post), ThreadPoolExecutor(32) as clients:
        for start in range(0, len(bodies), 2_500):
            began, replies = time.perf_counter(), []
            replies += clients.map(post, bodies[start : start + 2_500])
            wrong = sum(
                own["id"] != str(n)
                or abs(own["probabilities"]["favor"] - expected[n].as_py()) > 0.03
                for n, (status, reply) in enumerate(replies, start)
                if status == 200 and (own := reply["predictions"][0])["probabilities"]
            )
            size = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)]))
            statuses = dict(Counter(status for status, _ in replies))
            row(start + 2_500, statuses, wrong, size // 1_000, f"{time.perf_counter() - began:.0f}")


if __name__ == "__main__":
    parts = {
        "pstance": loss_on("pstance", SIDES),
        "covid19": loss_on("covid19", [*SIDES, "neutral"], 18_000),
        "student": student_speed,
        "whole": whole_run,
        "cluster": cluster,
        "server": throughput,
        "endurance": endurance,
    }
    tune()
    run_parts(__doc__, parts)
