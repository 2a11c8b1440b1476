import pytest
import torch
from support import examples_from, labelled_rows

import stancekit
from stancekit.nn.backbone import SENTENCES
from stancekit.nn.batching import masked_mean

SIDES = {"left": "love", "right": "hate"}


def rows(count, seed=0):
    return [{"text": r["text"], "label": r["label"]} for r in labelled_rows(count, seed, SIDES)]


def gap_between_sides(model):
    """How much nearer sentences lie to their own side than to the other."""
    test = labelled_rows(40, 1, SIDES)
    reading = model.pass_over(model.network, examples_from(test))
    reading.run = lambda _, batch: masked_mean(model.network.encoder.read(batch), batch.mask)
    unit = torch.nn.functional.normalize(torch.tensor(reading.scores(32, model.hardware).logits))
    return float((unit[::2] @ unit[::2].T).mean() - (unit[::2] @ unit[1::2].T).mean())


def test_it_needs_no_target_and_alpha_draws_a_side_together(tiny_bert):
    settings = {"backbone": str(tiny_bert), "precision": "fp32"}
    mixed, plain = (
        stancekit.train(rows(120), method=f"contrastive:alpha={a},epochs=8,rate=0.003", **settings)
        for a in (0.5, 0)
    )
    assert stancekit.evaluate(rows(40, 1), model=mixed).accuracy > 0.9
    assert stancekit.predict(["we love it"], model=mixed)["target"].to_pylist() == [None]
    assert gap_between_sides(mixed) > gap_between_sides(plain)


@pytest.mark.real_weights
def test_real_weights_learn_two_sides():
    model = stancekit.train(rows(80), method="contrastive:epochs=5", backbone=SENTENCES)
    assert stancekit.evaluate(rows(30, 1), model=model).accuracy > 0.9
