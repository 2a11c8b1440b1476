import pytest

from stancekit import InputError
from stancekit.core.labels import map_labels, ordered


def test_stances_are_found_in_any_spelling():
    cells = ["FAVOUR", " Pro ", "con", "None", "Against.", "", "N/A"]
    expected = ["favor", "favor", "against", "neutral", "against", None, None]
    assert list(map_labels(cells, {}, "x").values()) == expected


def test_none_is_not_neutral_among_other_labels():
    assert map_labels(["None", "Mild"], {}, "x") == {"None": "none", "Mild": "mild"}


def test_numbers_need_a_map():
    with pytest.raises(InputError, match=r"numbers 0, 1.*\n.*--label-map"):
        map_labels(["0", "1.0"], {}, "x")
    assert map_labels(["0", "1.0"], {"0": "Con", "1": "favor"}, "x") == {
        "0": "against",
        "1.0": "favor",
    }


def test_stances_come_first():
    assert ordered(["b", "neutral", "a", "favor"]) == ("favor", "neutral", "a", "b")
