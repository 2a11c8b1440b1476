import json

from support import KeywordModel

import stancekit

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
