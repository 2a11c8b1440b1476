import pytest

from stancekit.study.corpus.names import usage_of
from stancekit.text.masking import Masker

CORPUS = [
    "The young are right, while Senator Ida Varga is not.",
    "We met Rep. Tom Quill Jr. and Senator Eve White.",
    "The Member States heard Senator Varga. Navy ships left.",
    "They told the Governor CNN had lied.",
] * 3 + [
    "Tell the Senator Georgians are angry.",
    "김하늘 의원이 말했다.",
    "어떻게 의원이 그런 말을 합니까?",
    "우리가 위원장을 뽑았고 그 위원이 위원장을 도왔다.",
    "이 위원회 위원은 모두 열 명이다.",
]
LABELS = ["green", "right", "left", "Die Grüne", "미래", "진보", "보수"]
AUTHORS = ["Young, Ann", "Ben Okafor", "سمير حداد", "John Smith Jr.", "Jan Müller"]


@pytest.fixture(scope="module")
def masker():
    return Masker(usage_of(CORPUS), LABELS, AUTHORS, ["Tram League"])


@pytest.mark.parametrize(
    ("sentence", "masked"),
    [
        ("Sen. Ann B. Young (D-Ore.) agreed.", "Sen. [NAME] agreed."),
        ("While Okafor's plan waits, Greens act.", "While [NAME]'s plan waits, [PARTY] act."),
        ("Young people ask the Republican leader.", "Young people ask the [PARTY] leader."),
        ("Right now the Right is right.", "Right now the [PARTY] is right."),
        ("We thank Varga and the tram league.", "We thank [NAME] and the [NAME]."),
        ("김하늘 의원은 미래당을 비판했다.", "[NAME] 의원은 [PARTY]을 비판했다."),
        ("قال سمير حداد وسمير حداد", "قال [NAME] و[NAME]"),
        ("진보는 보수에게도 진보당입니다.", "[PARTY]는 [PARTY]에게도 [PARTY]입니다."),
        ("We back John Smith Jr. and Quill.", "We back [NAME] and [NAME]."),
        ("Müllers Plan hilft den Grünen.", "[NAME] Plan hilft den [PARTY]."),
        ("The Conservative plan suits the Left.", "The [PARTY] plan suits the [PARTY]."),
        ("Ask Varga, D- Mich., or Okafor (R) now.", "Ask [NAME] or [NAME] now."),
        ("We asked Uma Zorn (R) twice.", "We asked Uma Zorn twice."),
        ("We asked Varga, D-Mich.", "We asked [NAME]."),
        ("Eve White left the White House.", "[NAME] left the White House."),
        ("We thank Mayor Uma Zorn.", "We thank Mayor [NAME]."),
    ],
)
def test_names_are_masked(masker, sentence, masked):
    assert masker(sentence) == masked


@pytest.mark.parametrize(
    "sentence",
    [
        "어떻게 우리가 위원회 위원이 됩니까?",
        "진보적인 사람도 보수공사는 한다.",
        "The Bill of Rights outlasts No Child Left Behind and the Right to Work.",
        "The Navy told Georgians and CNN about the Member States.",
        "Medicare Part (D) is too dear.",
    ],
)
def test_other_words_are_not(masker, sentence):
    assert masker(sentence) == sentence
