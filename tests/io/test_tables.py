import bz2
import gzip
import json
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter

import stancekit
from stancekit import InputError
from stancekit.io import findings, limits
from stancekit.io.formats.streams import zstd

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

IDS = ["9100000000000000001", "007", "3"]
TEXTS = ["Schöne Grüße, mehr Züge für alle Städte", "NA", 'Zwei\nZeilen; ein "Zitat"']
CLEAN = (
    "id,text,label\n"
    '9100000000000000001,"Schöne Grüße, mehr Züge für alle Städte",favor\n'
    "007,NA,None\n"
    '3,"Zwei\nZeilen; ein ""Zitat""",against\n'
)
RECORDS = [{"id": i, "text": t} for i, t in zip(IDS, TEXTS, strict=True)]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def separated(by):
    return CLEAN.replace(",", by).replace(f"Grüße{by}", "Grüße,")


def posts(path, **options):
    return [(post.id, post.text) for post in stancekit.read(path, **options)]


def saved(tmp_path, data, name="posts.csv"):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return tmp_path / name


SAME = {
    "clean.csv": CLEAN,
    "semicolons.csv": separated(";").encode("cp1252"),
    "tabs.tsv": separated("\t").encode("utf-16"),
    "pipes.txt": separated("|"),
    "marked.csv": CLEAN.encode("utf-8-sig"),
    "shouting.CSV": CLEAN.replace("id,text,label", " ID , Full Text ,LABEL"),
    "titled.csv": "Comments\nExported:,today\n\n" + CLEAN,
    "sep.csv": "sep=;\n" + separated(";"),
    "gaps.csv": CLEAN.replace("007", ",,\n\n   \n007") + ",,\n",
    "spaces.csv": separated(", "),
    "trailing.csv": CLEAN.replace("label\n", "label,\n").replace("favor\n", "favor,,\n"),
    "joined.csv": CLEAN.replace("007", "id,text,label\n007"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
    "quick.csv.bz2": bz2.compress(CLEAN.encode(), 1),
    "dump.zst": zstd.compress(LINES.encode()),
    "parallel.zst": b"\x50\x2a\x4d\x18\0\0\0\0" + zstd.compress(LINES.encode()),
    "lines.jsonl": LINES + "\n",
    "lines.json": LINES,
    "array.json": json.dumps(RECORDS, indent=1),
    "array.jsonl": json.dumps(RECORDS),
    "envelope.json": json.dumps({"count": 3, "posts": RECORDS}),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    assert posts(saved(tmp_path, SAME[name], name)) == list(zip(IDS, TEXTS, strict=True))


def test_tabs_without_quoting_keep_their_quotes(tmp_path):
    texts = ['"Opens here', 'a 6" pipe', '"whole"', 'closes here"']
    path = saved(tmp_path, "ID\tTweet\n" + "".join(f"1\t{text}\n" for text in texts), "a.txt")
    assert [text for _, text in posts(path)] == texts


def test_plain_text_has_one_post_a_line(tmp_path):
    path = saved(tmp_path, 'Yes, trams, "now\n\nNo, post, text\n', "a.txt")
    assert posts(path) == [("1", 'Yes, trams, "now'), ("2", "No, post, text")]


def test_a_lone_column_keeps_its_commas(tmp_path):
    assert posts(saved(tmp_path, "text\nYes, trams\n")) == [("1", "Yes, trams")]


def test_a_post_that_says_text_is_not_taken_for_the_header(tmp_path):
    path = saved(tmp_path, "uid,nachricht,art\na,Hallo,bild\nb,Welt,text\nc,Da,text\n")
    with pytest.raises(InputError, match=r"uid, nachricht, art.\nName one with --text-column"):
        posts(path)
    assert len(posts(path, text_column="Nachricht")) == 3


def test_rival_columns_are_refused(tmp_path):
    with pytest.raises(InputError, match="several columns.*tweet, comment"):
        posts(saved(tmp_path, "tweet,comment\na,b\n"))


def test_unreadable_rows_are_reported_with_their_lines(tmp_path):
    path = saved(tmp_path, 'id,text\n1,"a\nb"\n2,too,many\n3\n4,fine\n5,"never closed\n6,lost\n')
    found = stancekit.inspect(path)
    assert found.posts == 2
    assert [problem.where for problem in found.unreadable_at] == [
        "line 4",
        "line 5",
        "lines 7 to 8",
    ]
    with pytest.warns(UserWarning, match="3 unreadable records"):
        stancekit.read(path)


def test_json_keeps_large_ids_and_survives_half_an_emoji(tmp_path):
    path = saved(tmp_path, '{"id": 91000000000000000012, "text": "a \\ud83d"}\n{"cut', "a.jsonl")
    assert posts(path) == [("91000000000000000012", "a \ufffd")]
    assert stancekit.inspect(path).unreadable_at[0].where == "line 2"


def test_a_nested_value_is_named_with_dots(tmp_path):
    path = saved(tmp_path, '{"a": {"b": "deep"}}\n', "a.jsonl")
    assert posts(path, text_column="a.b") == [("1", "deep")]


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress])
def test_a_cut_archive_never_passes(tmp_path, pack):
    whole = pack("".join(f'{{"text": "post {n * 7919}"}}\n' for n in range(30_000)).encode())
    for length in (len(whole) // 2, len(whole) - 3):
        with pytest.raises(InputError, match="cut or damaged archive"):
            posts(saved(tmp_path, whole[:length], "a.jsonl.gz"))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, 2):
                sheet.write_row(number, 1, row)
    return path


def test_a_workbook_with_notes_a_title_and_typed_cells(tmp_path):
    rows = [
        ["Wave 1"],
        [],
        ["ID", "Text", "Date"],
        [12, 404, datetime(2024, 3, 1)],
        [],
        [1.79e18, "b"],
        [3],
    ]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Empty=[], Posts=rows)
    first, second = stancekit.read(path)
    assert (first.id, first.text, first.created_at.month, second.id) == ("12", "404", 3, "1.79E+18")
    found = stancekit.inspect(path)
    assert (found.sources[0]["header_row"], found.skipped_at[0].where) == (5, "row 9")
    assert "rounded" in found.notes[0]


def test_two_sheets_of_posts_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", A=[["text"], ["a"]], B=[["text"], ["b"]])
    with pytest.raises(InputError, match="--sheet"):
        posts(path)
    assert posts(path, sheet="b") == [("1", "b")]


@pytest.mark.parametrize(
    ("name", "write"), [("a.dta", pyreadstat.write_dta), ("a.sav", pyreadstat.write_sav)]
)
def test_stata_and_spss_give_their_value_labels(tmp_path, name, write):
    frame = pd.DataFrame({"id": [1, 2], "text": ["café", "b"], "label": [1, 2]})
    write(frame, str(tmp_path / name), variable_value_labels={"label": {1: "Pro", 2: "Con"}})
    records = list(findings.post_records(stancekit.read(tmp_path / name)))
    assert [(r["id"], r["text"], r["label"]) for r in records] == [
        ("1", "café", "favor"),
        ("2", "b", "against"),
    ]


@pytest.mark.parametrize(
    ("shown", "value"), [("%tdDD/NN/CCYY", 22_000), ("%tcCCYY-NN-DD_HH:MM", 22_000 * 86_400_000)]
)
def test_stata_dates_in_any_display_format(tmp_path, shown, value):
    frame = pd.DataFrame({"text": ["a"], "created_at": [float(value)]})
    pyreadstat.write_dta(frame, str(tmp_path / "a.dta"), variable_format={"created_at": shown})
    (record,) = findings.post_records(stancekit.read(tmp_path / "a.dta"))
    assert record["created_at"].startswith("2020-03-26")


def test_an_old_stata_file_takes_an_encoding(tmp_path):
    pd.DataFrame({"text": ["XXXXXX"]}).to_stata(path := tmp_path / "a.dta", version=114)
    path.write_bytes(path.read_bytes().replace(b"XXXXXX", "Привет".encode("cp1251")))
    assert [post.text for post in stancekit.read(path, encoding="cp1251")] == ["Привет"]


def test_a_cut_parquet_file_or_workbook_is_refused(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet")
    assert len(posts(tmp_path / "a.parquet")) == 3
    for path in (tmp_path / "a.parquet", workbook(tmp_path / "a.xlsx", A=[["text"], ["a"]])):
        path.write_bytes(path.read_bytes()[:-40])
        with pytest.raises(InputError, match="cut or damaged"):
            posts(path)


def test_a_folder_is_read_in_order_and_tells_what_it_passed_over(tmp_path):
    saved(tmp_path, "text\nsecond\n", "b.csv")
    saved(tmp_path, '{"body": "first"}', "a.jsonl")
    saved(tmp_path, "?", "photo.png")
    assert [text for _, text in posts(tmp_path)] == ["first", "second"]
    assert "photo.png" in stancekit.inspect(tmp_path).notes[0]


def test_a_large_json_document_streams(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 2_000)
    records = [{"id": n, "text": f"post {n}"} for n in range(500)]
    for document in (records, {"query": "x", "results": records}):
        text = json.dumps(document, indent=1)
        assert posts(saved(tmp_path, text, "a.json"))[-1] == ("499", "post 499")
        with pytest.raises(InputError, match="cut off"):
            posts(saved(tmp_path, text[:-30], "a.json"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "text\n" + "x" * 3_000),
        ("a.csv", 'id,text\n1,"' + "x\n" * 3_000),
        ("a.jsonl", '{"text": "' + "x" * 3_000 + '"}\n'),
        ("a.jsonl", '{"text": "a", "b": ' + "[" * 600 + "]" * 600 + "}\n"),
        ("a.json", "[\n" + '{"text": "a"},\n' * 90_000 + "[" * 1_900),
    ],
    ids=["line", "open quote", "JSON line", "nesting", "late nesting"],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, name, text):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 2_000)
    with pytest.raises(InputError, match="the limit of"):
        posts(saved(tmp_path, text, name))


def test_nesting_that_would_overflow_the_stack_is_refused(tmp_path):
    with pytest.raises(InputError, match="the limit of"):
        posts(saved(tmp_path, "[" * 900_000, "a.json"))


def test_a_workbook_past_a_limit_is_refused(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "stray")
    with pytest.raises(InputError, match="spans more than"):
        posts(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 100)
    with pytest.raises(InputError, match="unpacks to more"):
        posts(tmp_path / "far.xlsx")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.csv",
            "text,kind,source,type\nyes,post,user,claim\nno,comment,user,date\n",
            ["yes", "no"],
        ),
        (
            "a.csv",
            "text\nyes\nLike, comment, share\na, b, c\n",
            ["yes", "Like, comment, share", "a, b, c"],
        ),
        ("a.txt", "yes\nLike, comment, date\nno\n", ["yes", "Like, comment, date", "no"]),
        ("a.csv", "Likes,Comments,Message\n1,12,yes\n2,3,no\n", ["yes", "no"]),
        (
            "a.json",
            '{"message": "success", "data": [{"text": "yes"}, {"text": "no"}]}',
            ["yes", "no"],
        ),
        ("a.json", '{"id": 1, "message": "yes", "comments": [{"message": "no"}]}', ["yes"]),
        ("a.json", '{"posts": ["yes", "no"]}', ["yes", "no"]),
        ("a.json", '{"id": {"0": 1, "1": 2}, "text": {"0": "yes", "1": "no"}}', ["yes", "no"]),
        ("a.json", '{"id": [1, 2], "text": ["yes", "no"]}', ["yes", "no"]),
        ("a.jsonl", '{"data": [{"body": "yes"}]}\n{"data": [{"body": "no"}]}', ["yes", "no"]),
        ("a.jsonl", '{"text": "y", "full_text": "yes"}\n{"text": "no"}', ["yes", "no"]),
    ],
)
def test_look_alikes_of_a_header_or_a_text_do_not_mislead(tmp_path, name, text, expected):
    assert [text for _, text in posts(saved(tmp_path, text, name))] == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "reply_text,kind\nfoo,deny\nbar,comment\nbaz,query\n"),
        ("a.csv", "id,title,comments\n1,yes,12\n"),
        ("a.jsonl", '{"id": 1, "content": {"rendered": "yes"}}\n'),
    ],
)
def test_no_text_is_guessed_where_there_is_none(tmp_path, name, text):
    with pytest.raises(InputError, match="--text-column"):
        posts(saved(tmp_path, text, name))


def test_a_post_with_only_media_is_not_taken_for_an_envelope(tmp_path):
    path = saved(
        tmp_path, '{"id": 1, "text": "a"}\n{"id": 2, "media": [{"id": 8}, {"id": 9}]}', "a.jsonl"
    )
    assert len(stancekit.read(path)) == 2
