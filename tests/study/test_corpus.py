import json
import random

import pytest
from mock_llm import completion
from support import FILLERS, read_csv, write_csv

import stancekit
from stancekit import InputError
from stancekit.io import label_sheet
from stancekit.study.corpus.filtering import Teaching, open_sheet

SPLITS = ("train", "dev", "test")
THEMES = ["harbour ships fishing docks".split(), "school teachers pupils lessons".split()]


def documents(count=30):
    rng, rows = random.Random(0), []
    for number in range(count):
        party, theme = ["Green", "Blue"][number % 2], THEMES[number % 3 == 0]
        author = ["Okafor", "Varga", "Lindqvist", "Moreau", "Tanaka", "Osei"][number % 6]

        def sentence(cue, theme=theme):
            return " ".join(["We", cue, *rng.choices(FILLERS, k=5), *rng.sample(theme, 3)]) + "."

        lines = [
            "A HEADLINE OF SOME LENGTH HERE",
            f"SPRINGFIELD - {sentence('love')} {sentence('saw')} N{'o' * (number + 1)}.",
            f'{sentence(f"and {author} of the {party} side love")} "{sentence("hate")}"',
            "This office serves all the people of the town.",
            "Contact: Press Office, 555-0100.",
        ]
        day = f"2024-01-{number % 28 + 1:02}"
        rows.append(
            {"id": f"d{number}", "text": "\n".join(lines), "party": party, "author": author}
            | {"date": day}
        )
    return rows


def build(folder, rows=None, **options):
    options = {"keep_factual": "backbone" not in options, "topics": 0} | options
    return stancekit.corpus(rows or documents(), folder, label_column="party", **options)


def kept(folder):
    return [row for name in SPLITS for row in read_csv(folder / f"{name}.csv")]


def truth(sentence):
    return "subjective" if "love" in sentence else "objective"


def test_every_sentence_is_kept_or_has_a_reason(tmp_path):
    built = build(folder := tmp_path / "c")
    rows, dropped = kept(folder), read_csv(folder / "dropped.csv")
    assert list(rows[0]) == ["id", "text", "label", "document_id"]
    assert len({row["id"] for row in rows + dropped}) == built.steps["split into sentences"] == 270
    reasons = ["heading or fragment", "dateline", "too short", "quotation", "contact or notice"]
    assert built.dropped == dict.fromkeys([*reasons, "repeated across documents"], 30)
    assert sum("[NAME] of the [PARTY] side" in row["text"] for row in rows) == built.masked == 30
    assert "| quotations dropped | 90 |" in (folder / "README.md").read_text()
    assert built.masked_names["Okafor"] == 5 and "Okafor (5)" in (folder / "README.md").read_text()


@pytest.mark.parametrize(("by", "column"), [("document", "id"), ("author",) * 2, ("time", "date")])
def test_no_group_is_in_two_splits(tmp_path, by, column):
    build(tmp_path / "c", split_by=by)
    value_of = {row["id"]: row[column] for row in documents()}
    train, dev, test = (
        {value_of[row["document_id"]] for row in read_csv(tmp_path / "c" / f"{name}.csv")}
        for name in SPLITS
    )
    assert train and dev and test and len(train | dev | test) == len([*train, *dev, *test])
    assert by != "time" or max(train) < min(dev) <= max(dev) < min(test)


@pytest.mark.parametrize("by", ["document", "author", "time"])
@pytest.mark.parametrize("column", ["document_id", "doc_id", "id"])
def test_the_rows_of_one_document_stay_together(tmp_path, column, by):
    rows = [row | {column: f"whole{n % 12}"} for n, row in enumerate(documents(36))]
    rows[0]["author"] = "Lindqvist"
    build(tmp_path / "c", rows, split_by=by)
    held = [{r["document_id"] for r in read_csv(tmp_path / "c" / f"{n}.csv")} for n in SPLITS]
    assert sorted(name for own in held for name in own) == sorted({row[column] for row in rows})


def test_a_dateline_counts_only_at_the_start(tmp_path):
    rows = documents()
    rows[0]["text"] += "\n" + (late := "NATO - Our oldest alliance - deserves better.")
    build(tmp_path / "c", rows)
    assert late in [row["text"] for row in kept(tmp_path / "c")]


def test_markdown_loses_its_markup(tmp_path):
    for row in documents():
        (folder := tmp_path / "texts" / row["party"]).mkdir(parents=True, exist_ok=True)
        (folder / f"{row['id']}.txt").write_text(row["text"])
    (folder / "page.md").write_text(
        "---\ntitle: Trams are what this town needs.\n---\n## News\n"
        "We **fully** back *the* [tram plan](https://example.org/a) and _its_ `route_map`.\n\n"
        "> This plan is far too dear\n> for so small a town.\n\n"
        "```\nThis line is only some code.\n```\n![A tram](tram.png)\n"
    )
    stancekit.corpus(tmp_path / "texts", tmp_path / "c", keep_factual=True, topics=0)
    texts = [row["text"] for row in kept(tmp_path / "c") if "page.md" in row["id"]]
    assert texts == ["We fully back the tram plan and its route_map."]


def test_the_last_round_is_the_highest_wherever_it_stands(tmp_path):
    teaching = Teaching(path := tmp_path / "sheet.csv", open_sheet(path), None, None)
    for number in range(10):
        teaching.add_round([f"Sentence {number}."])
    teaching.sheet.rows.reverse()
    for row in teaching.sheet.rows[1:]:
        row["label"] = "objective"
    assert not teaching.gather()
    teaching.sheet.rows[0]["label"], teaching.sheet.rows[-1]["label"] = "objective", ""
    assert teaching.gather()


def test_copies_are_kept_once_and_never_under_two_labels(tmp_path):
    rows = documents()
    for number, text in enumerate(["Trams are a fine idea.", "Buses are a poor idea."] * 2):
        rows[[0, 1, 2, 4][number]]["text"] += f"\n{text}"
    built = build(tmp_path / "c", [*rows, rows[0], rows[5] | {"party": ""}])
    texts = [row["text"] for row in kept(tmp_path / "c")]
    assert (texts.count("Trams are a fine idea."), texts.count("Buses are a poor idea.")) == (1, 0)
    assert built.dropped["no label"] == 9 and built.dropped["copy of a document"] == 10


def test_folders_named_by_label_give_what_a_table_does(tmp_path, command):
    for row in documents():
        (folder := tmp_path / "texts" / row["party"]).mkdir(parents=True, exist_ok=True)
        (folder / f"{row['id']}.txt").write_text(row["text"], "utf-16")
    build(tmp_path / "table", keep_names=True)
    expected = sorted((row["text"], row["label"]) for row in kept(tmp_path / "table"))
    for inputs in (["texts"], ["texts/Green", "texts/Blue"]):
        done = command("corpus", *inputs, "-o", "c", "--keep-factual", "--keep-names")
        assert done.returncode == 0, done.stderr
        assert sorted((row["text"], row["label"]) for row in kept(tmp_path / "c")) == expected


def test_one_topic_is_a_subset_with_the_same_splits(tmp_path):
    topics = build(tmp_path / "all", topics=2).topics
    assert set(THEMES[0]) <= set(topics[0]["words"]) and topics[0]["documents"] == 20
    build(tmp_path / "one", topics=2, topic=2)
    assert all(set(THEMES[1]) & set(row["text"].split()) for row in kept(tmp_path / "one"))
    for name in SPLITS:
        whole = read_csv(tmp_path / "all" / f"{name}.csv")
        assert all(row in whole for row in read_csv(tmp_path / "one" / f"{name}.csv"))


def test_answers_teach_the_filter_and_outlive_a_stop(tmp_path, tiny_deberta):
    folder, asked = tmp_path / "c", []

    def ask(sentence):
        asked.append(sentence)
        if len(asked) == 14:
            raise KeyboardInterrupt
        return truth(sentence)

    options = {"backbone": str(tiny_deberta), "rounds": 5, "round_size": 10, "ask": ask}
    with pytest.raises(KeyboardInterrupt):
        build(folder, **options)
    assert sum(map(bool, label_sheet.read(folder / "subjectivity.xlsx").answers())) == 13
    assert build(folder, **options).answers == {"you": 50} and len(asked) == 51
    texts = {row["text"] for row in kept(folder)}
    assert all((text in texts) == (truth(text) == "subjective") for text in asked)
    gold = [{"text": text, "label": truth(text)} for text in set(asked)]
    before = stancekit.evaluate(gold, method="subjectivity", backbone=str(tiny_deberta))
    after = stancekit.evaluate(gold, model=folder / "filter")
    assert after.macro_f1 > before.macro_f1 and after.seen_in_training == 50


def test_rounds_by_terminal_sheet_and_llm(tmp_path, command, tiny_deberta, mock_llm):
    path = write_csv(tmp_path / "documents.csv", documents())
    words = ["corpus", path, "--label-column", "party", "--backbone", tiny_deberta, "-o", "c"]
    words += ["--rounds", 3, "--round-size", 3, "--topics", 0, "--ask", "terminal"]
    done = command(*words, "--label-sheet", "sheet.csv", input="s\nwhat\nO\n\nq\n")
    assert done.returncode == 0 and "answers are saved" in done.stderr, done.stderr
    rows = read_csv(sheet := tmp_path / "sheet.csv")
    assert [row["label"] for row in rows] == ["subjective", "objective", "", "", "", ""]

    options = {"backbone": str(tiny_deberta), "rounds": 3, "round_size": 3, "label_sheet": sheet}
    assert "3 sentences to label" in str(build(tmp_path / "c", **options))
    write_csv(sheet, [*rows[:3], *(row | {"label": "Objective"} for row in rows[3:])])
    assert build(tmp_path / "c", **options).answers == {"you": 5} and len(read_csv(sheet)) == 9

    mock_llm.answer = lambda body: completion("subjective")
    built = build(tmp_path / "c", **mock_llm.settings, **options)
    assert built.answers == {"you": 5, "model: mock": 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"topic": 3}, "--topic takes"),
        ({"rounds": 2}, "--keep-factual turns off"),
        ({"min_words": 29}, "too short"),
        ({"split_by": "party"}, "too few distinct values"),
    ],
)
def test_refusals_leave_nothing_behind(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        build(tmp_path / "c", **options)
    assert not list(tmp_path.iterdir())


def test_only_a_corpus_of_ours_is_replaced(tmp_path):
    (tmp_path / "train.csv").write_text("mine")
    with pytest.raises(InputError, match="no part of a stancekit corpus"):
        build(tmp_path)
    (tmp_path / "corpus.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        build(tmp_path)
    assert (tmp_path / "train.csv").read_text() == "mine"


@pytest.mark.real_weights
def test_the_real_filter_tells_opinions_from_facts():
    texts = ["This shameful plan is the worst idea I have seen.", "The council met on 3 May."]
    table = stancekit.predict(texts, method="subjectivity")
    assert table["predicted_stance"].to_pylist() == ["subjective", "objective"]
