import json
import random

import pytest
from mock_llm import completion
from support import KeywordModel, fill_in, labelled_rows, write_csv

import stancekit
from stancekit import InputError
from stancekit.io.codebook import read_codebook
from stancekit.stats.reservoir import sample_of

FORMS = {
    "dispute": [
        "I love {}, it is the future",
        "{} is a disgrace and must end",
        "We need more {}",
        "Ban {} now",
    ],
    "topic": ["The {} is at noon", "When is the {}?", "Photos from the {}", "The {} is on page 4"],
}
SUBJECTS = {"nuclear power": "dispute", "fox hunting": "dispute", "chess tournament": "topic"}
POSTS = [
    f"{form.format(subject)} {ending}"
    for subject, kind in SUBJECTS.items()
    for form in FORMS[kind]
    for ending in random.Random(subject + form).sample(range(100), 8)
]


@pytest.mark.real_weights
def test_disputes_come_first_and_their_codebook_screens_the_posts(command, tmp_path):
    write_csv(tmp_path / "posts.csv", [{"text": text} for text in POSTS])
    run = command("targets", "posts.csv", "-n", 2, "-o", "book.toml", "--json")
    found = json.loads(run.stdout)["targets"]
    assert {own["name"] for own in found} == {"nuclear power", "fox hunting"}
    assert all(own["name"] in own["favor_example"] and own["against"] > 0.2 for own in found)
    assert [own["share"] for own in found] == pytest.approx([1 / 3] * 2, abs=0.05)

    model, foreign = KeywordModel(), "Das Schachturnier beginnt heute um zwölf Uhr im Rathaus"
    table = stancekit.predict(
        [*POSTS, foreign], tmp_path / "book.toml", model=model, relevant_only=True
    )
    rows = [row | {"truth": "neutral"} for row in table.to_pylist()]
    for row in rows:
        is_kept = row["target"] in row["text"] or row["text"] == foreign
        assert (row["status"], bool(row["predicted_stance"])) == (
            "ok" if is_kept else "off-topic",
            is_kept,
        )
    assert not any("chess" in text for text in model.asked)

    shares = {(c.scope, c.label): c.share for c in stancekit.estimate(rows)}
    assert shares["all", "off-topic"] == pytest.approx(64 / 97, abs=1e-5)
    assert shares["on-topic", "favor"] == pytest.approx(8 / 33, abs=1e-5)
    stancekit.sample(rows, sheet := tmp_path / "s.csv", 194)
    assert {c.gold for c in stancekit.estimate(rows, fill_in(sheet, rows))} == {97, 33}
    assert "on-topic posts only" in stancekit.report(rows, sheet).to_html()


@pytest.fixture
def tiny(tiny_bert, tiny_deberta):
    return {"backbone": tiny_deberta, "options": {"encoder": str(tiny_bert)}}


def test_an_llm_words_the_names_and_any_name_survives_the_codebook(tiny, mock_llm, tmp_path):
    mock_llm.answer = lambda body: completion('tram "lines" \\ 🚋')
    found = stancekit.targets(
        labelled_rows(200), output=tmp_path / "b.toml", **tiny, **mock_llm.settings
    )
    assert read_codebook(tmp_path / "b.toml") == found.targets
    (worded,) = [own for own in found if own.name == 'tram "lines" \\ 🚋']
    assert worded.aliases and "<table>" in found._repr_html_()


def test_an_edited_codebook_is_not_replaced_and_too_few_posts_are_refused(tiny, tmp_path):
    found = stancekit.targets(labelled_rows(60), output=(path := tmp_path / "b.toml"), **tiny)
    found.save(path)
    path.write_text(path.read_text("utf-8") + 'description = "mine"\n', "utf-8")
    with pytest.raises(InputError, match="edited"):
        found.save(path)
    with pytest.raises(InputError, match="1 distinct post"):
        stancekit.targets(["the same post"] * 50, **tiny)


def test_a_sample_is_seeded_and_even():
    drawn = sample_of(range(10_000), 500, 0)
    assert drawn == sample_of(range(10_000), 500, 0) != sample_of(range(10_000), 500, 1)
    assert len(set(drawn)) == 500 and sum(drawn[:250]) / 250 == pytest.approx(5_000, abs=600)
