import pytest

from stancekit import InputError, Target
from stancekit.io.codebook import resolve_targets


def test_phrases_and_codebooks_mix(tmp_path):
    book = tmp_path / "book.toml"
    book.write_text('[[targets]]\nname = "trams"\naliases = ["streetcars"]', "utf-8-sig")
    assert resolve_targets([" parks", str(book), "parks"]) == [
        Target("parks"),
        Target("trams", "", ("streetcars",)),
    ]


@pytest.mark.parametrize(
    "text",
    ["", "[[targets]", '[[targets]]\nnmae = "a"', "[[targets]]\nname = 1", 'targets = ["a"]'],
)
def test_a_bad_codebook_shows_the_right_shape(tmp_path, text):
    (tmp_path / "book.toml").write_text(text)
    with pytest.raises(InputError, match=r"\[\[targets\]\]"):
        resolve_targets(tmp_path / "book.toml")
