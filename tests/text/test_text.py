from stancekit import Target
from stancekit.text import statements
from stancekit.text.markup import text_of_html
from stancekit.text.normalise import for_comparing, for_encoder
from stancekit.text.tables import plain_table, printable


def test_an_encoder_sees_words():
    post = "@CityHall trams &amp; buses #YesToTrams2030 https://example.org/a#B me@example.org"
    assert for_encoder(post) == "City Hall trams & buses Yes To Trams 2030 me@example.org"


def test_copies_of_a_post_compare_equal():
    assert for_comparing("RT @ann: More  TRAMS https://t.example/x") == for_comparing("more trams")
    assert for_comparing("https://example.org/a") != for_comparing("https://example.org/b")


def test_html_becomes_paragraphs():
    assert text_of_html("<p>a &lt;b&gt;<br>c</p><p>#<span>d</span></p>") == "a <b>\nc\n\n#d"


def test_a_codebook_entry_reaches_the_statement():
    target = Target("the plan", "A new tram line.", ("line 9",))
    assert statements.described(target) == "the plan (line 9; A new tram line)"
    assert "answers no" in statements.for_label(Target("Build it?"), "against")


def test_text_cannot_drive_the_terminal():
    assert "\x1b" not in printable("\x1b[2Jhi") + plain_table(["a", "b"], [["\x1b]0;x", "1"]])
