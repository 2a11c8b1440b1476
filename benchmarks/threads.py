"""Threads on public data, and prism on made-up pictures and authors."""

import random
import time

from common import command, each, header, row, rows_of, run_parts, write_rows
from PIL import Image, ImageDraw

METRIC = ["--metric", "f1_avg_by_target", "--markdown"]
WAYS = ["finetune:epochs=2,thread=false", "finetune:epochs=2,thread=true"]
SLOGANS = {
    "favor": [
        "WE LOVE {}",
        "YES TO {}",
        "MORE {} NOW",
        "SAVE OUR {}",
        "{} ARE GREAT",
        "SUPPORT {}",
    ],
    "against": [
        "WE HATE {}",
        "NO TO {}",
        "BAN {} NOW",
        "STOP THE {}",
        "{} ARE AWFUL",
        "DOWN WITH {}",
    ],
}
TRAINED_ON, UNSEEN = ["trams", "buses", "parks", "bridges"], ["ferries", "libraries", "windmills"]


def labelled_sample(data, folder, name, count):
    """Every row stays, as a thread, and a sample keeps its labels."""
    rows = rows_of(data, name)
    kept = set(random.Random(0).sample(range(len(rows)), min(count, len(rows))))
    rows = [r if place in kept else r | {"label": ""} for place, r in enumerate(rows)]
    return write_rows(folder / f"{name.replace('/', '-')}-{count}.csv", rows)


def compare(*words):
    print(command("compare", *words).output, flush=True)


def mtcsd(data, folder):
    train = labelled_sample(data, folder, "mtcsd/train", 1_400)
    dev = labelled_sample(data, folder, "mtcsd/dev", 400)
    for number, method in enumerate(WAYS):
        model = folder / f"mtcsd-{number}"
        run = command(
            "train", train, "--dev", dev, "--method", method, "--no-zero-shot", "-o", model
        )
        print(f"{method}, {run.seconds:.0f} s\n{run.messages[run.messages.index('Trained on') :]}")
        print(
            command("evaluate", data / "mtcsd/test.csv", "--model", model, "--by", "depth").output,
            flush=True,
        )


def few_labels(data, folder):
    files = data / "mtcsd/train.csv", "--test", labelled_sample(data, folder, "mtcsd/dev", 400)
    methods = each("--method", ["finetune:thread=false", "finetune:thread=true"])
    compare(*files, *methods, "--train-rows", 250, "--markdown")


def across(data, folder):
    pairs = each("--pairs", ["Donald Trump:Joe Biden", "Joe Biden:Donald Trump"])
    files = data / "mtcsd/train.csv", "--test", labelled_sample(data, folder, "mtcsd/test", 750)
    compare(
        *files, *pairs, "--method", "finetune:epochs=1,thread=true", "--train-rows", 200, *METRIC
    )


def rumours(data, folder):
    files = (
        data / "rumoureval/train.csv",
        "--test",
        labelled_sample(data, folder, "rumoureval/test", 300),
    )
    methods = [way.replace("epochs=2", "epochs=1") for way in WAYS]
    compare(*files, *each("--method", methods), "--train-rows", 250, "--markdown")


def picture(path, words, rng):
    paper, ink = rng.choice(
        [("white", "black"), ("navy", "white"), ("gold", "black"), ("darkred", "white")]
    )
    image = Image.new("RGB", (512, 320), paper)
    ImageDraw.Draw(image).text(
        (256, rng.randint(90, 230)), words, ink, anchor="mm", font_size=rng.randint(34, 42)
    )
    image.save(path)
    return path.name


def slogan_posts(folder, name, subjects):
    rng = random.Random(name)
    rows = [
        {
            "text": "Seen today.",
            "target": subject,
            "label": label,
            "images": picture(
                folder / f"{subject}-{label}-{n}.png", form.format(subject.upper()), rng
            ),
        }
        for subject in subjects
        for label, forms in SLOGANS.items()
        for n, form in enumerate(forms)
    ]
    return write_rows(folder / f"{name}.csv", rows)


def slogans(data, folder):
    """The test's slogans are about subjects that no training picture has."""
    train, test = (
        slogan_posts(folder, "slogans", TRAINED_ON),
        slogan_posts(folder, "unseen", UNSEEN),
    )
    methods = ["prism", "prism:intent=false", "prism:generation=0", "prism:images=false,epochs=1"]
    compare(train, "--test", test, *each("--method", methods), "--metric", "accuracy", "--markdown")


def author_posts(folder, name, count):
    """The judged post tells nothing, and the author's earlier one tells the stance."""
    rng, rows = random.Random(name), []
    for number in range(count):
        label, subject = list(SLOGANS)[number % 2], rng.choice(TRAINED_ON)
        earlier = rng.choice(SLOGANS[label]).format(subject).capitalize()
        unit = "days" if name == "authors" else "weeks"
        later = f"The council votes on {subject} in {number + 2} {unit}."
        post = {"author": f"{name}{number}", "target": subject}
        rows.append(post | {"text": earlier, "created_at": "2024-03-01", "label": ""})
        rows.append(post | {"text": later, "created_at": "2024-03-08", "label": label})
    return write_rows(folder / f"{name}.csv", rows)


def authors(data, folder):
    train, test = author_posts(folder, "authors", 48), author_posts(folder, "others", 40)
    methods = ["prism:epochs=1", "prism:history=true", "prism:persona=true,epochs=1"]
    compare(train, "--test", test, *each("--method", methods), "--metric", "accuracy", "--markdown")


def speed(data, folder):
    """The plain loop gets our prompts, precision and image size, and makes one pass for a row."""
    import torch
    import transformers

    import stancekit
    from stancekit.cli.process import tune
    from stancekit.core.runtime import Runtime
    from stancekit.llm import prompts
    from stancekit.nn import device
    from stancekit.nn.backbone import VISION

    tune()
    image = picture(folder / "root.png", "STOP THE TRAMS", random.Random(0))
    posts = [{"id": "root", "parent_id": "", "text": "Seen today.", "images": image}]
    replies = rows_of(data, "rumoureval/dev", sample=19)
    posts += [
        {"id": r["id"], "parent_id": "root", "text": r["text"], "images": ""} for r in replies
    ]
    dtype = device.choose(Runtime()).dtype
    processor = transformers.AutoProcessor.from_pretrained(VISION)
    plain = transformers.AutoModelForImageTextToText.from_pretrained(VISION, dtype=dtype)

    @torch.no_grad()
    def ask(post):
        case = prompts.case(
            post["text"],
            stancekit.Target("trams"),
            ours.labels,
            before=['Post replied to: "Seen today."'],
        )
        request = prompts.stance(case, ours.labels)
        parts = [
            {"type": "image"},
            {"type": "text", "text": f"{request.instructions}\n\n{request.data}"},
        ]
        text = processor.apply_chat_template(
            [{"role": "user", "content": parts}], add_generation_prompt=True
        )
        inputs = processor(
            text=text,
            images=[Image.open(folder / image)],
            do_image_splitting=False,
            return_tensors="pt",
        )
        plain(**inputs.to(dtype), logits_to_keep=1)

    ours = stancekit.load(method="prism:intent=false")
    stancekit.predict(["Warm up."], "it", model=ours)
    ask(posts[0])
    started = time.perf_counter()
    for post in posts:
        ask(post)
    middle = time.perf_counter()
    stancekit.predict(write_rows(folder / "thread.csv", posts), "trams", model=ours)
    seconds = middle - started, time.perf_counter() - middle
    header("Plain loop, s", "stancekit, s", "Ratio")
    row(*(f"{s:.1f}" for s in seconds), f"{seconds[0] / seconds[1]:.1f}x")


if __name__ == "__main__":
    parts = {
        "mtcsd": mtcsd,
        "few": few_labels,
        "across": across,
        "rumours": rumours,
        "slogans": slogans,
        "authors": authors,
        "speed": speed,
    }
    run_parts(__doc__, parts)
