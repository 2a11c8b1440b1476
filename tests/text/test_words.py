import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stancekit.knowledge.entities import hashtags_in
from stancekit.text.language import is_foreign, is_foreign_target
from stancekit.text.noise import noisy
from stancekit.text.normalise import for_encoder, in_standard_spelling
from stancekit.text.tags import dictionary_words_of
from stancekit.text.words import in_original, origins, place_of_quote, without_words, words_in

PIECES = [
    *"#@_ \n!.",
    "Tram",
    "no",
    "&amp;",
    "https://t.co/x",
    "جمييييل",
    "أَنا",
    "核电",
    "🚋",
    "2030",
    "ooo",
]
POSTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.mark.parametrize(
    ("tag", "words"),
    [
        ("#StopTheSteal", "Stop The Steal"),
        ("#lockherup", "lock her up"),
        ("#covid19", "covid 19"),
        ("#WEARAMASK", "WEAR A MASK"),
        ("#НетВойне", "Нет Войне"),
        ("#لا_للحرب", "لا للحرب"),
        ("#atomkraftneindanke", "atomkraftneindanke"),
    ],
)
def test_a_hashtag_is_split_into_words(tag, words):
    assert dictionary_words_of(tag) == words


def test_hashtags_are_found_in_any_script():
    post = (
        "#किसान_आंदोलन 今天#核电#很好 ＃原発 ❤️#one#two #️⃣ #ONE C#sharp #1 &#39;s https://a.org/#part"
    )
    assert [tag.name for tag in hashtags_in(post)] == [
        "#किसान_आंदोलन",
        "#核电",
        "#原発",
        "#one",
        "#two",
    ]


def test_arabic_and_english_are_normalised():
    assert for_encoder("جمـــيييييلٌ إلى ﻻ") == "جميل إلى لا"
    assert (
        in_standard_spelling("إلى المدرسة ٢٠؟؟؟ Nooooo!!! III 2000")
        == "الي المدرسه 20؟ Noo! III 2000"
    )


@given(POSTS, st.sampled_from([for_encoder, in_standard_spelling]))
def test_every_rewritten_character_leads_back_into_the_post(post, rewrite):
    places = origins(post, rewrite).tolist()
    assert len(places) == len(rewrite(post)) and places == sorted(places)
    assert all(0 <= place < len(post) for place in places)


def test_origins_skip_what_was_dropped():
    post = "https://t.co/x  &quot;#NoTrams&quot; 我反对#核电#"
    places = origins(post, for_encoder)
    for word in ("Trams", "反对", "核电"):
        assert places[for_encoder(post).index(word)] == post.index(word)


def test_words_and_quotes():
    post = "Don't &amp; #Stop, 👍🏽 核电 https://t.co/x"
    spans = words_in(post)
    assert [post[slice(*s)] for s in spans] == [
        "Don't",
        "#Stop",
        "👍🏽",
        "核",
        "电",
        "https://t.co/x",
    ]
    assert without_words(post, spans[1:]).split() == ["Don't", "&amp;", ","]
    assert place_of_quote(post, "don’t stop!") == (0, 17) and not place_of_quote(post, "top")


@given(st.integers(0, 99))
def test_noise_keeps_short_words(seed):
    assert {"not", "لا"} <= set(
        noisy("trams are not good لا نريد", random.Random(seed), 1, 0.5).split()
    )


@pytest.mark.parametrize(
    "post",
    [
        "لا للطاقة النووية",
        "Atomkraft, nein danke! #NoNukes https://t.co/x",
        "Je suis contre",
        "我反对核电",
        "#Нет",
        "ICH BIN DAGEGEN",
    ],
)
def test_other_languages_are_foreign(post):
    assert is_foreign(post)


@pytest.mark.parametrize(
    "post",
    [
        "No thanks #Atomkraft",
        "lol",
        "TRUMP 2020 MAGA",
        "no way ಠ_ಠ",
        "👍",
        "",
        "you know im right",
        "okay, Ted",
        "#NeverHer",
        "so good ツ",
    ],
)
def test_english_and_wordless_posts_are_not(post):
    assert not is_foreign(post)


def test_a_name_is_no_foreign_target():
    assert not any(
        map(
            is_foreign_target,
            ["Andrés Manuel López Obrador", "Bolsonaro", "AfD", "laissez faire", "el nino", ""],
        )
    )
    assert all(
        map(
            is_foreign_target,
            ["الطاقة النووية", "Legalisierung von Cannabis", "la energía nuclear"],
        )
    )


def test_a_dropped_link_gets_no_weight():
    post = "So https://t.co/x bad"
    assert in_original(post, for_encoder, [(2, 6, 1.0), (7, 9, 2.0)]) == [(18, 21, 1.0)]
