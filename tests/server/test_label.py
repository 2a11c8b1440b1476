import shutil
import zipfile

import pytest
from selenium.webdriver.common.by import By
from serving import COMMAND, chromium, request, started, wait_until
from support import fill_in, needs_browser, predicted_rows, write_image

import stancekit
from stancekit.io import label_sheet

ROWS = predicted_rows(12)


def labelling(sheet, *words):
    return started(COMMAND, "label", sheet, "--no-browser", *words)


def step(address, **body):
    host, _, token = address.partition("/#")
    return request(host, "/step", body, Authorization=f"Bearer {token}")[1]


@pytest.fixture
def sheet(tmp_path):
    stancekit.sample(ROWS, tmp_path / "sheet.xlsx", 6)
    return tmp_path / "sheet.xlsx"


@needs_browser
def test_keys_label_skip_and_undo_and_a_kill_loses_nothing(tmp_path):
    text = "<img src=x onerror=\"document.title='ran'\"> " + "هذا نص عربي طويل جدا " * 5
    image = write_image(tmp_path / "a.png", "red").name
    rows = [r | {"text": f"{text}{n}", "images": image} for n, r in enumerate(ROWS)]
    stancekit.sample(rows, sheet := tmp_path / "sheet.xlsx", 6)
    with labelling(sheet) as (process, address), chromium() as browser:
        browser.get(address)
        post = browser.find_element(By.ID, "post")
        wait_until(browser, lambda: text in post.text)
        assert post.get_attribute("dir") == "rtl" and browser.title == "Label"
        assert [
            i.get_property("naturalWidth") for i in browser.find_elements(By.TAG_NAME, "img")
        ] == [40]
        for key in "1s23u1":
            before = post.text
            browser.find_element(By.TAG_NAME, "body").send_keys(key)
            wait_until(browser, lambda before=before: post.text != before)
        process.kill()
        process.wait()
        browser.find_element(By.TAG_NAME, "body").send_keys("2")
        wait_until(
            browser, lambda: "Nothing was saved" in browser.find_element(By.ID, "problem").text
        )
    assert label_sheet.read(sheet).answers() == ["favor", None, "against", "favor", None, None]


def test_two_coders_work_at_once_and_a_third_settles(sheet):
    with (
        labelling(sheet, "--coder", "Ann") as (_, ann),
        labelling(sheet, "--coder", "Bo") as (_, bo),
    ):
        for labels in (["favor", "favor"], ["against", "against"], ["favor", "neutral"]):
            for address, label in zip((ann, bo), labels, strict=True):
                row = step(address)["row"]
                assert not row["hint"]
                step(address, key=row["key"], label=label)
        host = ann.partition("/#")[0]
        assert request(host, "/step", {})[0] == request(host, "/start", {"code": "x"})[0] == 401
        assert "Ann" not in request(host, "/")[1]
    found = stancekit.label(sheet, page=False)
    assert (found.disputed, found.pairs[0].kappa) == (1, pytest.approx(0.5))
    with labelling(sheet, "--settle") as (_, third):
        row = step(third)["row"]
        assert row["hint"] == "Ann: favor. Bo: neutral."
        assert step(third, key=row["key"], label="neutral")["row"] is None
    assert label_sheet.read(sheet).answers()[:3] == ["favor", "against", "neutral"]


def test_a_suggestion_shows_on_training_sheets_only(command, sheet, tmp_path):
    assert "random sheet" in command("label", sheet, "--suggest", timeout=60).stderr
    stancekit.sample(ROWS, tmp_path / "hard.csv", 3, uncertain=True)
    with labelling(tmp_path / "hard.csv", "--suggest") as (_, address):
        assert step(address)["row"]["hint"].startswith("The model says")


def test_mailed_copies_merge_as_coders(sheet):
    copies = [fill_in(shutil.copy(sheet, sheet.with_stem(name)), ROWS) for name in ("ann", "bo")]
    found = stancekit.label(sheet, merge=copies, page=False)
    assert (found.coders, found.alpha, found.answered) == (["ann", "bo"], 1, 6)


def test_what_a_spreadsheet_added_is_kept_in_a_copy(sheet):
    fill_in(sheet, ROWS, 1)
    assert not list(sheet.parent.glob("*.before-*"))
    with zipfile.ZipFile(sheet, "a") as book:
        book.writestr("xl/comments1.xml", "<comments/>")
    theirs = sheet.read_bytes()
    fill_in(fill_in(sheet, ROWS, 2), ROWS)
    assert [copy.read_bytes() for copy in sheet.parent.glob("*.before-*")] == [theirs]


def test_answers_that_a_copy_came_with_are_no_agreement(sheet):
    copy = shutil.copy(fill_in(sheet, ROWS, 3), sheet.with_stem("bo"))
    found = stancekit.label(sheet, merge=[fill_in(copy, ROWS)], page=False)
    assert (found.answered, found.alpha) == (6, None)
