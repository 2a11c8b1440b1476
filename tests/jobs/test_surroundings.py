import io
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from mock_llm import completion, failure
from PIL import Image
from support import Listener, labelled_rows, read_csv, write_csv, write_image

import stancekit
from stancekit import InputError
from stancekit.core import post
from stancekit.io import fetching, images

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def run(tmp_path, rows, model, **settings):
    (tmp_path / "data").mkdir(exist_ok=True)
    posts = write_csv(tmp_path / "data" / "in.csv", rows)
    summary = stancekit.predict_to(tmp_path / "out.csv", posts, "trams", model=model, **settings)
    return read_csv(tmp_path / "out.csv"), "\n".join(summary.notes)


def seen(model):
    return [[image.source for image in example.post.images] for example in model.examples]


THREAD = [
    {"id": "3", "text": "this", "parent_id": "2", "quote_of": "4"},
    {"id": "1", "text": "we love trams", "parent_id": "", "quote_of": ""},
    {"id": "2", "text": "this", "parent_id": "1", "quote_of": "gone"},
    {"id": "4", "text": "we hate trams", "parent_id": "gone", "quote_of": ""},
]


def test_a_reply_gets_its_thread_and_is_not_taken_for_a_repeat(tmp_path):
    model = Listener("thread")
    model.chunk_size = 3
    run(tmp_path, THREAD, model)
    first, _, second, _ = model.examples
    assert ([p.id for p in first.thread], first.quoted.id) == (["2", "1"], "4")
    assert ([p.id for p in second.thread], second.quoted) == (["1"], None)


def test_scores_by_depth():
    rows = [
        row | {"target": "trams", "label": "neutral" if row["id"] in "23" else "favor"}
        for row in THREAD
    ]
    groups = stancekit.evaluate(rows, model=Listener(), by="depth").per_group
    assert {name: (g["rows"], g["accuracy"]) for name, g in groups.items()} == {
        "depth 0": (1, 1),
        "depth 1": (2, 0.5),
        "depth 2": (1, 1),
    }


@pytest.mark.parametrize(
    "cell",
    [
        "a.png|b c.jpg",
        "a.png; b c.jpg",
        "a.png, b c.jpg",
        '["a.png", "b c.jpg"]',
        "['a.png', 'b c.jpg']",
    ],
)
def test_a_cell_may_list_images_in_any_usual_way(cell):
    assert [image.source for image in images.named_in(cell)] == ["a.png", "b c.jpg"]


def test_images_stay_inside_their_folders_and_bad_ones_are_counted(tmp_path):
    write_image(tmp_path / "data" / "good.png", "red")
    secret = write_image(tmp_path / "other" / "secret.png", "blue")
    (tmp_path / "data" / "link.png").symlink_to(secret)
    (tmp_path / "data" / "broken.png").write_bytes(secret.read_bytes()[:60])
    names = ["good.png", "../other/secret.png", str(secret), "link.png", "broken.png", "secret.png"]
    rows = [
        {"text": "", "images": names[0]},
        *({"text": f"so {n}", "images": n} for n in names[1:]),
    ]
    output, notes = run(
        tmp_path, [*rows, {"text": "", "images": "gone.png"}], model := Listener("images")
    )
    assert [row["status"] for row in output] == ["ok"] * 6 + ["empty"]
    assert seen(model) == [["good.png"]] + [[]] * 5
    assert all(
        part in notes
        for part in ("3 images", "outside", "1 image", "broken", "2 images", "missing")
    )
    run(tmp_path, rows, model := Listener("images"), image_root=tmp_path / "other")
    assert seen(model) == [[name] * (name != "broken.png") for name in names]


def test_a_run_that_ignores_images_says_so(tmp_path):
    write_image(tmp_path / "data" / "a.png", "red")
    output, notes = run(tmp_path, [{"text": "", "images": "a.png"}], Listener())
    assert output[0]["status"] == "empty" and "images were ignored" in notes


def test_a_changed_image_reuses_no_answer(tmp_path):
    rows = [{"text": "so " * 200, "images": "a.png"}, {"text": "boom " * 200, "images": ""}]
    for colour, asked in (("red", 2), ("red", 1), ("blue", 2)):
        write_image(tmp_path / "data" / "a.png", colour)
        run(tmp_path, rows, model := Listener("images", fails_on=["boom"]))
        assert len(model.examples) == asked


@pytest.fixture
def site(tmp_path):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if self.path == "/slow.png":
                time.sleep(1)
            else:
                super().do_GET()

        def log_message(self, *arguments):
            pass

    write_image(tmp_path / "site" / "a.png", "red")
    write_image(tmp_path / "site" / "big.bmp", "red", (200, 200))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_urls_are_fetched_only_on_request_once_and_within_limits(tmp_path, site, monkeypatch):
    monkeypatch.setattr(images, "MOST_BYTES", 10_000)
    monkeypatch.setattr(fetching, "SECONDS", 0.3)
    address, asked = site
    rows = [
        {"text": name, "images": f"{address}/{name}"}
        for name in ("a.png", "big.bmp", "slow.png", "gone.png")
    ]
    assert "--fetch-images" in run(tmp_path, rows, Listener("images"))[1] and not asked
    for _ in range(2):
        notes = run(tmp_path, rows, model := Listener("images"), fetch_images=True)[1]
        assert list(map(len, seen(model))) == [1, 0, 0, 0]
    assert asked.count("/a.png") == 1 and "larger than" in notes and "could not be fetched" in notes


def test_captions_give_a_text_model_sight_and_a_failed_one_gives_no_label(tmp_path, mock_llm):
    for colour in ("red", "blue"):
        write_image(tmp_path / "data" / f"{colour}.png", colour)
    rows = [
        {"id": "1", "text": "", "parent_id": "", "images": "red.png"},
        {"id": "2", "text": "a later reply", "parent_id": "1", "images": "red.png"},
    ]
    mock_llm.answer = lambda body: completion(
        "They love it." if "means" in str(body) else "A sign."
    )
    output, _ = run(tmp_path, rows, model := Listener("thread"), **mock_llm.settings)
    assert [(row["text"], row["predicted_stance"]) for row in output] == [
        ("", "favor"),
        ("a later reply", "favor"),
    ]
    assert model.examples[1].thread[0].text == " [Image: A sign. They love it.]"
    # One description, and an intent for each of its two places. The root's never sees the reply.
    assert sorted("a later reply" in str(body) for body in mock_llm.bodies) == [False, False, True]
    mock_llm.answer = lambda body: failure(500)
    rows.append({"id": "3", "text": "love", "parent_id": "", "images": "blue.png"})
    output, _ = run(tmp_path, rows, Listener(), **mock_llm.settings)
    assert [row["status"][:6] for row in output] == ["ok", "ok", "failed"]


def test_a_history_holds_earlier_days_alone(tmp_path):
    rows = [
        {"author": author, "created_at": f"2024-03-{time}Z", "text": text}
        for author, time, text in (
            ("ann", "09T10:00", "later"),
            ("ann", "02T10:00", "judged"),
            ("ann", "02T08:00", "same day"),
            ("ann", "01T23:00", "earlier"),
            ("bob", "01T09:00", "another's"),
        )
    ]
    more = write_csv(
        tmp_path / "more.csv",
        [rows[3], rows[0] | {"author": "@Ann", "created_at": "2023-01-01T00:00Z", "text": "old"}],
    )
    _, notes = run(tmp_path, rows, model := Listener("history"), history=more)
    histories = {e.post.text: [p.text for p in e.history] for e in model.examples}
    assert histories["judged"] == ["old", "earlier"] and histories["another's"] == []
    assert "1 post had no earlier post" in notes
    with pytest.raises(InputError, match="--history is read by"):
        run(tmp_path, rows, Listener(), history=more)
    with pytest.raises(InputError, match="--date-column"):
        run(tmp_path, [{"author": "ann", "text": "so"}], Listener("history"))


def test_finetune_learns_that_a_reply_which_disagrees_turns_its_parent_round(tiny_deberta):
    def threads(count, seed):
        roots = labelled_rows(count, seed, {"favor": "love", "against": "hate"})
        other = {"favor": "against", "against": "favor"}
        roots = [
            root | {"text": f"{'love' if root['label'] == 'favor' else 'hate'} {root['id']}"}
            for root in roots
        ]
        return [root | {"parent_id": None, "label": None} for root in roots] + [
            root
            | {"id": f"{root['id']}{word}", "text": word, "parent_id": root["id"], "label": label}
            for root in roots
            for word, label in (("again", root["label"]), ("opposes", other[root["label"]]))
        ]

    def accuracy(options):
        method = f"finetune:rate=0.01,epochs=15{options}"
        model = stancekit.train(
            threads(100, 0), method=method, backbone=tiny_deberta, zero_shot=False, precision="fp32"
        )
        return stancekit.evaluate(threads(30, 1), model=model).accuracy

    assert accuracy(",thread=true") > 0.9
    # So few replies are read alone, unless threads are asked for.
    assert accuracy(",epochs=2") < 0.65


def test_a_prompt_marks_the_post_to_judge(mock_llm):
    stancekit.predict(THREAD, "trams", options={"thread": True}, **mock_llm.settings)
    [asked] = [
        text
        for body in mock_llm.bodies
        if "Quoted post" in (text := body["messages"][-1]["content"])
    ]
    lines = [
        'First post: "we love trams"',
        'Post replied to: "this"',
        'Quoted post: "we hate trams"',
    ]
    assert asked.startswith("\n".join([*lines, 'Post: "this"', 'Judge "Post" alone']))


def test_a_deep_thread_keeps_its_root():
    rows = [{"id": n, "text": f"post {n}", "parent_id": n - 1} for n in range(60)]
    stancekit.predict(rows, "trams", model=(model := Listener("thread")))
    assert [p.id for p in model.examples[-1].thread][::15] == ["58", "0"]


def test_an_image_of_16_bits_keeps_its_shades(tmp_path):
    Image.new("I;16", (8, 8), 32_768).save(path := tmp_path / "a.png")
    prepared = Image.open(io.BytesIO(images.for_a_model(post.Image("a.png", path))))
    assert prepared.getpixel((0, 0)) == pytest.approx((127, 127, 127), abs=2)


def test_deleted_authors_and_reposts_make_no_history():
    rows = [
        {
            "author": author,
            "created_at": f"2024-03-0{day}",
            "text": f"{author} {day}",
            "repost_of": repost,
        }
        for author, repost in (("[deleted]", None), ("ann", "7"))
        for day in (1, 2)
    ]
    stancekit.predict(rows, "trams", model=(model := Listener("history")))
    assert [example.history for example in model.examples] == [()] * 4
