import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import COMMAND, chromium, request, started, wait_until
from support import labelled_rows, needs_browser

import stancekit
from stancekit import InputError

SERVER = """
import time, stancekit
from support import KeywordModel

class Telling(KeywordModel):
    def predict(self, batch, context=None):
        time.sleep(1.5 if "slowly" in batch[0].post.text else 0.02)
        answers = super().predict(batch)
        answers.decided_by[:] = f"a batch of {len(batch)}"
        return answers

stancekit.serve(Telling(fails_on=["boom"]), port=0, ready=lambda at: print(at, flush=True))
"""
TOKEN = "a-secret-of-some-length"


def serving(**environment):
    return started(sys.executable, "-c", SERVER, **environment)


@pytest.fixture(scope="module")
def address():
    with serving() as (_, address):
        yield address


def ask(address, *posts, **headers):
    return request(address, "/predict", {"posts": posts, "target": "trams"}, **headers)


def test_each_post_and_target_gets_a_row_and_a_failure_gets_no_label(address):
    posts = ["we love it", {"id": 7, "text": "boom"}, {"text": " ", "target": "roads"}]
    _, found = request(address, "/predict", {"posts": posts, "target": ["trams", "parks"]})
    rows = [
        (r["id"], r["target"], r["predicted_stance"], r["status"]) for r in found["predictions"]
    ]
    assert rows == [
        ("1", "trams", "favor", "ok"),
        ("1", "parks", "favor", "ok"),
        ("7", "trams", None, "failed: boom"),
        ("7", "parks", None, "failed: boom"),
        ("3", "roads", None, "empty"),
    ]


def test_concurrent_requests_share_batches_and_keep_their_own_answers(address):
    rows = labelled_rows(200)
    with ThreadPoolExecutor(32) as pool:
        replies = pool.map(lambda r: ask(address, {"id": r["id"], "text": r["text"]}), rows)
        found = [reply["predictions"][0] for _, reply in replies]
    assert [(r["id"], r["predicted_stance"]) for r in found] == [
        (r["id"], r["label"]) for r in rows
    ]
    assert max(int(row["decided_by"].split()[-1]) for row in found) > 4


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 422),
        (b"\xff\xfe{", 400),
        (b"[" * 100_000, 400),
        (b'{"posts": ["\\ud83d"], "target": "it"}', 422),
        (b'{"posts": [NaN], "target": {"a": Infinity}}', 422),
        ({"posts": ["a"]}, 422),
        ({"posts": ["a"], "target": "it", "model": "other"}, 422),
        ({"posts": [{"text": "a", "images": "a.png"}], "target": "it"}, 422),
        ({"posts": ["a"] * 600, "target": ["one", "two"]}, 413),
        ({"posts": ["a" * 90_000] * 12, "target": "it"}, 413),
    ],
    ids=range(10),
)
def test_a_bad_request_gets_a_clear_refusal(address, body, status):
    found, reply = request(address, "/predict", body)
    assert found == status and len(reply["detail"]) < 300


def test_a_target_is_text_even_if_it_looks_like_a_file(address):
    _, found = request(address, "/predict", {"posts": ["we love it"], "target": "pyproject.toml"})
    assert found["predictions"][0]["target"] == "pyproject.toml"


def test_pages_of_other_sites_are_turned_away(address):
    assert ask(address, "a", Host="example.org")[0] == 403
    assert ask(address, "a", Content_Type="text/plain")[0] == 415


def test_a_full_queue_gets_503_and_a_stop_lets_waiting_requests_finish():
    with serving() as (process, address), ThreadPoolExecutor(5) as pool:
        waiting = []
        for text in ["slowly", "a", "b", "c"]:
            waiting.append(pool.submit(ask, address, text, *["a"] * 999))
            while request(address, "/health")[1]["waiting"] < 1_000 * len(waiting):
                time.sleep(0.01)
        assert ask(address, *["a"] * 100)[0] == 503
        process.send_signal(signal.SIGTERM)
        assert [reply.result()[0] for reply in waiting] == [200] * 4
        process.wait(30)


def test_any_address_but_loopback_needs_a_token(monkeypatch):
    monkeypatch.delenv("STANCEKIT_TOKEN", raising=False)
    with pytest.raises(InputError, match="STANCEKIT_TOKEN"):
        stancekit.serve(host="0.0.0.0")
    with serving(STANCEKIT_TOKEN=TOKEN) as (_, address):
        given = [{}, {"Authorization": "Bearer é"}, {"Authorization": f"Bearer {TOKEN}"}]
        assert [ask(address, "a", **headers)[0] for headers in given] == [401, 401, 200]
        assert set(request(address, "/openapi.json")[1]["paths"]) >= {"/predict", "/explain"}


@needs_browser
def test_the_command_serves_a_page_that_judges_a_post(tmp_path):
    stancekit.train(labelled_rows(60), method="tfidf", zero_shot=False, output=tmp_path / "m")
    words = COMMAND, "serve", "--model", tmp_path / "m", "--port", 0
    with started(*words) as (_, address), chromium() as page:
        page.get(address)
        page.find_element("id", "post").send_keys(post := "<img src=x> we hate trams")
        page.find_element("id", "target").send_keys("trams\n")
        wait_until(page, lambda: "against" in page.find_element("id", "verdict").text)
        assert page.find_element("id", "words").text == post
        assert "hate" in [mark.text for mark in page.find_elements("tag name", "mark")]
        assert not page.find_elements("tag name", "img")
