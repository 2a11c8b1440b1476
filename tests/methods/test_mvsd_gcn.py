import random

import pytest
import torch
from support import labelled_rows, write_csv

import stancekit
from stancekit.nn.graph import RELATIONS, neighbour_means


def tagged_rows(count, seed):
    """A post loves or hates a meaningless tag, and only the glossary tells the tag's side."""
    rng = random.Random(seed)
    sides = {
        f"#x{rng.getrandbits(40):x}": rng.choice(["favor", "against"]) for _ in range(count // 2)
    }
    rows = []
    for row in labelled_rows(count, seed, {"favor": "love", "against": "hate"}):
        tag = rng.choice(list(sides))
        label = "favor" if row["label"] == sides[tag] else "against"
        rows.append({"text": f"{row['text']} {tag}", "target": "trams", "label": label})
    return rows, [{"term": tag, "target": "trams", "stance": side} for tag, side in sides.items()]


@pytest.fixture(scope="module")
def task(tmp_path_factory, tiny_deberta, tiny_bert):
    folder = tmp_path_factory.mktemp("task")
    (train, known), (test, unseen) = tagged_rows(300, 0), tagged_rows(200, 1)
    stancekit.train(labelled_rows(120), method="tfidf", zero_shot=False, output=folder / "judge")
    glossary = write_csv(folder / "glossary.csv", known + unseen)
    stancekit.network(
        train, folder / "net", model=folder / "judge", glossary=glossary, options={"tagger": "none"}
    )
    options = {
        "backbone": str(tiny_deberta),
        "node_backbone": str(tiny_bert),
        "epochs": 2,
        "graph_epochs": 20,
    }
    return train, test, {"network": folder / "net", "options": options, "precision": "fp32"}


def test_a_saved_model_attaches_unseen_posts_and_reads_the_graph(task, tmp_path):
    train, test, settings = task
    stancekit.train(
        train, method="mvsd-gcn", zero_shot=False, output=tmp_path / "model", **settings
    )
    assert stancekit.evaluate(test, model=tmp_path / "model").accuracy >= 0.9
    stored = b"".join(path.read_bytes() for path in (tmp_path / "model").rglob("*.json"))
    assert train[0]["text"].encode() not in stored


def test_only_ablations_that_keep_the_signed_paths_solve_it(task):
    train, test, settings = task
    blind, seeing = (
        ["graph_view", "relations", "hashtags"],
        ["text_view", "attention", "descriptions", "names"],
    )
    methods = [f"mvsd-gcn:{option}=false" for option in blind + seeing] + [
        "mvsd-gcn:train_nodes=true"
    ]
    scores = [
        r.mean["accuracy"] for r in stancekit.compare(train, methods, test=test, **settings).results
    ]
    assert max(scores[:3]) < 0.62 and min(scores[3:]) >= 0.9, scores


def test_neighbours_are_averaged_within_each_relation():
    vectors, edges = (
        torch.tensor([[1.0], [3.0], [8.0]]),
        torch.tensor([[0, 1, 2], [1, 1, 2], [2, 1, 0]]),
    )
    expected = torch.zeros(2, RELATIONS, 1)
    expected[1, 2], expected[1, 0] = 2, 8
    assert torch.equal(neighbour_means(vectors, edges, 2), expected)


@pytest.mark.real_weights
def test_on_real_weights():
    rows = [row | {"text": f"{row['text']} #Town"} for row in labelled_rows(18)]
    model = stancekit.train(
        rows, method="mvsd-gcn:epochs=1,layers=1,graph_epochs=2", zero_shot=False
    )
    table = stancekit.predict(
        ["I love trams, thank you Paris! #Town", "I hate trams."], "trams", model=model
    )
    assert table["predicted_stance"].to_pylist() == ["favor", "against"]
