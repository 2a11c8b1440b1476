import csv
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from support import labelled_rows
from transformers import pipeline

import stancekit
from stancekit import InputError, Target
from stancekit.methods.nli import ADAPTERS

EXAMPLES = Path(__file__).parents[2] / "examples" / "posts.csv"
SHARES = ["p_favor", "p_against", "p_neutral"]


def shares(table):
    return np.array([table[name].to_pylist() for name in SHARES if name in table.column_names]).T


@pytest.mark.parametrize("folder", ["tiny_deberta", "tiny_bert_nli"])
@pytest.mark.parametrize("labels", [2, 3])
def test_any_nli_backbone_agrees_with_the_pipeline(request, folder, labels):
    backbone, texts = (
        str(request.getfixturevalue(folder)),
        [row["text"] for row in labelled_rows(4)],
    )
    names = ["favor", "against", "neutral"][:labels]
    ours = stancekit.predict(texts, "trams", backbone=backbone, precision="fp32", labels=names)
    candidates = ["supports trams", "opposes trams", "is neutral about trams"][:labels]
    peer = pipeline("zero-shot-classification", backbone, device="cpu")
    peer.tokenizer.model_input_names = ["input_ids", "token_type_ids", "attention_mask"]
    results = peer(texts, candidates, hypothesis_template="The author of this text {}.")
    expected = [[r["scores"][r["labels"].index(c)] for c in candidates] for r in results]
    np.testing.assert_allclose(shares(ours), expected, atol=1e-4)


def test_a_backbone_with_no_entailment_class_is_refused(tiny_bert):
    with pytest.raises(InputError, match="no NLI model"):
        stancekit.predict(["a"], "b", backbone=tiny_bert)


def test_long_posts_are_counted_and_an_endless_target_fails(tiny_deberta, tmp_path):
    summary = stancekit.predict_to(
        tmp_path / "out.csv",
        ["so " * 200, "so"],
        ["trams", "parks", "new " * 200],
        backbone=tiny_deberta,
    )
    assert (summary.cut_posts, summary.failed) == (1, 2)


@pytest.mark.parametrize("name", ["english", "multilingual"])
def test_a_shipped_adapter_is_small_and_credits_its_data(name):
    assert sum(path.stat().st_size for path in (ADAPTERS / name).iterdir()) < 5_000_000
    assert "CC BY-SA 4.0" in (ADAPTERS / name / "README.md").read_text()


def test_the_adapter_never_trains_on_a_held_out_target(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES.parents[1] / "scripts")
    import adapter_data

    for source in adapter_data.ROWS:
        (tmp_path / source).mkdir()
        with (tmp_path / source / "train.csv").open("w", newline="") as file:
            rows = [[f"on {t}", t, "favor"] for t in ("Joe Biden", "Climate action", "Tesla")]
            csv.writer(file).writerows([["text", "target", "label"], *rows])
    assert {row.text for row in adapter_data.english_rows(tmp_path, 0)} == {"on Tesla"}
    related = [
        name
        for sides in (adapter_data.RELATED | adapter_data.ARABIC).values()
        for names in sides.values()
        for name in names
    ]
    assert not list(filter(adapter_data.HELD_OUT.search, related))
    assert not re.search("vaccin|women|digital|لقاح|المرأة", str(adapter_data.ARABIC), re.I)
    del sys.modules["adapter_data"]


@pytest.mark.real_weights
def test_the_default_reads_phrases_claims_and_questions():
    posts = [
        "Trams are wonderful, build more!",
        "Trams are a noisy waste of money.",
        "I baked bread.",
    ]
    targets = [
        "trams",
        "The city should build trams",
        "Should we ban trams?",
        Target("the plan", "building new tram lines"),
    ]
    stances = stancekit.predict(posts, targets)["predicted_stance"].to_pylist()
    assert stances == [
        *("favor", "favor", "against", "favor"),
        *("against", "against", "favor", "against"),
        *["neutral"] * 4,
    ]


@pytest.mark.real_weights
def test_the_fast_path_agrees_with_fp32():
    fast, plain = (
        stancekit.predict(EXAMPLES, "nuclear power", precision=p) for p in ("auto", "fp32")
    )
    np.testing.assert_allclose(shares(fast), shares(plain), atol=0.06)
