import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import KeywordModel, labelled_rows, read_csv, write_csv

import stancekit
from stancekit import StancekitError
from stancekit.io.store import Workspace

KILLED_RUN = """
import os, resource, signal, sys
import stancekit
from support import KeywordModel

how, moment = sys.argv[1], int(sys.argv[2])
if how == "full disk":
    resource.setrlimit(resource.RLIMIT_FSIZE, (moment, moment))

def progress(stage, done, total):
    if how == "kill" and stage == "Predicting" and done >= moment:
        os.kill(os.getpid(), signal.SIGKILL)

stancekit.predict_to("out.csv", "in.csv", model=KeywordModel(), progress=progress)
"""


@pytest.fixture
def source(tmp_path):
    return write_csv(tmp_path / "in.csv", labelled_rows(300))


def run(source, model=None, name="out.csv", **options):
    return stancekit.predict_to(
        source.with_name(name), source, model=model or KeywordModel(), **options
    )


def interrupted(source, **options):
    def progress(stage, done, total):
        if stage == "Predicting" and done > 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(source, progress=progress, **options)


@pytest.mark.parametrize(
    ("how", "moment"), [("kill", 1), ("kill", 150), ("kill", 300), ("full disk", 30_000)]
)
def test_a_stopped_run_resumes_to_the_same_bytes(source, tmp_path, how, moment):
    (output := tmp_path / "out.csv").write_text("an earlier result")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    stopped = subprocess.run(
        [sys.executable, "-c", KILLED_RUN, how, str(moment)],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
    )
    assert stopped.returncode == (-signal.SIGKILL if how == "kill" else 1)
    assert output.read_text() == "an earlier result"
    summary = run(source, model := KeywordModel())
    assert summary.resumed >= (moment if how == "kill" else 1)
    assert len(model.asked) == 300 - summary.resumed
    run(source, name="unbroken.csv")
    assert output.read_bytes() == (tmp_path / "unbroken.csv").read_bytes()
    assert not (tmp_path / "out.csv.partial").exists()


def test_only_failed_rows_are_tried_again(source, tmp_path):
    assert run(source, KeywordModel(fails_on=["hate"])).failed == 100
    failed = [row for row in read_csv(tmp_path / "out.csv") if row["status"] != "ok"]
    assert {(row["status"], row["predicted_stance"], row["p_favor"]) for row in failed} == {
        ("failed: boom", "", "")
    }
    assert run(source, model := KeywordModel()).failed == 0
    assert len(model.asked) == 100


@pytest.mark.parametrize("change", ["input", "model", "target", "labels", "column"])
def test_a_changed_job_reuses_nothing(source, change):
    interrupted(source)
    if change == "input":
        source.write_text(source.read_text().replace("love", "hate"))
    changes = {
        "model": {"model": KeywordModel(version=2)},
        "target": {"target": "trams"},
        "labels": {"labels": "against,favor,neutral"},
        "column": {"text_column": "label"},
    }
    assert run(source, **changes.get(change, {})).resumed == 0


def test_a_second_run_on_one_output_is_refused(source, tmp_path):
    with Workspace(tmp_path / "out.csv"), pytest.raises(StancekitError, match="Another run"):
        run(source)
    assert run(source).rows == 300
