import json

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import KeywordModel, read_csv, write_csv

import stancekit
from stancekit import InputError


def predict(posts, target="trams", **options):
    return stancekit.predict(posts, target, **{"model": KeywordModel()} | options)


def test_one_row_for_each_post_and_target_in_order():
    rows = [{"status": "mine", "Tweet": "love", "target": "x"}, {"status": "too", "Tweet": " "}]
    table = predict(rows, ["a", "b"])
    assert table.column_names == [
        *("id", "target", "text", "status_input", "target_input", "predicted_stance"),
        *("p_favor", "p_against", "p_neutral", "status", "decided_by"),
    ]
    kept = table.select(["id", "target", "status_input", "predicted_stance", "status"]).to_pylist()
    assert [tuple(row.values()) for row in kept] == [
        ("1", "a", "mine", "favor", "ok"),
        ("1", "b", "mine", "favor", "ok"),
        ("2", "a", "too", None, "empty"),
        ("2", "b", "too", None, "empty"),
    ]
    assert table["p_favor"].null_count == 2


def test_targets_come_from_their_column_and_a_missing_one_fails():
    with pytest.warns(UserWarning, match="1 row failed: no target"):
        table = predict([{"text": "love", "Target": "a"}, {"text": "love", "Target": ""}], None)
    assert table["predicted_stance"].to_pylist() == ["favor", None]
    with pytest.raises(InputError, match="-t "):
        predict(["love"], None)


def test_a_repeated_post_is_computed_once_wherever_it_stands():
    model = KeywordModel()
    posts = ["love", *(f"filler {n}" for n in range(50)), "love"]
    assert predict(posts, model=model)["predicted_stance"].to_pylist()[-1] == "favor"
    assert model.asked.count("love") == 1


def test_pandas_keeps_its_index_and_types():
    frame = pd.DataFrame(
        {"text": ["love", None], "n": pd.array([9100000000000000001, None], "Int64"), 5: [1, "a"]},
        index=pd.Index(["x", "x"], name="key"),
    )
    result = predict(frame, ["a", "b"])
    assert result.index.equals(frame.index.repeat(2))
    assert (result["n"].dtype, result["n"].iloc[0], result["5"].tolist()) == (
        "Int64",
        9100000000000000001,
        [1, 1, "a", "a"],
    )
    assert result["status"].tolist() == ["ok", "ok", "empty", "empty"]
    assert predict(frame["text"]).index.equals(frame.index)


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table, datasets.Dataset.from_dict])
def test_a_frame_comes_back_as_its_own_kind(make):
    frame = make({"text": ["love", "hate"], "tags": [["a"], []]})
    result = predict(frame)
    assert type(result) is type(frame)
    assert [str(stance) for stance in result["predicted_stance"]] == ["favor", "against"]


def test_no_posts_give_no_rows():
    assert len(predict([])) == len(predict(pd.DataFrame({"text": []}))) == 0


@pytest.mark.parametrize("posts", ["I love trams", ["a.csv", "b.csv"], [1], 5])
def test_what_could_be_misread_is_refused(posts):
    with pytest.raises(InputError):
        predict(posts)


def test_files_with_other_columns_are_joined(tmp_path):
    first = write_csv(tmp_path / "a.csv", [{"text": "love", "n": "01"}])
    (second := tmp_path / "b.jsonl").write_text('{"body": "hate", "n": 2, "more": true}\n')
    stancekit.predict_to(tmp_path / "out.csv", [first, second], "t", model=KeywordModel())
    assert [(r["text"], r["n"], r["more"]) for r in read_csv(tmp_path / "out.csv")] == [
        ("love", "01", ""),
        ("hate", "2", "true"),
    ]
    sidecar = json.loads((tmp_path / "out.csv.stancekit.json").read_text())
    assert (
        sidecar["format"],
        sidecar["models"][0]["method"],
        len(sidecar["sources"][1]["sha256"]),
    ) == (1, "keyword", 64)
    assert sidecar["counts"]["by_target"] == {"t": {"favor": 1, "against": 1, "neutral": 0}}


@pytest.mark.parametrize("name", ["in.csv", "link.csv", "no/out.csv", "out.doc", "folder.csv"])
def test_a_bad_output_is_refused_before_the_work(tmp_path, name):
    source, model = write_csv(tmp_path / "in.csv", [{"text": "love"}]), KeywordModel()
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError):
        stancekit.predict_to(tmp_path / name, source, "t", model=model)
    assert not model.asked and read_csv(source) == [{"text": "love"}]
    assert len(list(tmp_path.iterdir())) == 3


def test_earlier_predictions_in_a_folder_are_not_posts(tmp_path):
    write_csv(tmp_path / "in.csv", [{"text": "love"}])
    for name in ("first.csv", "second.csv"):
        assert stancekit.predict_to(tmp_path / name, tmp_path, "t", model=KeywordModel()).rows == 1
