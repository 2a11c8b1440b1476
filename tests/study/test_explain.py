import json
import os
import re

import pytest
from mock_llm import by_keyword, completion, failure
from support import KeywordModel, dom_of, labelled_rows, needs_browser, write_csv

import stancekit
from stancekit import InputError

ATTACK = "<script>document.title='x'</script><img src=x onerror=\"document.title='x'\">"


def top_word(row):
    return max(row.words, key=lambda word: word.weight).text


@pytest.fixture(scope="module")
def tfidf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tfidf") / "model"
    stancekit.train(labelled_rows(150), method="tfidf", zero_shot=False, output=folder)
    return folder


def test_weights_find_the_telling_word_and_the_check_confirms_it(tfidf):
    found = stancekit.explain(labelled_rows(30, 1), model=tfidf, check=True)
    assert set(map(top_word, found.rows)) == {"love", "hate", "saw"}
    trials = found.check.trials
    assert trials["top words removed"]["changed"] > trials["random words removed"]["changed"] + 0.3
    assert trials["top words alone"]["changed"] == 0 and found.check.lead_interval[0] > 0


@pytest.mark.parametrize("method", ["finetune:rank=0,rate=0.003", "lkesd:rate=0.003,layers=3"])
def test_gradients_find_the_telling_word_at_either_end_of_a_long_post(tiny_bert, method):
    settings = {"backbone": tiny_bert, "precision": "fp32", "zero_shot": False}
    model = stancekit.train(labelled_rows(150), method=f"{method},epochs=12", **settings)
    assert stancekit.explain(labelled_rows(30, 1), model=model, check=True).check.lead > 0.2
    row = stancekit.explain(["so " * 3_000 + "we hate"], "trams", model=model)[0]
    assert row.words[0].weight and row.words[-1].weight and not row.words[1_500].weight


def test_a_model_with_no_way_of_its_own_loses_its_words_one_by_one():
    found = stancekit.explain(["we so hate it", "boom"], "it", model=KeywordModel(["boom"]))
    assert (found[0].weighed_by, top_word(found[0])) == ("removal", "hate")
    assert (found[1].status, found[1].words, found.failed) == ("failed: boom", [], 1)


def test_an_llms_quotes_are_checked_against_the_post(mock_llm):
    def answer(body):
        if "Which words" in str(body):
            return (
                failure(500)
                if "hate" in str(body)
                else completion('It says "we LOVE" and "best ever".')
            )
        return completion("It is fond of them.") if "Why?" in str(body) else by_keyword(body)

    mock_llm.answer = answer
    found = stancekit.explain(
        ["so we love trams", "we hate it"], "trams", check=True, **mock_llm.settings
    )
    assert found[0].reason == "It is fond of them." and top_word(found[0]) == "we"
    assert found[0].quotes == {"we LOVE": True, "best ever": False}
    assert found.check.quotes_not_in_post == 0.5
    assert found[1].predicted_stance == "against" and found[1].error and found.failed == 1


def test_a_sample_is_seeded_and_a_huge_job_is_refused(tfidf):
    rows = labelled_rows(50)
    first, again, other = (
        [r.id for r in stancekit.explain(rows, model=tfidf, n=5, seed=s).rows] for s in (0, 0, 1)
    )
    assert len(first) == 5 and first == again != other
    with pytest.raises(InputError, match="-n 200"):
        stancekit.explain(["a"] * 100_001, "it", model=tfidf)


def test_the_command_prints_colour_or_json_and_keeps_its_input(tfidf, tmp_path, command):
    (tmp_path / "in.txt").write_text("we love \x1b[2J trams [red]\n")
    words = "explain", "in.txt", "-t", "trams", "--model", tfidf
    plain = command(*words).stdout
    assert "\x1b" not in plain and "trams [red]" in plain and "Top words: love" in plain
    coloured = command(*words, env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}).stdout
    assert re.search(r"\x1b\[[\d;]+mlove", coloured) and "\x1b[2J" not in coloured
    assert json.loads(command(*words, "--json").stdout)["rows"][0]["words"][1]["start"] == 3
    assert [command(*words, "-o", name).returncode for name in ("in.txt", "out.csv")] == [2, 2]


@needs_browser
def test_markup_stays_text_and_arabic_runs_right_to_left_in_a_browser(tfidf, tmp_path, command):
    posts = [
        {"id": ATTACK, "text": f"love {ATTACK}"},
        {"id": "2", "text": "@ali لا نريد هذا المشروع"},
    ]
    done = command(
        "explain",
        write_csv(tmp_path / "in.csv", posts),
        "-t",
        ATTACK,
        "--model",
        tfidf,
        "-o",
        "out.html",
    )
    assert done.returncode == 0, done.stderr
    dom = dom_of(tmp_path / "out.html")
    assert "<title>Explanations</title>" in dom and "<script" not in dom and "<img" not in dom
    assert ">love</mark>" in dom and re.findall('class="post" dir="(...)"', dom) == ["ltr", "rtl"]


@pytest.mark.real_weights
def test_the_defaults_top_words_matter_in_english_and_arabic():
    for posts in (
        ["The new trams in our town are wonderful", "I think the trams here are a disaster"],
        ["أعتقد أن الترام في مدينتنا رائع", "أعتقد أن الترام في مدينتنا كارثة"],
    ):
        trials = stancekit.explain(posts, "trams", check=True).check.trials
        assert trials["top words removed"]["drop"] > 0.2
