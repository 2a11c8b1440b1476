import random

import numpy as np
import pytest
from mock_llm import completion, failure
from support import labelled_rows, read_csv, write_csv

import stancekit
from stancekit import InputError, StancekitError

MEANINGS = {"favor": "we love the plan", "against": "we hate the plan"}
QUICK = {"zero_shot": False, "precision": "fp32"}


def opaque(count, seed):
    """Only the hashtag tells the stance, and no hashtag comes twice."""
    rng, rows, glossary = random.Random(seed), [], []
    for number in range(count):
        tag = "#" + "".join(rng.choice("bdgklmnrtvz") + rng.choice("aeiou") for _ in range(4))
        label = list(MEANINGS)[number % 2]
        rows.append({"text": f"here again today {tag}", "target": "the plan", "label": label})
        glossary.append({"term": tag, "description": MEANINGS[label]})
    return rows, glossary


def train(rows, backbone, options="", **settings):
    method = f"lkesd:epochs=12,new_rate=0.01,layers=1{options}"
    return stancekit.train(rows, method=method, backbone=backbone, **QUICK, **settings)


def test_a_glossary_tells_the_stance_of_unseen_hashtags(tiny_bert, tmp_path):
    (rows, seen), (test, unseen) = opaque(120, 0), opaque(100, 1)
    glossary = write_csv(tmp_path / "glossary.csv", seen + unseen)
    assert stancekit.evaluate(test, model=train(rows, tiny_bert, glossary=glossary)).accuracy >= 0.9
    assert stancekit.evaluate(test, model=train(rows, tiny_bert)).accuracy < 0.65
    without = train(rows, tiny_bert, ",outside=false", glossary=glossary)
    assert stancekit.evaluate(test, model=without).accuracy < 0.65


def test_unlabelled_posts_tell_the_graph_what_a_hashtag_goes_with(tiny_bert, tmp_path):
    (rows, seen), (test, unseen) = opaque(120, 0), opaque(60, 1)
    posts = [{"text": f"{g['description']} {g['term']} {n}"} for g in seen + unseen for n in (1, 2)]
    unlabelled = write_csv(tmp_path / "more.csv", posts)
    model = train(rows, tiny_bert, f",outside=false,unlabelled={unlabelled}")
    assert stancekit.evaluate(test, model=model).accuracy >= 0.9


def test_the_saved_glossary_can_be_corrected_in_place_and_is_never_overwritten(tiny_bert, tmp_path):
    rows, seen = opaque(120, 0)
    folder, post = tmp_path / "model", [rows[0]["text"]]
    train(rows, tiny_bert, glossary=write_csv(tmp_path / "g.csv", seen), output=folder)

    def stance():
        return stancekit.predict(post, "the plan", model=folder)["predicted_stance"][0].as_py()

    table, before = read_csv(folder / "glossary.csv"), stancekit.load(folder).describe()
    assert stance() == "favor" and {r["term"] for r in table} == {g["term"] for g in seen}
    write_csv(folder / "glossary.csv", [r | {"description": MEANINGS["against"]} for r in table])
    assert stance() == "against" and stancekit.load(folder).describe() != before
    with pytest.raises(InputError, match="holds corrections"):
        train(rows, tiny_bert, output=folder)
    (folder / "glossary.csv").unlink()
    with pytest.raises(InputError, match="glossary.csv is missing"):
        stance()


def test_an_llm_explains_each_hashtag_once_and_its_failure_is_no_label(
    tiny_bert, tmp_path, mock_llm
):
    tags = ["#BigTown", "#bigtown", "#OldRoad", "#Given"]
    rows = [r | {"text": f"{r['text']} {tags[n % 4]}"} for n, r in enumerate(labelled_rows(30))]
    glossary = write_csv(tmp_path / "g.csv", [{"term": "#given", "description": "mine"}])
    mock_llm.answer = lambda body: completion("unknown" if "#OldRoad" in str(body) else "A town.")
    folder = tmp_path / "model"
    train(rows, tiny_bert, ",epochs=1", glossary=glossary, output=folder, **mock_llm.settings)
    said = {row["term"]: row["description"] for row in read_csv(folder / "glossary.csv")}
    assert len(mock_llm.bodies) == 2 and (said["#BigTown"], said["#given"]) == ("A town.", "mine")
    assert said["#OldRoad"].startswith("Old Road: ")
    with pytest.raises(InputError, match="needs an LLM"):
        stancekit.load(folder)
    mock_llm.answer = lambda body: failure(500)
    with pytest.warns(UserWarning, match="failed"):
        table = stancekit.predict(
            ["so #BigTown", "so #New"], "trams", model=folder, **mock_llm.settings
        )
    assert [status[:6] for status in table["status"].to_pylist()] == ["ok", "failed"]
    with pytest.raises(StancekitError, match="failed on 1 hashtag"):
        train(
            [r | {"text": r["text"] + " #New"} for r in rows],
            tiny_bert,
            glossary=glossary,
            **mock_llm.settings,
        )


@pytest.mark.parametrize(
    "options", [",fusion=false", ",graph=false,gamma=0", ",hops=1,layers=3", ",rank=2,hops=3"]
)
def test_own_labels_with_no_target_and_any_number_of_hashtags(tiny_deberta, options):
    rows = labelled_rows(60, cues={"big town": "love", "old": "hate"})
    rows = [
        {"text": r["text"] + " #new #road" * (n % 3), "label": r["label"]}
        for n, r in enumerate(rows)
    ]
    model = train(rows, tiny_deberta, f",epochs=2{options}")
    posts = [
        "love",
        "hate [MASK] #never #seen #road",
        " ".join(f"#tag{n}" for n in range(99)),
        "#_",
    ]
    table = stancekit.predict(posts, model=model)
    assert model.labels == ("big town", "old") and np.isfinite(table["p_old"].to_numpy()).all()


@pytest.mark.real_weights
def test_real_weights_read_the_glossarys_stances(tmp_path):
    (rows, seen), (test, unseen) = opaque(64, 0), opaque(40, 1)
    sides = [
        {"term": entry["term"], "target": "The Plan", "stance": row["label"]}
        for entry, row in zip(seen + unseen, rows + test, strict=True)
    ]
    glossary = write_csv(tmp_path / "glossary.csv", sides)
    model = stancekit.train(
        rows, method="lkesd:layers=1,epochs=10", glossary=glossary, zero_shot=False
    )
    assert stancekit.evaluate(test, model=model).accuracy >= 0.9
