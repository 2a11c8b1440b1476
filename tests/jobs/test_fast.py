import json
from collections import Counter
from dataclasses import replace

import pytest
import torch
from support import KeywordModel, labelled_rows, read_csv, write_csv

import stancekit
from stancekit import InputError
from stancekit.core.answers import Answers
from stancekit.jobs.teaching import Plan


class Capricious(KeywordModel):
    """Its answers on parks follow no rule that a student could learn."""

    def predict(self, batch, context=None):
        answers = super().predict(batch)
        for row, example in enumerate(batch):
            if example.target_name == "parks":
                shares = answers.probabilities[[row]] * 0
                shares[0, example.post.row * 2654435761 // 1024 % 3] = 1
                answers.put([row], Answers.from_probabilities(shares, "keyword"))
        return answers


@pytest.fixture
def plan(tiny_bert):
    options = {"backbone": str(tiny_bert), "epochs": 1, "linear": 0.9}
    return Plan(lesson=200, check=120, survey=200, options=options)


@pytest.fixture
def source(tmp_path):
    return write_csv(tmp_path / "in.csv", labelled_rows(3_000))


def run(source, plan, model=None, name="out.csv", **more):
    output = source.with_name(name)
    summary = stancekit.predict_to(output, source, model=model or KeywordModel(), fast=plan, **more)
    return summary, read_csv(output)


def test_a_student_decides_most_rows_and_its_agreement_is_kept(source, plan, tmp_path):
    summary, rows = run(source, plan, teacher := KeywordModel(), save_student=tmp_path / "student")
    assert [row["id"] for row in rows] == [row["id"] for row in read_csv(source)]
    assert sum(row["predicted_stance"] == row["label"] for row in rows) > 2_850
    deciders = Counter(row["decided_by"] for row in rows)
    assert deciders["student"] > 2_200 and deciders["keyword"] == len(teacher.asked)
    kept = json.loads((tmp_path / "out.csv.stancekit.json").read_text())["fast"]["targets"]
    assert [own["target"] for own in kept] == ["parks", "trams"]
    assert all(set(own["by_label"]) == set(teacher.labels) for own in kept)
    assert "agreement with the teacher" in str(summary)

    saved = tmp_path / "student"
    found = stancekit.predict(["we love the new trams"], "Trams", model=saved)
    assert found["predicted_stance"].to_pylist() == ["favor"]
    with pytest.raises(InputError, match="not ferries"):
        stancekit.predict(["we love it"], "ferries", model=saved)


def test_a_student_that_disagrees_is_taught_more_and_then_gives_way(source, plan):
    summary, rows = run(source, plan, Capricious())
    assert summary.fast.taught > plan.lesson * 2**0.5 + 1
    assert {row["decided_by"] for row in rows if row["target"] == "parks"} == {"keyword"}
    assert "student" in {row["decided_by"] for row in rows if row["target"] == "trams"}
    assert "The teacher took parks" in str(summary)


def test_a_poor_shortcut_is_given_up_before_the_teacher_takes_over(source, plan, monkeypatch):
    from stancekit.methods import student

    monkeypatch.setattr(
        student._Network, "linear_logits", lambda self, batch: batch.ids[:, :1] * torch.zeros(6)
    )
    options = plan.options | {"epochs": 12, "rate": 0.003, "linear": 0, "shortcut": 1}
    monkeypatch.setattr(student._Linear, "lead_of", lambda *_: 0.0)
    summary, rows = run(source, replace(plan, options=options))
    assert summary.fast.student.contents.manifest["careful"] == ["parks", "trams"]
    assert Counter(row["decided_by"] for row in rows)["student"] > 2_200


def test_a_small_corpus_goes_straight_to_the_teacher(tmp_path, plan):
    source = write_csv(tmp_path / "in.csv", labelled_rows(200) * 20)
    summary, _ = run(source, plan, save_student=tmp_path / "student")
    assert set(summary.decided_by) == {"keyword"} and "Nothing was written" in str(summary)
    assert not (tmp_path / "student").exists()


@pytest.mark.parametrize("stage", ["Teaching", "Predicting"])
def test_a_stopped_run_resumes_to_the_same_rows_and_asks_nothing_twice(source, plan, stage):
    def stop(now, done, total):
        if now == stage and done > 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(source, plan, first := KeywordModel(), progress=stop)
    _, resumed = run(source, plan, second := KeywordModel())
    assert first.asked and not set(first.asked) & set(second.asked)
    assert resumed == run(source, plan, name="unbroken.csv")[1]


@pytest.mark.parametrize(
    "given", [{"save_student": "s"}, {"fast": True, "min_agreement": 85}, {"workers": 2}]
)
def test_options_that_would_do_nothing_are_refused(given):
    with pytest.raises(InputError):
        stancekit.predict(["we love it"], "trams", model=KeywordModel(), **given)
