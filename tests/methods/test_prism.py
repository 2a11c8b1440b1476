import io

import numpy as np
import pytest
import torch
import transformers
from mock_llm import completion, failure
from PIL import Image, ImageDraw
from support import labelled_rows, write_csv, write_image

import stancekit
from stancekit import InputError
from stancekit.core.runtime import Runtime
from stancekit.llm.chat import Request
from stancekit.llm.client import Llm
from stancekit.llm.sight import Sight
from stancekit.methods.prism import cases, fitting

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"zero_shot": False, "precision": "fp32"}


def coloured(folder, count, start=0):
    """One text for all, and a picture whose colour tells the stance."""
    rows = []
    for n in range(start, start + count):
        label, colour = (("favor", (n, 220, 0)), ("against", (220, 0, n)))[n % 2]
        write_image(folder / f"{n}.png", colour)
        rows.append({"text": "so here", "target": "trams", "label": label, "images": f"{n}.png"})
    return write_csv(folder / f"from{start}.csv", rows)


def test_it_learns_from_images_and_is_at_chance_without_them(tiny_vision, tmp_path):
    train, test = coloured(tmp_path, 24), coloured(tmp_path, 10, 100)
    methods = [
        f"prism:intent=false,generation=0,epochs=5,rate=0.02,images={on}" for on in (True, False)
    ]
    found = stancekit.compare(train, methods, test=test, backbone=tiny_vision, precision="fp32")
    assert [result.mean["accuracy"] for result in found.results] == [1, 0.5]


def test_encoded_images_give_what_the_plain_model_gives_and_are_encoded_once(
    tiny_vision, monkeypatch
):
    def picture(colour):
        Image.new("RGB", (32, 32), colour).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    encoded, encode = [], Sight._encoded
    monkeypatch.setattr(Sight, "_encoded", lambda *given: encoded.append(1) or encode(*given))
    red, blue, labels = picture("red"), picture("blue"), ("favor", "against")
    shown = [(red,), (red, blue), (), (blue, red)]
    requests = [Request("we", "love so " * n, labels, images=own) for n, own in enumerate(shown)]
    llm = Llm(Runtime(llm=str(tiny_vision), precision="fp32"), "")
    replies = llm.ask(requests)
    assert len(encoded) == 2
    processor = transformers.AutoProcessor.from_pretrained(tiny_vision)
    plain = transformers.AutoModelForImageTextToText.from_pretrained(tiny_vision)
    for request, reply in zip(requests, replies, strict=True):
        images = [Image.open(io.BytesIO(data)) for data in request.images] or None
        inputs = processor(
            text=llm._backend._text(request),
            images=images,
            do_image_splitting=False,
            add_special_tokens=False,
            return_tensors="pt",
        )
        logits = plain(**inputs).logits[
            0, -1, processor.tokenizer.convert_tokens_to_ids(list(labels))
        ]
        np.testing.assert_allclose(reply.probabilities, logits.softmax(0).detach(), atol=1e-4)


def authors(count):
    return [
        row
        | {
            "author": f"author{n}",
            "created_at": f"2024-03-0{day}T12:00Z",
            "text": text,
            "id": f"{n}-{day}",
            "label": label,
        }
        for n, row in enumerate(labelled_rows(count))
        for day, text, label in (
            (1, f"earlier {n}", None),
            (2, row["text"], row["label"]),
            (3, "FUTURE", None),
        )
    ]


def test_both_losses_fall_and_the_reply_task_never_sees_its_post(
    tiny_vision, tmp_path, monkeypatch
):
    write_image(tmp_path / "a.png", "red")
    rows = write_csv(tmp_path / "in.csv", [row | {"images": "a.png"} for row in labelled_rows(24)])
    losses, run = [], fitting.Fitting.run

    def measured(self):
        def both():
            with torch.no_grad():
                return [
                    np.mean([loss(n).item() for n in range(12)])
                    for loss in (self.stance_loss, self.reply_loss)
                ]

        before, changes = both(), run(self)
        losses.extend(zip(before, both(), strict=True))
        return changes

    tasks, task = [], cases.Case.reply_task
    monkeypatch.setattr(fitting.Fitting, "run", measured)
    monkeypatch.setattr(
        cases.Case,
        "reply_task",
        lambda case: tasks.append((case.example, task(case))) or task(case),
    )
    stancekit.train(
        rows, method="prism:epochs=6,rate=0.01,intent=false", backbone=tiny_vision, **QUICK
    )
    assert [after < 0.95 * before for before, after in losses] == [True, True]
    assert all(e.label in r.data and e.post.text not in r.data and not r.images for e, r in tasks)


def test_a_persona_alone_moves_a_trained_model_and_holds_no_later_post_label_or_name(
    tiny_vision, tmp_path, mock_llm
):
    write_image(tmp_path / "a.png", "red")
    rows = write_csv(tmp_path / "in.csv", [row | {"images": "a.png"} for row in authors(15)])
    mock_llm.answer = lambda body: completion(
        "A sign." if "Rate a trait" not in str(body) else "5" if "cheerful" in str(body) else "1"
    )
    model = stancekit.train(
        rows,
        method="prism:persona=true,epochs=1",
        backbone=tiny_vision,
        **QUICK,
        **mock_llm.settings,
    )
    said = [
        part["text"]
        for body in mock_llm.bodies
        for part in body["messages"][-1]["content"]
        if "text" in part
    ]
    assert any("earlier 3" in text for text in said)
    assert not [
        text
        for text in said
        for word in ("FUTURE", "favor", "against", "neutral", "author3")
        if word in text
    ]

    def share(earlier):
        posts = [
            {"author": "ann", "created_at": f"2024-03-0{n}", "text": text}
            for n, text in ((1, earlier), (2, "so"))
        ]
        return stancekit.predict(posts, "trams", model=model)["p_favor"][1].as_py()

    assert share("cheerful") != share("gloomy") == share("sullen")
    mock_llm.answer = lambda body: failure(500)
    assert share("unheard of") is None


def test_it_runs_untrained_through_a_server_and_personas_are_off_unless_asked_for(
    tmp_path, mock_llm
):
    write_image(tmp_path / "a.png", "red")
    rows = [
        {
            "id": n,
            "author": "ann",
            "created_at": f"2024-03-0{n}",
            "text": text,
            "parent_id": parent,
            "images": image,
        }
        for n, text, parent, image in ((1, "", "", "a.png"), (2, "so true", 1, ""))
    ]
    mock_llm.answer = lambda body: completion("favor" if "stance" in str(body) else "A sign.")
    table = stancekit.predict(
        write_csv(tmp_path / "in.csv", rows), "trams", method="prism", **mock_llm.settings
    )
    assert table["predicted_stance"].to_pylist() == ["favor"] * 2 and len(mock_llm.bodies) == 4
    [reply] = [str(body) for body in mock_llm.bodies if "so true" in str(body)]
    assert 'Image 1 belongs to: Post replied to, by the same author. It shows: "A sign."' in reply
    assert "data:image/jpeg" in reply and "traits" not in reply


def test_a_backbone_that_cannot_see_is_refused(tiny_causal):
    with pytest.raises(InputError, match="no image-text model"):
        stancekit.load(method="prism", backbone=tiny_causal)


@pytest.mark.real_weights
def test_real_weights_read_a_slogan_into_its_caption(tmp_path):
    ImageDraw.Draw(picture := Image.new("RGB", (400, 200), "white")).text(
        (20, 70), "STOP THE TRAMS", "black", font_size=44
    )
    picture.save(tmp_path / "a.png")
    posts = write_csv(tmp_path / "in.csv", [{"text": "", "images": "a.png"}])
    llm = "HuggingFaceTB/SmolVLM-256M-Instruct"
    [row] = stancekit.explain(posts, "trams", method="nli", llm=llm).rows
    assert "stop the trams" in row.text.lower() and row.predicted_stance == "against"
    assert stancekit.predict(posts, "trams", method="prism")["status"].to_pylist() == ["ok"]
