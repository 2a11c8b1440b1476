import json
import re
import tempfile
import zipfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import KeywordModel, read_csv, write_csv

import stancekit
from stancekit import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

AWKWARD = [
    "=",
    "+",
    "-",
    "@",
    "'",
    '"',
    ",",
    ";",
    "\t",
    "\n",
    "\r\n",
    " ",
    "\\",
    "1",
    "NA",
    "é",
    "🚋",
    "_x0041_",
    "<r>",
    "</r>",
]
pieces = st.sampled_from(AWKWARD) | st.characters(exclude_categories=["Cs", "Cn", "Cc"])
texts = st.lists(pieces, max_size=8).map("".join)
ids = st.integers(0, 10**20).map(str) | st.sampled_from(["007", "1e5", "-3", "=A1", "None"])


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
@given(st.lists(st.tuples(ids, texts, texts), min_size=1, max_size=6))
@example([("0", "¿\U000f0000", "")])
def test_ids_and_text_survive_each_writer_and_reader(suffix, rows):
    records = [
        {"id": id, "text": f"{text}x{text}", "=note": note and f"{note}x"}
        for id, text, note in rows
    ]
    with tempfile.TemporaryDirectory() as folder:
        stancekit.predict_to(
            path := Path(folder, f"out{suffix}"), records, "t", model=KeywordModel()
        )
        back = [
            {"id": p.id, "text": p.text, "=note": p.fields["=note"] or ""}
            for p in stancekit.read(path)
        ]
    assert back == records


@given(st.lists(texts, min_size=1, max_size=6))
def test_no_cell_of_a_csv_starts_a_formula(posts):
    with tempfile.TemporaryDirectory() as folder:
        records = [{"text": post, "-n": "-1.5"} for post in posts]
        stancekit.predict_to(path := Path(folder, "out.csv"), records, "=t", model=KeywordModel())
        for row in read_csv(path):
            assert (row["'-n"], row["target"]) == ("-1.5", "'=t")
            assert not re.match(r"\s*[=+\-@]", row["text"], re.ASCII) or re.fullmatch(
                r"[+-][\d.,eE+-]+", row["text"]
            )


def test_a_workbook_holds_no_formula_or_link(tmp_path):
    posts = ["=1+1", "{=A1}", "https://example.org"]
    stancekit.predict_to(tmp_path / "out.xlsx", posts, "t", model=KeywordModel())
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"=1+1" in sheet and b"<f" not in sheet and b"hyperlink" not in sheet


def test_an_apostrophe_in_a_users_own_file_stays(tmp_path):
    assert (
        next(iter(stancekit.read(write_csv(tmp_path / "a.csv", [{"text": "'=a"}])))).text == "'=a"
    )


@pytest.mark.parametrize("text", ["x" * 40_000, "😀" * 20_000], ids=["letters", "emoji"])
def test_a_post_too_long_for_xlsx_is_refused_before_the_work(tmp_path, text):
    model = KeywordModel()
    with pytest.raises(InputError, match="32,767"):
        stancekit.predict_to(tmp_path / "out.xlsx", [text], "t", model=model)
    assert not model.asked and not list(tmp_path.iterdir())


def test_json_values_keep_their_types(tmp_path):
    records = [
        {"text": "a", "n": 1, "mixed": 1, "tags": {"k": [1]}, "big": 10**20},
        {"text": "b", "n": None, "mixed": "1", "tags": {"j": None}, "big": 1},
    ]
    (tmp_path / "in.json").write_text(json.dumps(records))
    for name in ("out.jsonl", "out.parquet"):
        stancekit.predict_to(tmp_path / name, tmp_path / "in.json", "t", model=KeywordModel())
        back = [
            {key: post.fields[key] for key in records[0]}
            for post in stancekit.read(tmp_path / name)
        ]
        assert back == records
    assert pq.read_schema(tmp_path / "out.parquet").field("n").type == "int64"
