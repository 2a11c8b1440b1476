import pytest
from hypothesis import given
from hypothesis import strategies as st

from stancekit.text import boilerplate, sentences
from stancekit.text.masking import Masker


def split(document):
    language = sentences.script_of(document)
    paragraphs = sentences.paragraphs_of(document)
    return [own for text in paragraphs for own in sentences.sentences_of(text, language)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Sen. Ann B. Lee met Dr. Cho on Dec. 3.", "It cost $1.5 million!", "Why?"],
        ["이 법안은 반드시 통과되어야 합니다", "정부는 국민의 목소리를 들어야 한다."],
        ["قال د. أحمد إن الخطة جيدة، ولكنها مكلفة.", "هل توافق؟", "نعم"],
    ],
)
def test_sentences_in_three_languages(expected):
    assert [own.text for own in split(" ".join(expected))] == expected


@given(st.text('ab AB.?"“”\n,é🚋', max_size=80))
def test_splitting_loses_no_letter(document):
    found = "".join(own.text for own in split(document))
    assert list(filter(str.isalpha, found)) == list(filter(str.isalpha, document))


def test_every_sentence_of_a_quotation_is_known_as_quoted():
    found = split(
        'The "Tram Act" passed in the spring. "It is late. It is poor," Lee said. We go on.\n'
        "“This one runs on. It is never closed.\nTrams matter, said Lee."
    )
    assert [own.is_quoted for own in found] == [False, True, True, False, True, True, True]


def test_lines_that_were_wrapped_are_joined():
    page = (
        "TRAMS\n\nThe council has put off its vote on the tram line for the third time, and\n"
        "Mayor Lee will not say why it has done so, or when the town may at last\nexpect one.\n"
        "- A point of its own."
    )
    assert [len(own.text.split()) for own in split(page)] == [1, 35, 5]


@pytest.mark.parametrize(
    ("line", "dateline"),
    [
        ("WASHINGTON, D.C. - The bill is good.", "WASHINGTON, D.C. - "),
        ("LONDON (Wire) -- The bill is good.", "LONDON (Wire) -- "),
        ("[서울=통신] 정부는 답해야 한다.", "[서울=통신] "),
        ("Washington has failed us.", ""),
        ("NATO-led forces left.", ""),
    ],
)
def test_datelines(line, dateline):
    assert boilerplate.dateline_of(line) == dateline


@pytest.mark.parametrize(
    ("sentence", "fault"),
    [
        ("Contact: Press Office, 555-0100.", "contact or notice"),
        ("Write to press@example.org today.", "contact or notice"),
        ("Dear Madam Secretary:", "salutation or signature"),
        ("COUNCIL BACKS THE TRAM.", "heading or fragment"),
        ("The townâ€™s plan is good.", "broken characters"),
        ("The 2004-2005 budget cost $1,200-1500 a head.", None),
        ("우리는 이 법안에 반대한다", None),
    ],
)
def test_faults(sentence, fault):
    assert boilerplate.fault_of(sentence, True, True) == fault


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
    ],
)
def test_names_are_masked_and_ordinary_words_are_not(sentence, masked):
    corpus = ["The young are right, while Senator Ida Varga is not.", "김하늘 의원이 말했다."]
    authors = ["Young, Ann", "Ben Okafor", "سمير حداد"]
    masker = Masker(corpus, ["green", "right", "미래"], authors, ["Tram League"])
    assert masker(sentence) == masked
