import pytest
from support import labelled_rows

import stancekit
from stancekit import InputError
from stancekit.methods import nli, routing

POSTS = ["we love the new road", "لا نريد هذا الطريق", "Wir wollen diese Straße nicht"]


@pytest.fixture
def tiny_defaults(monkeypatch, tiny_deberta, tiny_bert_nli):
    english, multilingual = str(tiny_deberta), str(tiny_bert_nli)
    for module in (nli, routing):
        monkeypatch.setattr(module, "ENGLISH", english)
        monkeypatch.setattr(module, "MULTILINGUAL", multilingual)
    monkeypatch.setattr(nli, "SHIPPED", {english: "english", multilingual: "multilingual"})
    return english, multilingual


def routes(posts, target="trams", **settings):
    return stancekit.predict(posts, target, **settings)["decided_by"].to_pylist()


def test_each_post_goes_to_the_model_for_its_language(tiny_defaults):
    assert routes(POSTS) == ["nli:english", "nli:multilingual", "nli:multilingual"]
    assert routes(POSTS, labels="against,favor") == routes(POSTS)
    assert set(routes(POSTS, language="en-GB")) == {"nli:english"}
    assert set(routes(POSTS, language="DE")) == set(routes(POSTS, "الترام")) == {"nli:multilingual"}
    mixed, alone = (
        stancekit.predict(POSTS[1:], "trams", backbone=b) for b in (None, tiny_defaults[1])
    )
    assert mixed["p_favor"].equals(alone["p_favor"])
    assert [row.decided_by for row in stancekit.explain(POSTS, "trams").rows] == routes(POSTS)


def test_a_model_is_loaded_only_when_a_post_needs_it(tiny_defaults, monkeypatch):
    built, build = [], nli.Nli.build
    monkeypatch.setattr(nli.Nli, "build", lambda m: built.append(m.backbone.name) or build(m))
    routes(POSTS[:1]), routes(POSTS[1:])
    assert built == list(tiny_defaults)


def test_a_changed_language_reuses_no_answers_and_a_wrong_one_is_refused(tiny_defaults):
    assert stancekit.load(language="ar").describe() != stancekit.load().describe()
    with pytest.raises(InputError, match="code such as en"):
        stancekit.load(language="Klingon")


def train(rows, **settings):
    return stancekit.train(rows, options={"epochs": 1}, zero_shot=False, **settings)


def test_training_picks_its_backbone_by_the_same_rule(tiny_defaults):
    english = labelled_rows(40)
    mixed = [r | {"text": f"{POSTS[1]} {n}"} if n % 4 == 0 else r for n, r in enumerate(english)]
    models = [train(english), train(mixed), train(english, language="ar")]
    assert [m.backbone.name for m in models] == [tiny_defaults[n] for n in (0, 1, 1)]
    assert routes(POSTS[:2], model=models[0]) == ["finetune", "nli:multilingual"]


def test_an_english_model_with_its_own_labels_gives_other_languages_none(tiny_defaults, tmp_path):
    train(labelled_rows(30, cues={"left": "love", "right": "hate"}), output=tmp_path / "model")
    with pytest.warns(UserWarning, match="English only"):
        assert routes(POSTS[:2], model=tmp_path / "model") == ["finetune", None]
    assert routes(POSTS[:2], model=tmp_path / "model", language="en") == ["finetune"] * 2


@pytest.mark.real_weights
def test_the_default_reads_arabic_and_german_towards_an_english_target():
    posts = [
        "الطاقة النووية رائعة ونحتاج المزيد منها",
        "الطاقة النووية خطيرة ويجب منعها",
        "Kernenergie ist großartig, wir brauchen mehr davon.",
        "Kernenergie ist gefährlich und gehört verboten.",
    ]
    table = stancekit.predict(posts, "nuclear power")
    assert table["predicted_stance"].to_pylist() == ["favor", "against"] * 2
    assert set(table["decided_by"].to_pylist()) == {"nli:multilingual"}
