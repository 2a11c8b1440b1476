import numpy as np
import pytest
from safetensors.torch import load
from support import examples_from, labelled_rows

import stancekit
from stancekit import InputError
from stancekit.methods.base import WEIGHTS
from stancekit.nn.frozen import FrozenLayers

TRAIN, TEST = labelled_rows(240), labelled_rows(60, seed=1)
SIDES = {"left": "love", "right": "hate"}


def train(rows=TRAIN, **settings):
    return stancekit.train(rows, zero_shot=False, **{"precision": "fp32"} | settings)


def without_targets(rows):
    return [row | {"target": None} for row in rows]


@pytest.mark.parametrize(
    ("folder", "options"),
    [
        ("tiny_deberta", {"rate": 1e-2}),
        ("tiny_bert", {"rate": 5e-3}),
        ("tiny_bert", {"rate": 1e-2, "layers": 2}),
    ],
)
def test_finetune_learns_on_any_encoder(request, folder, options):
    model = train(backbone=request.getfixturevalue(folder), options=options | {"epochs": 12})
    assert stancekit.evaluate(TEST, model=model).accuracy > 0.9


@pytest.mark.parametrize("rank", [0, 4])
@pytest.mark.parametrize("folder", ["tiny_deberta", "tiny_bert"])
def test_training_in_bf16_changes_the_top_layer_alone(request, folder, rank):
    options = {"rank": rank, "epochs": 1, "layers": 1}
    model = train(
        TRAIN[:30], backbone=request.getfixturevalue(folder), options=options, precision="bf16"
    )
    changed = set(load(model.contents.files[WEIGHTS])) - {"head.weight", "head.bias"}
    assert changed and all(".2." in name for name in changed)
    assert set(model.predict(examples_from(TEST)).status) == {"ok"}


@pytest.mark.parametrize("method", ["finetune:rate=1e-2,epochs=8", "tfidf"])
def test_any_labels_with_no_target(method, tiny_deberta):
    backbone = tiny_deberta if method != "tfidf" else None
    model = train(without_targets(labelled_rows(200, cues=SIDES)), method=method, backbone=backbone)
    assert (
        stancekit.evaluate(without_targets(labelled_rows(40, 1, SIDES)), model=model).accuracy > 0.9
    )
    assert stancekit.predict(["we love it today"], model=model)["predicted_stance"].to_pylist() == [
        "left"
    ]


def test_frozen_layers_run_once_and_their_cache_changes_nothing(tiny_deberta, monkeypatch):
    kept = []
    fill = FrozenLayers.fill
    monkeypatch.setattr(
        FrozenLayers, "fill", lambda self, *a: (fill(self, *a), kept.append(len(self._kept)))
    )
    shares = [
        train(backbone=tiny_deberta, options={"layers": 1, "epochs": 1, "cache_mb": size})
        .predict(examples_from(TEST))
        .probabilities
        for size in (0, 10)
    ]
    assert kept == [0, len(TRAIN)]
    np.testing.assert_allclose(*shares, atol=1e-3)


def test_a_seed_fixes_the_weights(tiny_deberta):
    weights = [
        train(backbone=tiny_deberta, options={"epochs": 1}, seed=s).contents.files[WEIGHTS]
        for s in (1, 1, 2)
    ]
    assert weights[0] == weights[1] != weights[2]


def test_training_goes_on_from_a_saved_model(tiny_deberta, tmp_path):
    train(backbone=tiny_deberta, options={"rate": 1e-2, "epochs": 12}, output=tmp_path / "first")
    second = train(labelled_rows(15, seed=2), model=tmp_path / "first", options={"epochs": 1})
    assert stancekit.evaluate(TEST, model=second).accuracy > 0.9
    assert stancekit.evaluate(TRAIN, model=second).seen_in_training == len(TRAIN)
    with pytest.raises(InputError, match="cannot go on"):
        train(model=tmp_path / "first", method="tfidf")


def test_tfidf_reads_one_post_differently_for_each_target():
    flipped = {"favor": "against", "against": "favor", "neutral": "neutral"}

    def opposed(rows):
        return [r | {"label": flipped[r["label"]]} if r["target"] == "parks" else r for r in rows]

    assert (
        stancekit.evaluate(opposed(TEST), model=train(opposed(TRAIN), method="tfidf")).accuracy
        > 0.9
    )


def test_majority_goes_by_target():
    rows = [row | {"label": "favor" if row["target"] == "trams" else "against"} for row in TRAIN]
    table = stancekit.predict(["a"], ["Trams", "parks"], model=train(rows, method="majority"))
    assert table["predicted_stance"].to_pylist() == ["favor", "against"]


def test_an_ensemble_is_the_mean_of_its_members():
    model, examples = train(method="ensemble:members=tfidf+majority,folds=3"), examples_from(TEST)
    model.amended(temperature=1.0)
    each = [member.predict(examples).probabilities for member in model.members]
    assert len(each) == 6 and not np.allclose(each[0], each[1])
    np.testing.assert_allclose(model.predict(examples).probabilities, np.mean(each, 0), atol=1e-6)


@pytest.mark.real_weights
def test_finetune_starts_from_the_default_and_keeps_it_in_its_folder(tmp_path):
    stancekit.train(
        labelled_rows(18), options={"epochs": 1, "layers": 1}, output=tmp_path / "model"
    )
    posts = [
        "Reactors are the best thing we ever built.",
        "Shut every reactor now.",
        "I baked bread.",
    ]
    table = stancekit.predict(posts, "nuclear power", model=tmp_path / "model")
    assert table["predicted_stance"].to_pylist() == ["favor", "against", "neutral"]
    assert "zero-shot" in str(stancekit.load(tmp_path / "model"))
