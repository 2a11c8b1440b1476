import json

import pytest
from support import KeywordModel, labelled_rows

import stancekit
from stancekit import InputError

GOLD = labelled_rows(30)


def predicted(rows, **options):
    return stancekit.predict(rows, model=KeywordModel(), **options)


def without(key, rows):
    return [{name: value for name, value in row.items() if name != key} for row in rows]


def test_failed_and_empty_rows_count_as_wrong():
    gold = [
        *GOLD,
        {"text": "", "target": "trams", "label": "favor"},
        {"text": "a", "target": "trams"},
    ]
    result = stancekit.evaluate(gold, model=KeywordModel(fails_on=["hate"]))
    assert (result.rows, result.unanswered, result.accuracy) == (31, 11, pytest.approx(20 / 31))
    assert result.confusion["against"] == {"favor": 0, "against": 0, "neutral": 0, "(none)": 10}
    assert set(result.per_target) == {"trams", "parks"}
    assert "1 row with no label" in str(result)
    assert (
        json.loads(json.dumps(result.to_dict(), allow_nan=False))["per_class"]["favor"]["support"]
        == 11
    )


def test_a_file_of_predictions_scores_like_its_model(tmp_path):
    stancekit.predict_to(tmp_path / "out.csv", GOLD, model=KeywordModel(), pseudonymise=True)
    from_file, direct = (
        stancekit.evaluate(GOLD, tmp_path / "out.csv"),
        stancekit.evaluate(GOLD, model=KeywordModel()),
    )
    assert (from_file.confusion, from_file.auroc) == (direct.confusion, direct.auroc)


def test_gold_may_be_a_shuffled_part_with_no_text():
    assert stancekit.evaluate(without("text", GOLD[20:5:-1]), predicted(GOLD)).accuracy == 1


def test_repeated_ids_are_matched_by_position():
    gold = [row | {"id": "same"} for row in GOLD]
    assert stancekit.evaluate(gold, predicted(gold)).accuracy == 1
    with pytest.raises(InputError, match="more than once.*differ in row 1"):
        stancekit.evaluate(gold[::-1], predicted(gold))


def test_row_numbers_that_pose_as_ids_are_not_trusted():
    gold = [row | {"target": "trams"} for row in without("id", GOLD)]
    with pytest.raises(InputError, match="texts differ"):
        stancekit.evaluate(gold[::-1], predicted(gold))
    with pytest.raises(InputError, match="looks like an id"):
        stancekit.evaluate(without("text", gold), predicted(gold))


def test_one_target_stands_in_for_a_column():
    assert (
        stancekit.evaluate(without("target", GOLD), model=KeywordModel(), target="trams").accuracy
        == 1
    )
    with pytest.raises(InputError, match="-t "):
        stancekit.evaluate(without("target", GOLD), model=KeywordModel())


def test_a_mistyped_gold_label_is_refused():
    with pytest.raises(InputError, match='"favr".*\n.*--label-map'):
        stancekit.evaluate([*GOLD, GOLD[0] | {"label": "favr"}], model=KeywordModel())


def test_another_tools_predictions():
    gold = [
        {"key": key, "label": label}
        for key, label in zip("312", ["pro", "con", "con"], strict=True)
    ]
    theirs = [
        {
            "key": r["key"],
            "status": "done",
            "predicted_stance": r["label"],
            "p_PRO": p,
            "p_CON": 1 - p,
        }
        for r, p in zip(gold, [0.9, 0.2, 0.1], strict=True)
    ]
    result = stancekit.evaluate(gold, theirs, id_column="key")
    assert (result.accuracy, result.auroc) == (1, 1)
    assert stancekit.evaluate(gold, without("p_CON", theirs), id_column="key").auroc is None
    with pytest.raises(InputError, match="do not both have ids"):
        stancekit.evaluate(gold, without("key", theirs), id_column="key")
