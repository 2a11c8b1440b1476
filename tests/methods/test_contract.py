"""What every method in the table must do."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support import CUES, examples_from, labelled_rows

import stancekit
from stancekit import InputError
from stancekit.core.labels import STANCES
from stancekit.core.progress import silent
from stancekit.methods import METHODS, method_named

FOR_PEOPLE = ("README.md", "glossary.csv")
OPINIONS = {"objective": "saw", "subjective": "love"}
TAGS = ["#BigTown", "@big_town", "#bigtown"]
ROWS = [row | {"text": f"{row['text']} {TAGS[n % 3]}"} for n, row in enumerate(labelled_rows(9, 1))]
EXAMPLES = examples_from(ROWS)


def runtime_of(model):
    return {"precision": "fp32", "llm": model.runtime.llm}


@pytest.fixture(params=METHODS)
def model(request, tiny_deberta, tiny_bert, tiny_tagger, tiny_causal, tiny_vision):
    method = method_named(request.param)
    wanted = {"backbone": tiny_deberta, "edge_backbone": tiny_deberta, "node_backbone": tiny_bert}
    wanted |= {"tagger": tiny_tagger, "edges": "model", "epochs": 1, "graph_epochs": 2}
    wanted |= {"backbone": tiny_vision} if "images" in method.uses else {}
    options = {key: str(value) for key, value in wanted.items() if method.options_type.takes(key)}
    llm = tiny_causal if method.needs_llm else None
    settings = {"method": method.name, "options": options, "precision": "fp32", "llm": llm}
    if method.needs_labels:
        rows = labelled_rows(45, cues=OPINIONS if method.name == "subjectivity" else CUES)
        return stancekit.train(rows, zero_shot=False, **settings)
    return stancekit.load(**settings)


def predict(model, examples):
    return model.predict(examples, model.prepare(examples, silent))


def test_answers_are_well_formed(model):
    answers = predict(model, EXAMPLES)
    assert model.labels in (STANCES, tuple(OPINIONS))
    assert set(answers.status) == {"ok"} and all(answers.decided_by)
    assert answers.probabilities.sum(1) == pytest.approx(1)
    assert answers.chosen.tolist() == answers.probabilities.argmax(1).tolist()
    assert json.loads(json.dumps(model.describe()))["method"] == model.name


def test_an_answer_is_the_same_alone_and_in_a_batch(model):
    context = model.prepare(EXAMPLES, silent)
    alone = [model.predict([example], context).probabilities[0] for example in EXAMPLES]
    np.testing.assert_allclose(
        model.predict(EXAMPLES[::-1], context).probabilities[::-1], alone, atol=1e-4
    )


def test_gold_labels_change_no_answer(model):
    unlabelled = examples_from([row | {"label": None} for row in ROWS])
    np.testing.assert_array_equal(
        predict(model, unlabelled).probabilities, predict(model, EXAMPLES).probabilities
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_odd_posts_and_unseen_targets_get_answers(model):
    posts, target = ["🚋", "", "قطار " * 300, "https://example.org"], "never seen"
    if model.known_targets:
        with pytest.raises(InputError, match="was taught"):
            stancekit.predict(posts, target, model=model)
        target = model.known_targets[0]
    table = stancekit.predict(posts, target, model=model, labels=model.labels[1::-1])
    assert table["status"].to_pylist() == ["ok", "empty", "ok", "ok"]
    assert set(table["predicted_stance"].drop_null().to_pylist()) <= set(model.labels[:2])


def test_every_model_explains_itself_in_the_users_own_words(model):
    posts = [
        "  We LOVE the #BigTown   plan &amp; trams https://example.org/a",
        "",
        "🚋",
        "so " * 700,
    ]
    found = stancekit.explain(posts, "trams", model=model, check=True)
    predicted = stancekit.predict(posts[:1], "trams", model=model)["predicted_stance"].to_pylist()
    assert [row.status for row in found.rows] == ["ok", "empty", "ok", "ok"]
    assert [found[0].predicted_stance] == predicted and found[0].weighed_by
    assert [word.text for word in found[0].words[:4]] == ["We", "LOVE", "the", "#BigTown"]
    assert all(r.text[w.start : w.end] == w.text for r in found.rows for w in r.words)
    if found[0].weighed_by != "quote":
        assert any(word.weight for word in found[0].words) == (model.name != "majority")
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["check"]


def test_a_saved_model_answers_the_same_in_a_new_process(model, tmp_path):
    model.save(tmp_path / "model")
    code = (
        "import json, sys, stancekit; rows, runtime = json.load(sys.stdin); "
        "table = stancekit.predict(rows, model=sys.argv[1], **runtime); "
        f"print(table['p_{model.labels[0]}'].to_pylist())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "model"],
        input=json.dumps([ROWS, runtime_of(model)]),
        text=True,
    )
    here = stancekit.predict(ROWS, model=model)
    assert json.loads(printed) == here[f"p_{model.labels[0]}"].to_pylist()


def test_a_missing_or_damaged_piece_is_an_error(model, tmp_path):
    model.save(folder := tmp_path / "model")
    label = model.labels[0].encode()
    for path in (p for p in folder.rglob("*") if p.is_file() and p.name not in FOR_PEOPLE):
        whole = path.read_bytes()
        for damaged in (
            whole[: len(whole) // 2],
            whole.replace(label, label[::-1]) + b" " * (label not in whole),
            None,
        ):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            with pytest.raises(InputError):
                stancekit.load(folder, **runtime_of(model))
        path.write_bytes(whole)
    assert stancekit.load(folder, **runtime_of(model)).describe() == model.describe()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_command_takes_the_method_or_says_at_once_why_not(model, tmp_path):
    """The fixture has run train, or load. Predict and explain have their own tests."""
    from fastapi.testclient import TestClient

    from stancekit.server.stance import app_for

    gold = labelled_rows(12, 2, OPINIONS if model.name == "subjectivity" else CUES)
    model.save(folder := tmp_path / "model")
    assert stancekit.evaluate(gold, model=model).unanswered == 0
    assert not stancekit.compare(
        labelled_rows(30, 3, OPINIONS if model.name == "subjectivity" else CUES),
        models=[folder],
        test=gold,
        **runtime_of(model),
    ).failed
    with TestClient(app_for(model, None), "http://localhost") as client:
        for route in ("/predict", "/explain"):
            assert client.post(route, json={"posts": ["I love it"], "target": "trams"}).is_success
    stancekit.predict_to(output := tmp_path / "out.csv", gold, model=model, fast=True)
    assert model.name in stancekit.report(output, output, assume_random=True).methods
    if model.needs_labels and not model.works_untrained:
        for command in (stancekit.predict, stancekit.evaluate, stancekit.explain):
            with pytest.raises(InputError, match="Run stancekit train"):
                command(gold, method=model.name)
