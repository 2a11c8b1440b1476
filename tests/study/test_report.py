from xml.etree import ElementTree

import pytest
from selenium.webdriver.common.by import By
from serving import chromium, wait_until
from support import fill_in, needs_browser, predicted_rows, write_csv

import stancekit

MARKUP = "<img src=x onerror=\"document.title='ran'\"></blockquote>"


def test_authors_are_left_out_unless_asked_for():
    rows = [
        r | {"text": f"@someone {r['text']} https://x.com/someone/1 a.org/someone someone@a.org"}
        for r in predicted_rows()
    ]
    page = stancekit.report(rows).to_html()
    assert "someone" not in page and "writer" not in page and "ncorrected" in page
    named = stancekit.report(rows, authors=True).to_html()
    assert "@someone" in named and "writer" in named
    with pytest.raises(stancekit.InputError, match="--authors"):
        stancekit.report(rows, by="Author")


@needs_browser
def test_the_page_shows_markup_as_text_and_saves_its_charts(command, tmp_path):
    arabic = "أنا أكره هذا المشروع كثيرا " * 4
    rows = [
        r
        | {"text": f"{arabic if r['predicted_stance'] == 'against' else MARKUP} {r['text']}"}
        | {"target": "<b>trams</b>", "region": f"<i>{r['region']}"}
        for r in predicted_rows()
    ]
    stancekit.sample(write_csv(tmp_path / "out.csv", rows), tmp_path / "s.xlsx", 200)
    fill_in(tmp_path / "s.xlsx", rows)
    run = command("report", "out.csv", "--gold", "s.xlsx", "--by", "region", "-o", "r.html")
    assert run.returncode == 0, run.stderr
    with chromium(tmp_path) as browser:
        browser.get((tmp_path / "r.html").as_uri())
        said = browser.find_element(By.TAG_NAME, "body").text
        for words in (
            MARKUP,
            "<b>trams</b>",
            "By month",
            "#loveit",
            "prediction-powered",
            "right %",
        ):
            assert words in said
        assert not browser.find_elements(By.CSS_SELECTOR, "img, i, script")
        assert browser.find_elements(By.CSS_SELECTOR, "blockquote[dir=rtl] mark")
        browser.find_elements(By.LINK_TEXT, "Save as SVG")[1].click()
        wait_until(browser, (tmp_path / "chart-1-2.svg").exists)
    assert len(ElementTree.parse(tmp_path / "chart-1-2.svg").findall(".//{*}polygon")) == 3


def test_one_answer_is_enough_for_a_page(tmp_path):
    stancekit.sample(rows := predicted_rows(), sheet := tmp_path / "s.csv", 100, by="region")
    assert "stay uncorrected" in stancekit.report(rows, fill_in(sheet, rows, 1)).to_html()
