import json
import random

import pandas as pd
import pytest
from support import KeywordModel, fill_in, predicted_rows, read_csv, write_csv

import stancekit
from stancekit import InputError
from stancekit.io import label_sheet


@pytest.fixture
def rows():
    return predicted_rows()


def gold_for(tmp_path, rows, n=200, name="sheet.xlsx", **options):
    stancekit.sample(rows, tmp_path / name, n, **options)
    return fill_in(tmp_path / name, rows)


def true_share(rows, cell):
    own = [r for r in rows if r["target"] == cell.target and cell.group in (None, r["region"])]
    return sum(r["truth"] == cell.label for r in own) / len(own)


def test_the_commands_go_from_predictions_to_corrected_cells(command, tmp_path, rows):
    write_csv(tmp_path / "out.csv", rows)
    plain = json.loads(command("estimate", "out.csv", "--json").stdout)
    assert {(c["low"], c["high"], c["corrected"]) for c in plain} == {(None, None, False)}
    assert command("sample", "out.csv", "-n", 300, "-o", "s.csv").returncode == 0
    assert not {"predicted_stance", "p_favor", "truth", "author", "suggestion"} & set(
        read_csv(tmp_path / "s.csv")[0]
    )
    fill_in(tmp_path / "s.csv", rows)
    run = command("estimate", "out.csv", "--gold", "s.csv", "--by", "region", "--json")
    cells = json.loads(run.stdout)
    assert len(cells) == 12 and all(c["low"] < c["share"] < c["high"] for c in cells)
    assert {c["group"] for c in cells} == {"north", "south"}
    for words in (["sample", "out.csv"], ["predict", "out.csv", "-t", "x"]):
        assert " answers" in command(*words, "-o", "s.csv").stderr


@pytest.mark.parametrize("strata", [None, "prediction", ["target", "month"]])
def test_gold_takes_out_the_models_bias(tmp_path, strata):
    rows = predicted_rows(3000)
    cells = list(stancekit.estimate(rows, gold_for(tmp_path, rows, 900, by=strata)))
    assert all(abs(cell.share - true_share(rows, cell)) < 0.04 for cell in cells)
    assert all(c.uncorrected > c.high for c in cells if c.label == "favor")


def test_a_sheet_still_fits_after_sorting_and_a_new_model(tmp_path, rows):
    sheet = gold_for(tmp_path, rows, name="s.csv")
    before = stancekit.estimate(rows, sheet).to_list()
    write_csv(sheet, sorted(read_csv(sheet), key=lambda row: row["text"]))
    assert stancekit.estimate(pd.DataFrame(rows[:1] + rows[:0:-1]), sheet).to_list() == before
    perfect = [
        r | {f"p_{n}": int(n == r["truth"]) for n in ("favor", "against", "neutral")} for r in rows
    ]
    assert all(
        abs(c.share - true_share(rows, c)) < 1e-6 for c in stancekit.estimate(perfect, sheet)
    )
    with pytest.raises(InputError, match="other rows"):
        stancekit.estimate(rows + predicted_rows(50, seed=1), sheet)


def test_gold_that_may_not_be_random_is_refused(tmp_path, rows):
    gold = [{"id": r["id"], "target": r["target"], "label": r["truth"]} for r in rows]
    for given in (gold, gold_for(tmp_path, rows, uncertain=True)):
        with pytest.raises(InputError, match="random"):
            stancekit.estimate(rows, given)
    for cell in stancekit.estimate(rows, gold, assume_random=True):
        assert cell.low == cell.high == pytest.approx(true_share(rows, cell), abs=1e-6)


def test_rows_that_the_model_learned_from_never_correct_it(tmp_path, rows):
    posts, output = [{k: r[k] for k in ("id", "text", "target")} for r in rows], tmp_path / "o.csv"
    sheet = gold_for(tmp_path, rows, 100)
    stancekit.predict_to(
        output, posts, model=stancekit.train(sheet, method="tfidf", zero_shot=False)
    )
    with pytest.raises(InputError, match="trained on all"):
        stancekit.estimate(output, sheet)
    stancekit.sample(output, sheet, 80, more=True)
    result = stancekit.estimate(output, fill_in(sheet, rows))
    assert sum(cell.gold for cell in result if cell.label == "favor") == 80


def test_more_rows_keep_the_answers_and_the_chances_follow(tmp_path, rows):
    sheet = gold_for(tmp_path, rows, 40, by="region")
    stancekit.sample(rows, sheet, 60, more=True)
    opened = label_sheet.read(sheet)
    assert len(opened.rows) == 100 and sum(map(bool, opened.answers())) == 40
    assert {row["chance"].split()[0] for row in opened.rows} == {"50"}


def test_failed_and_empty_rows_are_counted_and_never_given_a_label(rows):
    blank = dict.fromkeys(["predicted_stance", "p_favor", "p_against", "p_neutral"])
    one = [r | {"target": "trams"} for r in rows[:6]]
    lost = [one[0] | blank | {"status": status} for status in ("empty", "failed: x", "failed: x")]
    for cell, same in zip(stancekit.estimate(one + lost), stancekit.estimate(one), strict=True):
        assert (cell.share, cell.failed, cell.empty) == (same.share, 2, 1)


def test_an_author_weighs_one_and_reposts_can_go(rows):
    said = (
        [("ann", "favor", "a")] * 8
        + [("@Ann", "against", "b")] * 2
        + [("bo", "against", "RT @c d")]
    )
    rows = [{"author": a, "predicted_stance": stance, "text": text} for a, stance, text in said]
    assert stancekit.estimate(rows, unit="author").cells[0].share == 0.4
    assert stancekit.estimate(rows, unit="author", reposts=False).cells[0].share == 0.8


def test_periods_come_in_order_whatever_the_spelling_of_dates(tmp_path, rows):
    sheet = gold_for(tmp_path, rows)
    result = stancekit.estimate(rows, sheet, by="month")
    assert [d.group for d in result.differences[:3]] == ["2024-02", "2024-03", "2024-04"]
    times = [f"{r['created_at'][8:10]}/{r['created_at'][5:7]}/2024 3:07 PM" for r in rows]
    other = [r | {"created_at": time} for r, time in zip(rows, times, strict=True)]
    assert stancekit.estimate(other, sheet, by="Month").to_list() == result.to_list()


def test_a_group_with_no_gold_is_called_uncorrected(tmp_path, rows):
    sheet = gold_for(tmp_path, rows, 20)
    result = stancekit.estimate(rows, sheet, by="author")
    assert {cell.low for cell in result if cell.gold < 2 and cell.gold < cell.rows} == {None}
    assert "uncorrected" in str(result) and "<table>" in result._repr_html_()


def test_coders_who_differ_each_count_in_part(tmp_path, rows):
    stancekit.sample(rows[:4], sheet := tmp_path / "s.csv", 4)
    fill_in(sheet, [r | {"truth": "favor"} for r in rows], column="label: ann")
    fill_in(sheet, [r | {"truth": "against"} for r in rows], column="label: bo")
    assert {c.share for c in stancekit.estimate(rows[:4], sheet) if c.label == "favor"} == {0.5}


def test_a_regression_finds_the_true_effect_and_clusters_by_author(tmp_path):
    rows = [r | {"target": "trams"} for r in predicted_rows(3000)]
    sheet = gold_for(tmp_path, rows, 600)

    def effect(rows):
        found = stancekit.estimate(rows, sheet, regress=["region", "time"]).coefficients
        return next(c for c in found if c.label == "favor" and c.term.startswith("region"))

    assert effect(rows).low < 1.695 < effect(rows).high
    rng = random.Random(0)
    herds = [r | {"author": f"{r['truth']}{r['region']}{rng.randrange(3)}"} for r in rows]
    assert effect(herds).standard_error > 3 * effect(rows).standard_error


def test_a_sheet_shows_threads_and_descriptions(tmp_path):
    posts = [{"id": 1, "text": "I love trams"}, {"id": 2, "parent_id": 1, "text": "=Exactly"}]
    target = stancekit.Target("trams", "The new line")
    stancekit.predict_to(tmp_path / "o.parquet", posts, target, model=KeywordModel())
    stancekit.sample(tmp_path / "o.parquet", tmp_path / "s.xlsx", 5)
    reply = next(r for r in label_sheet.read(tmp_path / "s.xlsx").rows if r["id"] == "2")
    shown = reply["text"], reply["thread"], reply["description"]
    assert shown == ("=Exactly", "Earlier: I love trams", "The new line")


def test_a_copy_of_a_text_does_not_stand_in_for_a_row_that_was_filtered_out(tmp_path, rows):
    rows = [r | {"text": "RT the same"} if r["truth"] == "against" else r for r in rows]
    sheet, north = gold_for(tmp_path, rows), [r for r in rows if r["region"] == "north"]
    whole = [c.gold for c in stancekit.estimate(rows, sheet, by="region") if c.group == "north"]
    assert sorted(c.gold for c in stancekit.estimate(north, sheet, assume_random=True)) == sorted(
        whole
    )


def test_a_sheet_that_was_sorted_apart_or_thinned_does_not_pass_unseen(tmp_path, rows):
    drawn = read_csv(sheet := gold_for(tmp_path, rows, name="s.csv"))
    write_csv(sheet, [{k.title(): v for k, v in row.items()} for row in drawn[:150]])
    assert "50 drawn rows had no answer" in str(stancekit.estimate(rows, sheet))
    write_csv(sheet, [a | {"text": b["text"]} for a, b in zip(drawn, drawn[::-1], strict=True)])
    with pytest.raises(InputError, match="sorted alone"):
        stancekit.estimate(rows, sheet)
    for refused in (stancekit.sample, lambda rows, path, _: stancekit.predict_to(path, rows)):
        with pytest.raises(InputError, match="answers"):
            refused(rows, write_csv(sheet, [r | {"label": "", "ann": "favor"} for r in drawn]), 9)


@pytest.mark.parametrize(
    ("cells", "message"), [(["4,321"], "decimal sign"), ([*"123456789", "x"], '"x"')]
)
def test_numbers_in_doubt_are_refused(rows, cells, message):
    with pytest.raises(InputError, match=message):
        stancekit.estimate(
            [r | {"n": cells[n % len(cells)]} for n, r in enumerate(rows)], regress="n"
        )


def test_labels_of_ones_own_stay_as_they_are():
    rows = [{"predicted_stance": n, "p_none": 0.3, "p_mild": 0.7} for n in ("none", "mild")]
    assert {cell.label for cell in stancekit.estimate(rows)} == {"none", "mild"}


def test_where_counts_a_part_and_keeps_the_sheet(tmp_path, rows):
    sheet = gold_for(tmp_path, rows)
    north = [c for c in stancekit.estimate(rows, sheet, by="region") if c.group == "north"]
    for condition in ("region=North", "region != south"):
        part = list(stancekit.estimate(rows, sheet, where=condition))
        assert [(c.rows, c.gold) for c in part] == [(c.rows, c.gold) for c in north]
        assert [c.share for c in part] == pytest.approx([c.share for c in north], abs=0.02)
    page = stancekit.report(rows, sheet, where="region=north")
    assert "by a condition on region" in page.methods
    assert f"by {sum(c.gold for c in north if c.label == 'favor')} gold labels" in page.to_html()
    with pytest.raises(InputError, match="No row has nort as its region.*north, south"):
        stancekit.estimate(rows, sheet, where="region=nort")


def test_estimate_writes_a_table_and_spares_its_inputs(command, tmp_path, rows):
    write_csv(tmp_path / "out.csv", rows)
    gold_for(tmp_path, rows, name="s.csv")
    words = "estimate", "out.csv", "--gold", "s.csv"
    cells = json.loads(command(*words, "--json", "-o", "shares.csv").stdout)
    written = read_csv(tmp_path / "shares.csv")
    assert [float(row["low"]) for row in written] == [cell["low"] for cell in cells]
    assert "would replace an input" in command(*words, "-o", "s.csv").stderr
    assert "no differences" in command(*words, "--differences", "-o", "d.csv").stderr
    with pytest.raises(InputError, match="would replace an input"):
        stancekit.estimate(tmp_path / "out.csv").save(tmp_path / "out.csv")
    assert "label --merge" in command(*words, "--gold", "other.csv").stderr
    assert "goes after --gold" in command("estimate", "out.csv", "s.csv").stderr


def test_a_sheet_takes_a_label_map_and_a_column_of_ones_own(tmp_path, rows):
    sheet = gold_for(tmp_path, rows, name="s.csv")
    before, codes = (
        stancekit.estimate(rows, sheet).to_list(),
        {"1": "favor", "2": "against", "3": "neutral"},
    )
    code_of = {label: code for code, label in codes.items()}
    write_csv(sheet, [r | {"label": "", "Mine": code_of[r["label"]]} for r in read_csv(sheet)])
    assert stancekit.estimate(rows, sheet, label_column="mine", label_map=codes).to_list() == before
    with pytest.raises(InputError, match=r'"\d" in line 2, "\d" in line 3'):
        stancekit.estimate(rows, sheet, label_column="mine")
    with pytest.raises(InputError, match='no column "mien"'):
        stancekit.estimate(rows, sheet, label_column="mien")


def test_a_regression_names_the_term_that_has_too_few_labels(tmp_path, rows):
    rows = [row | {"region": "isle"} if n < 4 else row for n, row in enumerate(rows)]
    sheet = gold_for(tmp_path, rows, 400)
    assert "region: isle" in str(stancekit.estimate(rows, sheet, regress="region"))
    assert stancekit.estimate(rows, sheet, regress="region", where="region!=isle").coefficients
