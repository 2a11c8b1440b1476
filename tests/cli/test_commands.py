import csv
import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from support import labelled_rows, read_csv, write_csv

from stancekit.cli import display


@pytest.fixture(autouse=True)
def posts(tmp_path):
    write_csv(tmp_path / "posts.csv", labelled_rows(6))
    write_csv(tmp_path / "other.csv", [{"uid": "1", "nachricht": "Hallo"}])
    write_csv(tmp_path / "numbers.csv", [{"text": "a", "label": "0"}])


def test_predict_then_evaluate(command, tmp_path, tiny_deberta):
    done = command(
        "predict",
        "posts.csv",
        "-o",
        "out.csv",
        "--backbone",
        tiny_deberta,
        "--labels",
        "favor,against",
    )
    assert (done.returncode, done.stdout) == (0, "")
    assert "parks" in done.stderr and "%" in done.stderr
    assert "p_neutral" not in read_csv(tmp_path / "out.csv")[0]
    scored = command("evaluate", "posts.csv", "--predictions", "out.csv", "--json")
    assert json.loads(scored.stdout)["rows"] == 6


def test_pipes_carry_csv_and_an_unreadable_record_is_no_success(command, tiny_deberta):
    done = command(
        "predict",
        "-",
        "-t",
        "a",
        "-t",
        "b",
        "--backbone",
        tiny_deberta,
        input='{"text": "é"}\n{"text": "b"}\n{"te',
    )
    assert [row["target"] + row["text"] for row in csv.DictReader(io.StringIO(done.stdout))] == [
        "aé",
        "bé",
        "ab",
        "bb",
    ]
    assert done.returncode == 1 and "standard input line 3" in done.stderr


def test_a_terminal_gets_a_table(tmp_path, tiny_deberta):
    ours, theirs = pty.openpty()
    arguments = [
        sys.executable,
        "-m",
        "stancekit",
        "predict",
        "posts.csv",
        "--backbone",
        tiny_deberta,
    ]
    subprocess.run(arguments, cwd=tmp_path, stdout=theirs, check=True)
    assert os.read(ours, 10_000).decode().split()[:5] == ["id", "target", "stance", "p", "text"]


def test_inspect(command):
    assert "Labels: favor 2, against 2, neutral 2" in command("inspect", "posts.csv").stdout
    mapped = command("inspect", "numbers.csv", "--jsonl", "--label-map", "0=con,1=pro")
    assert json.loads(mapped.stdout)["label"] == "against"


@pytest.mark.parametrize(
    ("arguments", "status", "advice"),
    [
        ("predict absent.csv -t a", 2, "no file or folder"),
        ("predict other.csv -t a", 2, "--text-column"),
        ("predict posts.csv --text-column x", 2, "id, text, target, label"),
        ("predict numbers.csv", 2, '-t "nuclear power"'),
        ("predict posts.csv --targte a", 2, "--target"),
        ("predict posts.csv --method magic", 2, "nli"),
        ("predict posts.csv --set colour=red", 2, "backbone, adapter"),
        ("predict posts.csv --device tpu", 2, "cpu"),
        ("predict posts.csv --model .", 2, "stancekit.json"),
        ("predict posts.csv --backbone nobody/nothing", 1, "--backbone"),
        ("inspect numbers.csv", 2, "--label-map"),
        ("inspect posts.csv --encoding klingon", 2, "utf-8"),
        ("evaluate numbers.csv --label-map 0", 2, "KEY=VALUE"),
    ],
)
def test_a_mistake_gets_one_short_message(command, arguments, status, advice):
    done = command(*arguments.split(), env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert done.returncode == status
    assert advice in done.stderr and len(done.stderr.splitlines()) <= 4


def test_help_and_import_load_nothing_heavy():
    code = "import sys, stancekit.cli.main; print({'torch', 'pyarrow', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_reading_loads_no_torch():
    code = "import sys, stancekit; stancekit.inspect(['a']); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_importing_the_library_changes_no_global_state():
    code = """
import csv, logging, os, warnings, torch, pyarrow, huggingface_hub.file_download
def state():
    return (dict(os.environ), torch.get_num_threads(), torch.is_grad_enabled(),
            csv.field_size_limit(), list(warnings.filters), list(logging.root.handlers))
before = state()
import stancekit.api.models, stancekit.api.findings, stancekit.api.learning, stancekit.methods.nli
assert state() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_progress_tells_the_time_left(capsys, monkeypatch):
    clock = iter([0, 0, 20])
    monkeypatch.setattr(display.time, "monotonic", lambda: next(clock))
    with display.showing_progress() as progress:
        progress("Predicting", 0, 400)
        progress("Predicting", 100, 400)
    assert capsys.readouterr().err == "Predicting: 100 of 400 (25%), 0:01:00 left\n"


@pytest.mark.real_weights
def test_the_main_job(command, tmp_path):
    sample = Path(__file__).parents[2] / "examples" / "posts.csv"
    assert command("predict", sample, "-t", "nuclear power", "-o", "out.csv").returncode == 0
    assert [row["predicted_stance"] for row in read_csv(tmp_path / "out.csv")[:3]] == [
        "favor",
        "against",
        "neutral",
    ]


def test_a_file_on_standard_input_is_never_replaced(command, tmp_path):
    with (tmp_path / "posts.csv").open() as file:
        assert "replace an input" in command("predict", "-", "-o", "posts.csv", stdin=file).stderr
