import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stancekit.text import sentences


def split(document):
    language = sentences.language_of(document)
    paragraphs = sentences.paragraphs_of(document)
    return [own for text in paragraphs for own in sentences.sentences_of(text, language)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Sen. Ann B. Lee met Dr. Cho on Dec. 3.", "It cost $1.5 million!", "Why?"],
        ["이 법안은 반드시 통과되어야 합니다", "정부는 국민의 목소리를 들어야 한다."],
        ["قال د. أحمد إن الخطة جيدة، ولكنها مكلفة.", "هل توافق؟", "نعم"],
        ["Am 3. Mai hat der Rat die Bahn beschlossen.", "Wir halten das nicht für richtig."],
    ],
)
def test_each_language_is_split_by_its_own_rules(expected):
    assert [own.text for own in split(" ".join(expected))] == expected


@given(st.text('ab AB.?"“”‘’\n,é🚋', max_size=80))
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
    ("sentence", "width"),
    [
        ("정부는 새로운 KTX 노선에 대한 주민들의 의견을 먼저 듣고 예산을 다시 짜야 합니다.", 30),
        ("يجب على المجلس أن يستمع إلى سكان المدينة قبل أن يقرر مصير خط الترام الجديد.", 60),
        ("We Ask The Town Council And Mayor Lee To Vote On The New Tram Line In May.", 130),
    ],
)
def test_wrapped_lines_are_joined_in_any_script_and_on_a_wide_page(sentence, width):
    paragraph = " ".join([sentence] * 5)
    assert list(sentences.paragraphs_of(textwrap.fill(paragraph, width))) == [paragraph]
    assert list(sentences.paragraphs_of(f"{sentence}\n" * 3)) == [sentence] * 3


@pytest.mark.parametrize("sentence", ["यह योजना अच्छी है।", "یہ اچھا ہے۔", "Լավ է։", "Τι θέλει;"])
def test_every_script_has_its_sentence_end(sentence):
    assert sentences.is_finished(sentence) and not sentences.is_finished(sentence[:-1])


@pytest.mark.parametrize(
    ("paragraph", "quoted"),
    [
        ("‘We don’t agree. The workers’ pay is low.’ We go on.", [True, True, False]),
        ("'We don't agree. It is late.' We go on.", [True, True, False]),
        ("It is late. It is poor.” We go on.", [True, True, False]),
        ('It is late. It is poor." We go on.', [True, True, False]),
        ('The ‘Tram Act’ cut the workers’ pay in the ‘90s too. It’s a 12" rail.', [False, False]),
    ],
)
def test_single_and_unmatched_marks(paragraph, quoted):
    assert [own.is_quoted for own in split(paragraph)] == quoted


@pytest.mark.parametrize("sentence", ["‘We don’t agree.", "We don’t agree.’", "“We don’t agree."])
def test_a_loose_mark_is_removed(sentence):
    assert sentences.without_loose_quotes(sentence) == "We don’t agree."
