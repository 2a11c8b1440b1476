"""What a release stored must open in every later one. Never rewrite the files in stored/."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import stancekit
from stancekit import InputError
from stancekit.io import label_sheet, sidecar
from stancekit.io.store import Shelf
from stancekit.jobs.answering import from_bytes
from stancekit.llm.client import CACHE

# A dry run asks nothing of this address. Its digest is part of the cache's keys.
LLM = {"llm": "mock", "llm_url": "http://127.0.0.1:18765/v1", "dry_run": True}


@pytest.fixture(autouse=True)
def first_release(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("stored") / "1", tmp_path / "1"))


@pytest.mark.parametrize(
    ("folder", "shares"),
    [
        ("tfidf", [0.457, 0.017, 0.042]),
        pytest.param("finetune", [0.994, 0.002, 0], marks=pytest.mark.real_weights),
    ],
)
def test_a_model_answers_as_it_did(folder, shares):
    table = stancekit.predict("posts.csv", model=folder, precision="fp32")
    assert table["p_favor"].to_pylist()[:3] == pytest.approx(shares, abs=0.002)


def test_a_network_still_gives_its_paths(mock_llm):
    settings = {"method": "mvsd-llm", "network": "network", **mock_llm.settings}
    table = stancekit.predict(["I hate trams #NoTrams"], "trams", **settings)
    assert "NoTrams" in table["paths"][0].as_py().replace(" ", "")


def test_a_cache_still_answers(own_folders):
    shutil.copy(CACHE, own_folders)
    stancekit.predict_to("new.csv", "posts.csv", usage=(usage := stancekit.Usage()), **LLM)
    assert (usage.cached, usage.calls) == (12, 0)


def test_a_checkpoint_still_holds_its_answers():
    with closing(Shelf(Path("checkpoint.sqlite"))) as shelf:
        assert from_bytes(shelf.get("0+4")).chosen.tolist() == [0, -1, 2, 0]


def test_a_sheet_still_corrects_its_predictions():
    assert [c.gold for c in stancekit.estimate("out.csv", "sheet.xlsx")] == [6] * 3 + [2] * 3
    assert len(sidecar.training_rows([Path("out.csv")])) == 45


def test_a_newer_format_is_refused(monkeypatch, mock_llm):
    for name in ("tfidf/stancekit.json", "network/network.json", "out.csv.stancekit.json"):
        Path(name).write_text(json.dumps(json.loads(Path(name).read_bytes()) | {"format": 99}))
    with closing(sqlite3.connect(CACHE)) as database:
        database.execute("PRAGMA user_version = 99")
    with monkeypatch.context() as patch:
        patch.setattr(label_sheet, "FORMAT", 99)
        label_sheet.read("sheet.xlsx").write(Path("sheet.xlsx"))
    for opening in (
        lambda: stancekit.load("tfidf"),
        lambda: stancekit.predict(
            ["a"], "b", method="mvsd-llm", network="network", **mock_llm.settings
        ),
        lambda: stancekit.estimate("out.csv"),
        lambda: Shelf(Path(CACHE)),
        lambda: label_sheet.read("sheet.xlsx"),
    ):
        with pytest.raises(InputError, match="Upgrade"):
            opening()
