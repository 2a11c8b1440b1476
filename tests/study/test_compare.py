import json
from pathlib import Path

import pytest
from support import labelled_rows, read_csv, write_csv

import stancekit
from stancekit import InputError
from stancekit.methods.tfidf import Tfidf

ROWS = labelled_rows(150)
METHODS = ["majority", "tfidf:c=10"]


def test_a_better_method_is_found_better():
    result = stancekit.compare(ROWS, METHODS, seeds=2)
    baseline, better = result.results
    assert result.splits["test"]["test"] == 30
    assert better.difference == pytest.approx(better.mean["macro_f1"] - baseline.mean["macro_f1"])
    assert (
        better.difference > 0.4 and better.p_value < 0.01 and better.spread["macro_f1"] is not None
    )
    assert "| tfidf:c=10 |" in result.to_markdown()


@pytest.mark.parametrize(
    ("protocol", "names", "tested"),
    [
        ({"folds": 3}, ["fold 1", "fold 2", "fold 3"], 150),
        ({"hold_out_by": "target"}, ["parks", "trams"], 150),
        ({"pairs": ["Trams:parks"]}, ["Trams to parks"], sum(r["target"] == "parks" for r in ROWS)),
        ({"test": ROWS[:12]}, ["test"], 12),
    ],
)
def test_protocols_keep_test_rows_out_of_training(protocol, names, tested):
    splits = stancekit.compare(ROWS, ["tfidf"], **protocol).splits
    assert sorted(splits) == names
    assert sum(sizes["test"] for sizes in splits.values()) == tested
    assert {sum(sizes.values()) for sizes in splits.values()} == {150}


def test_labels_can_be_limited_for_each_target():
    sizes = stancekit.compare(ROWS, ["tfidf"], per_target=16).splits["test"]
    assert sizes["train"] + sizes["dev"] == 32


def test_an_interrupted_comparison_repeats_no_finished_run(monkeypatch, own_folders):
    fit, fits = Tfidf.fit, []

    def counted_fit(*given):
        fits.append(1)
        if len(fits) == 3:
            raise KeyboardInterrupt
        return fit(*given)

    monkeypatch.setattr(Tfidf, "fit", counted_fit)
    with pytest.raises(KeyboardInterrupt):
        stancekit.compare(ROWS, ["tfidf"], folds=3)
    stancekit.compare(ROWS, ["tfidf"], folds=3)
    assert len(fits) == 4 and not list(own_folders.iterdir())


@pytest.mark.parametrize(
    "wrong",
    [
        {"folds": 1},
        {"folds": 3, "hold_out_by": "target"},
        {"pairs": ["trams:buses"]},
        {"metric": "luck"},
        {"options": {"rank": 2}},
        {"hold_out_by": "city"},
    ],
)
def test_bad_options_are_refused(wrong):
    with pytest.raises(InputError):
        stancekit.compare(ROWS, METHODS, **wrong)


def test_train_and_compare_as_commands(command, tmp_path):
    write_csv(tmp_path / "train.csv", ROWS)
    write_csv(tmp_path / "test.csv", labelled_rows(30, seed=1))
    trained = command(
        "train", "train.csv", "-o", "model", "--method", "tfidf", "--set", "c=5", "--no-zero-shot"
    )
    assert trained.returncode == 0 and "majority" in trained.stderr
    assert (
        json.loads(command("evaluate", "test.csv", "--model", "model", "--json").stdout)["accuracy"]
        > 0.9
    )
    both = ["compare", "train.csv", "--method", "majority", "--model", "model"]
    assert "cannot be compared fairly" in command(*both).stderr
    assert command(*both, "--test", "test.csv", "-o", "table.json").returncode == 0
    assert [r["method"] for r in json.loads((tmp_path / "table.json").read_text())["results"]] == [
        "majority",
        "model",
    ]


@pytest.mark.parametrize("change", [{"text": ""}, {"label": "maybe"}, {"target": None}])
@pytest.mark.parametrize("role", ["test", "dev"])
def test_a_second_file_must_pose_the_same_task(change, role):
    with pytest.raises(InputError):
        stancekit.compare(ROWS, METHODS, **{role: [row | change for row in labelled_rows(9, 1)]})


def test_a_backbone_of_the_wrong_kind_is_refused_before_any_training(tiny_bert):
    stages = []
    with pytest.raises(InputError, match="prism:backbone=ID"):
        stancekit.compare(
            labelled_rows(60),
            ["finetune", "prism"],
            backbone=tiny_bert,
            progress=lambda stage, *_: stages.append(stage),
        )
    assert not any(stage.startswith("finetune") for stage in stages)


def test_with_nothing_to_train_every_row_is_a_test_row(tmp_path, tiny_deberta):
    rows, output = labelled_rows(30), tmp_path / "table.csv"
    found = stancekit.compare(rows, ["nli"], backbone=tiny_deberta, output=output)
    assert found.splits == {"test": {"train": 0, "dev": 0, "test": 30}}
    assert f"backbone={Path(tiny_deberta).name}." in str(found)
    assert float(read_csv(output)[0]["macro_f1"]) == found.results[0].mean["macro_f1"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"method": "tfidf"}, "methods="), ({"options": {"k": 1}}, "None of these.*Theirs are: c")],
)
def test_a_setting_that_would_do_nothing_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        stancekit.compare(labelled_rows(60), ["majority", "tfidf"], **settings)
