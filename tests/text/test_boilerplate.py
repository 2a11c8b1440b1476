import pytest

from stancekit.text import boilerplate


@pytest.mark.parametrize(
    ("line", "dateline"),
    [
        ("WASHINGTON, D.C. - The bill is good.", "WASHINGTON, D.C. - "),
        ("LONDON (Wire) -- The bill is good.", "LONDON (Wire) -- "),
        ("[서울=통신] 정부는 답해야 한다.", "[서울=통신] "),
        ("WASHINGTON, DC The bill is good.", "WASHINGTON, DC "),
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
        ("The townâs plan is good.", "broken characters"),
        ("The town=s plan is good.", "broken characters"),
        ("The town\\'s plan is good.", "broken characters"),
        ("$2 million Tram Line: It will be built.", "heading or fragment"),
        ("Town Hall, 12 West Main Street, Springfield.", "contact or notice"),
        ("Tram Line - $6 million to lay rails.", "heading or fragment"),
        ("Respectfully yours, Ann B. Lee", "salutation or signature"),
        ("For more information, ask the clerk.", "contact or notice"),
        ("The plan is online at trams.gov.", "contact or notice"),
        ("The clerk is on (202) 555-0100.", "contact or notice"),
        ("للتواصل: المكتب الإعلامي.", "contact or notice"),
        ("Lee issued the following statement on the vote.", "contact or notice"),
        ("$5 million for a bridge that will carry trams.", "heading or fragment"),
        ("10:15 - Lee talks about trams.", "heading or fragment"),
        ("and so it failed.", "heading or fragment"),
        ("The 2004-2005 budget cost $1,200-1500 a head.", None),
        ("우리는 이 법안에 반대한다", None),
    ],
)
def test_faults(sentence, fault):
    assert boilerplate.fault_of(sentence, True, True) == fault


@pytest.mark.parametrize(
    "sentence",
    [
        "Respectfully, I disagree with the mayor.",
        "Yours is the worst plan of all.",
        "We asked for more information and got none.",
        "The launch of healthcare.gov was a disgrace.",
        "The plan will cost 500-1000 jobs.",
        "نحتاج إلى طرق أفضل للتواصل مع الناس.",
        "$5 billion for a wall is a waste.",
        "eBay should pay its taxes.",
        "He lives in a château on our money.",
    ],
)
def test_opinions_that_resemble_boilerplate_are_kept(sentence):
    assert boilerplate.fault_of(sentence, True, True) is None
