import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import read_csv, write_csv

from stancekit import InputError
from stancekit.core.labels import STANCES
from stancekit.io import label_sheet
from stancekit.io.label_sheet import Sheet


def sheet_of(*labels, text="=1+1"):
    rows = [{"text": text, "label": label, "key": f"k{n}"} for n, label in enumerate(labels)]
    return Sheet("random", STANCES, rows)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@given(text=st.text("ab=+@'\",;\n<قé🚋", min_size=1).filter(str.strip))
def test_a_sheet_comes_back_as_it_was(tmp_path_factory, suffix, text):
    sheet, path = sheet_of("favor", "", text=text), tmp_path_factory.mktemp("s") / f"s{suffix}"
    sheet.write(path)
    assert label_sheet.read(path) == sheet


def edited(tmp_path, change):
    sheet_of("", "", "").write(path := tmp_path / "sheet.csv")
    return label_sheet.read(write_csv(path, change(read_csv(path))))


def test_coders_count_where_they_agree_and_the_label_column_settles(tmp_path):
    given = [("", "Pro", " FAVOR"), ("", "favor", "against"), ("none", "favor", "against")]
    names = ["label", "Label:Ann", "label: Bo"]
    sheet = edited(
        tmp_path,
        lambda rows: [
            r | dict(zip(names, g, strict=True)) for r, g in zip(rows, given, strict=True)
        ],
    )
    assert (sheet.coders, sheet.answers()) == (["Ann", "Bo"], ["favor", None, "neutral"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "favr"}, '"favr"'),
        ({"key": "same"}, "same key"),
        ({"stancekit_sheet": "x"}, "was edited"),
        ({"stancekit_sheet": '{"format": 99}'}, "Upgrade"),
    ],
)
def test_a_damaged_sheet_is_refused_with_its_cause(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        edited(tmp_path, lambda rows: [row | change for row in rows])
