import json

import pytest
from support import KeywordModel

import stancekit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = [
    {
        "id": "at://did:plc:annsdid/app.bsky.feed.post/1",
        "Influencer": "@Ann_Lee",
        "author_id": 4242,
        "text": "love it, @bo_ray and u/bo_ray. See https://x.com/bo_ray/status/1",
        "url": "https://example.org/ann_lee/1",
        "extra": {"user": {"name": "Ann_Lee"}, "likes": 3},
        "likes": 3,
    },
    {"id": "2", "Influencer": "bo_ray", "text": "no, @ANN_LEE"},
]


def pseudonymised():
    return stancekit.predict(ROWS, "@target", model=KeywordModel(), pseudonymise=True).to_pylist()


def test_no_name_is_left_and_each_person_has_one_pseudonym():
    first, second = rows = pseudonymised()
    assert not [
        name
        for name in ("ann_lee", "bo_ray", "annsdid", "4242")
        if name in json.dumps(rows).lower()
    ]
    assert second["text"] == f"no, @{first['Influencer']}"
    assert first["text"].count(second["Influencer"]) == 3
    assert (first["likes"], first["target"], first["predicted_stance"]) == (3, "@target", "favor")


def test_the_key_is_private_lasting_and_replaceable(own_folders, monkeypatch):
    before = pseudonymised()
    assert pseudonymised() == before
    assert (own_folders / "pseudonym.key").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("STANCEKIT_PSEUDONYM_KEY", "shared by the team")
    assert pseudonymised()[0]["Influencer"] != before[0]["Influencer"]


def test_less_usual_places_of_a_name():
    text = "同意@bo_ray的 RT@bo_ray ＠bo_ray U/bo_ray https://Twitter.com/bo_ray"
    row = {"login": "ann", "screen_name": "ann", "Autor": "ann", "subreddit": "u_ann", "text": text}
    table = stancekit.predict(
        [row], "t", model=KeywordModel(), pseudonymise=True, id_column="screen_name"
    )
    (cells,) = table.to_pylist()
    assert "ann" not in str(cells) and "bo_ray" not in str(cells) and "的" in cells["text"]
