import json
import signal
import subprocess
import sys

import pytest
from support import labelled_rows, write_csv

import stancekit
from stancekit import InputError
from stancekit.core.progress import silent
from stancekit.core.runtime import Runtime
from stancekit.jobs.surroundings import Needs
from stancekit.study.labelled import read_labelled
from stancekit.study.rows import Rows
from stancekit.study.training import Trainer

ROWS = labelled_rows(90)
KILLED_RUN = """
import os, signal, sys
import stancekit
from stancekit.nn import loop

loop.CHECKPOINT_SECONDS = loop._WORK_PER_CHECKPOINT = 0

def progress(stage, done, total):
    if (stage, done) == ("Training", 7):
        os.kill(os.getpid(), signal.SIGKILL)

stancekit.train("in.csv", output="model", backbone=sys.argv[1], zero_shot=False, progress=progress)
"""


def train(rows, **settings):
    return stancekit.train(rows, **{"method": "tfidf", "zero_shot": False} | settings)


def divided(rows, by=None):
    return Trainer(Runtime(), silent, by).divided(
        Rows.of(read_labelled(stancekit.read(rows), (), Needs(), silent)), None, 0
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:5], "at least 12"),
        (ROWS[::3], "Every row"),
        ([*ROWS, ROWS[0] | {"label": "favr"}], '"favr"'),
        ([row | {"label": ""} for row in ROWS], "has a label"),
        ([{"text": row["text"]} for row in ROWS], "--label-column"),
        ([*ROWS, ROWS[0] | {"target": ""}], "no target"),
        ([*ROWS[::3], *ROWS[1::3], ROWS[2]], "fewer than 3"),
    ],
)
def test_bad_input_is_refused_before_training(rows, message):
    with pytest.raises(InputError, match=message):
        stancekit.train(rows, backbone="would/fail-to-load")


def test_the_report_tells_what_was_left_out_and_when_there_is_no_gain():
    rows = [*ROWS, ROWS[0] | {"label": ""}, ROWS[0] | {"text": ""}]
    report = str(train(rows))
    assert "1 row with no label" in report and "1 row with no text" in report
    assert "majority" in report and "no better" not in report
    by_target = [
        row | {"label": "favor" if row["target"] == "trams" else "against"} for row in ROWS
    ]
    assert "no better than majority" in str(train(by_target))


@pytest.mark.parametrize("by", [None, "author", "document", "time", "target", "thread"])
def test_no_content_or_group_lands_on_both_sides(by):
    copies = [
        row | {"id": f"c{n}", "text": f"RT @ann: {row['text'].upper()}"}
        for n, row in enumerate(ROWS[:45])
    ]
    rows = [
        row
        | {
            "author": f"a{n % 11}",
            "document_id": n // 5,
            "date": f"2024-01-{n % 28 + 1:02}",
            "parent_id": ROWS[n - 1]["id"] if 50 < n < 90 and n % 4 else "",
        }
        for n, row in enumerate([*ROWS, *copies])
    ]
    rest, dev = divided(rows, by)
    assert len(dev) and not set(rest.contents) & set(dev.contents)
    if by == "time":
        assert rest.values(by).max() < dev.values(by).min()
    elif by:
        assert not set(rest.values(by)) & set(dev.values(by))


def test_one_reply_under_two_parents_is_two_contents():
    rows = [
        ROWS[0],
        ROWS[1],
        *(
            {"text": "Exactly", "target": "t", "label": "favor", "parent_id": r["id"]}
            for r in ROWS[:2]
        ),
    ]
    assert len(set(Rows.of(read_labelled(stancekit.read(rows), (), Needs(), silent)).contents)) == 4


def test_evaluate_tells_of_rows_that_the_model_learned_from(tmp_path):
    model, gold = train(ROWS), [*ROWS[:10], *labelled_rows(10, seed=5)]
    assert "10 of these 20" in str(stancekit.evaluate(gold, model=model))
    stancekit.predict_to(tmp_path / "out.csv", gold, model=model)
    assert stancekit.evaluate(gold[5:], tmp_path / "out.csv").seen_in_training == 5


def test_a_folder_with_other_files_is_never_replaced(tmp_path):
    train(ROWS, output=tmp_path / "model")
    train(ROWS, output=tmp_path / "model")
    (tmp_path / "model" / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="thesis.txt"):
        train(ROWS, output=tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_newer_format_is_refused(tmp_path):
    train(ROWS, output=tmp_path / "model")
    (tmp_path / "model" / "stancekit.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        stancekit.load(tmp_path / "model")


def test_a_killed_training_resumes_to_the_same_model(tmp_path, tiny_deberta):
    source, steps = write_csv(tmp_path / "in.csv", ROWS), []
    killed = subprocess.run([sys.executable, "-c", KILLED_RUN, tiny_deberta], cwd=tmp_path)
    assert killed.returncode == -signal.SIGKILL and not (tmp_path / "model").exists()
    settings = {"method": "finetune", "backbone": tiny_deberta}
    resumed = train(
        source, output=tmp_path / "model", progress=lambda *a: steps.append(a[:2]), **settings
    )
    assert min(done for stage, done in steps if stage == "Training") == 7
    assert resumed.contents == train(source, **settings).contents


def test_a_model_remembers_its_only_target(tmp_path):
    rows = [{"text": row["text"], "label": row["label"]} for row in labelled_rows(60)]
    target = stancekit.Target("trams", "A new line.", ("light rail",))
    settings = {"method": "tfidf", "zero_shot": False}
    trained = stancekit.train(rows, target=target, output=tmp_path / "m", **settings)
    assert stancekit.load(tmp_path / "m").only_target == trained.only_target == target
    assert stancekit.predict(["a post"], model=tmp_path / "m")["target"].to_pylist() == ["trams"]
    assert stancekit.evaluate(rows, model=trained).macro_f1 > 0.9
    unseen = [row | {"text": f"so {row['text']} too"} for row in rows]
    assert not stancekit.compare(unseen, models=[tmp_path / "m"]).failed
    own = stancekit.predict([{"text": "a post", "target": "buses"}], model=trained)
    assert own["target"].to_pylist() == ["buses"]
    with pytest.raises(InputError, match="answer alike"):
        stancekit.predict(["a post"], ["trams", "buses"], model=stancekit.train(rows, **settings))


def test_a_typing_slip_is_not_mapped_to_another_label():
    rows = labelled_rows(60)
    rows[0]["label"] = "agianst"
    with pytest.raises(InputError, match="agianst=against"):
        stancekit.train(rows, method="tfidf")
