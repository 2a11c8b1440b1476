import numpy as np
import pytest
import torch
from support import examples_from, labelled_rows

import stancekit
from stancekit import InputError
from stancekit.methods.dual_encoder import fitting
from stancekit.nn import losses
from stancekit.nn.batching import shuffled

QUICK = {"zero_shot": False, "precision": "fp32"}


def bilingual(count, seed=0):
    rows = labelled_rows(count, seed)
    return [
        r | {"text": r["text"] + " لا نريد هذا المشروع في المدينة" * (n % 4 == 0)}
        for n, r in enumerate(rows)
    ]


def train(rows, backbone, options=""):
    return stancekit.train(
        rows, method=f"dual-encoder:epochs=1{options}", backbone=backbone, **QUICK
    )


def test_it_learns_a_label_that_depends_on_the_target(tiny_bert):
    def rows(count, seed):
        """A post about another target is neutral."""
        own = labelled_rows(count, seed, {"favor": "love", "against": "hate"})
        other = {"trams": "parks", "parks": "trams"}
        return own + [r | {"target": other[r["target"]], "label": "neutral"} for r in own[::2]]

    model = train(rows(160, 0), tiny_bert, ",epochs=12,rate=0.01,shared_layers=1")
    assert stancekit.evaluate(rows(60, 1), model=model).accuracy > 0.9


@pytest.mark.parametrize("backbone", ["tiny_deberta", "tiny_bert"])
def test_lower_layers_are_shared_and_each_text_is_encoded_once(request, backbone):
    model = train(bilingual(45), request.getfixturevalue(backbone), ",shared_layers=2")
    posts, targets = model.network.encoder, model.network.target_encoder
    assert posts.layers[1] is targets.layers[1] and posts.layers[2] is not targets.layers[2]
    encoded = []
    posts.layers[0].register_forward_hook(lambda _, given, __: encoded.append(len(given[0])))
    rows = [r | {"target": t} for r in labelled_rows(7) for t in ("trams", "parks", "old road")]
    together = model.predict(examples_from(rows)).probabilities
    assert sum(encoded) == 7 + 3
    np.testing.assert_allclose(
        model.predict(examples_from(rows[2:3])).probabilities[0], together[2], atol=1e-5
    )


@pytest.mark.parametrize(
    "part",
    [
        "contrastive=0",
        "robustness=0",
        "augment=false",
        "attention=false",
        "separate=false",
        "shared_layers=0,rank=0",
    ],
)
def test_each_part_can_be_switched_off(tiny_deberta, part):
    whole, without = (train(bilingual(45), tiny_deberta, options) for options in ("", f",{part}"))
    examples = examples_from(bilingual(6, 1))
    assert not np.array_equal(
        *(model.predict(examples).probabilities for model in (whole, without))
    )


def test_only_training_rows_get_noise_and_positives_cross_languages(tiny_bert, monkeypatch):
    rows, dev, shaken, masks = bilingual(48), bilingual(12, 1), [], []
    monkeypatch.setattr(fitting, "noisy", lambda text, rng: shaken.append(text) or text)
    real = losses.contrastive
    monkeypatch.setattr(
        losses, "contrastive", lambda v, mask, t: masks.append(mask) or real(v, mask, t)
    )
    stancekit.train(rows, dev=dev, method="dual-encoder:epochs=1", backbone=tiny_bert, **QUICK)
    assert shaken and set(shaken) <= {row["text"] for row in rows}
    # Each batch has 12 English rows and then 4 Arabic ones.
    assert len(masks) == 3 and all(
        m[:12, 12:].any() and not (m[:12, :12].any(1) & m[:12, 12:].any(1)).any() for m in masks
    )


def test_every_batch_holds_both_groups():
    groups = [n % 5 == 0 for n in range(100)]
    batches = shuffled([50 if g else 5 for g in groups], 8, np.random.default_rng(0), groups)
    assert sorted(p for batch in batches for p in batch) == list(range(100))
    assert all({groups[p] for p in batch} == {True, False} for batch in batches)


def test_the_contrastive_loss_follows_its_formula():
    vectors = torch.tensor([[2.0, 0], [1, 0], [0, 1]])
    positives = torch.tensor([[1, 1, 0], [1, 1, 0], [0, 0, 1]]).bool()
    assert losses.contrastive(vectors, positives, 0.5) == pytest.approx(
        np.log(1 + np.exp(-2)), abs=1e-6
    )
    assert losses.contrastive(vectors[:1], positives[:1, :1], 0.5) == 0


def test_it_needs_targets_and_a_layer_that_learns(tiny_bert):
    with pytest.raises(InputError, match="these rows have none"):
        train([{"text": r["text"], "label": r["label"]} for r in labelled_rows(30)], tiny_bert)
    with pytest.raises(InputError, match="shared_layers"):
        train(labelled_rows(30), tiny_bert, ",shared_layers=3")


@pytest.mark.real_weights
def test_real_weights_learn_from_two_languages():
    said = {
        "favor": ["I love {}", "{} is wonderful", "أحب {}", "{} فكرة رائعة"],
        "against": ["I hate {}", "{} is terrible", "أكره {}", "{} فكرة سيئة"],
    }

    def rows(things):
        return [
            {"text": form.format(pair[n // 2]), "target": pair[0], "label": label}
            for pair in things
            for label, forms in said.items()
            for n, form in enumerate(forms)
        ]

    things = [
        ("coffee", "القهوة"),
        ("tea", "الشاي"),
        ("music", "الموسيقى"),
        ("travel", "السفر"),
        ("work", "العمل"),
    ]
    model = stancekit.train(
        rows(things[:4]), method="dual-encoder:epochs=8,shared_layers=11", zero_shot=False
    )
    assert stancekit.evaluate(rows(things[4:]), model=model).accuracy >= 0.85
