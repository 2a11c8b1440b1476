"""The stance network, its two readers, and in-process LLM speed."""

import random
import re
import time

from common import command, each, header, row, rows_of, run_parts, write_rows

LLM = "google/flan-t5-large"
ABLATIONS = ["relations", "attention", "hashtags", "mentions", "names", "descriptions", "text_view"]
FILLER = {"the", "of", "is", "a", "real", "concern", "movement", "legalization", "change"}
METRIC = ["--metric", "f1_avg_by_target", "--markdown"]


def marked(rows):
    """A post names its target if it holds the first six letters of one of its key words."""

    def names_target(r):
        words = set(re.findall(r"\w+", r["target"].lower())) - FILLER
        return any(word[:6] in r["text"].lower() for word in words)

    return [r | {"names_target": "yes" if names_target(r) else "no"} for r in rows]


def network_of(folder, name, *files):
    if not (folder / name).exists():
        run = command("network", *files, "-o", folder / name)
        print(
            f"\n{run.messages.split('Wrote')[0][-1200:]}{run.seconds:.0f} s, {run.megabytes:.0f} "
            f"MB\n",
            flush=True,
        )
    return folder / name


def files_of(data, folder, name):
    """The network takes the test posts too, as in the paper. It never reads a label."""
    sizes = (None, None) if name == "sem16" else (1_200, 500)
    train = write_rows(
        folder / f"{name}-train.csv", rows_of(data, f"{name}/train", sample=sizes[0])
    )
    test = write_rows(
        folder / f"{name}-test.csv", marked(rows_of(data, f"{name}/test", sample=sizes[1]))
    )
    return train, test, network_of(folder, f"{name}-network", train, test)


def graph_model(name, ablations):
    def measure(data, folder):
        train, test, network = files_of(data, folder, name)
        methods = [
            "mvsd-gcn:graph_view=false",
            "mvsd-gcn",
            *(f"mvsd-gcn:{a}=false" for a in ablations),
        ]
        options = "--test", test, "--network", network, "--by", "names_target", *METRIC
        print(command("compare", train, *each("--method", methods), *options).output, flush=True)

    return measure


def prompts(data, folder):
    for name in ("sem16", "pstance"):
        train, _, network = files_of(data, folder, name)
        test = write_rows(folder / "500.csv", rows_of(data, f"{name}/test", sample=500))
        options = "--test", test, "--network", network, "--llm", LLM, *METRIC
        print(
            command("compare", train, *each("--method", ["prompt", "mvsd-llm"]), *options).output,
            flush=True,
        )


def made_up(data, folder):
    """Posts love or hate a meaningless tag, each a new one. Only a glossary tells its side."""
    rng, glossary = random.Random(0), []
    verbs = {"favor": ["I love", "Proud to back"], "against": ["I hate", "Down with"]}
    for name, count in (("train", 200), ("test", 100)):
        rows = []
        for _ in range(count):
            tag = "#" + "".join(rng.choice("bdgklmnrtvz") + rng.choice("aeiou") for _ in range(4))
            side, feeling = rng.choice(list(verbs)), rng.choice(list(verbs))
            glossary.append({"term": tag, "target": "the plan", "stance": side})
            label = "favor" if side == feeling else "against"
            rows.append(
                {
                    "text": f"{rng.choice(verbs[feeling])} {tag}",
                    "target": "the plan",
                    "label": label,
                }
            )
        write_rows(folder / f"{name}.csv", rows)
    options = (
        "--test",
        folder / "test.csv",
        "--glossary",
        write_rows(folder / "glossary.csv", glossary),
    )
    methods = each("--method", ["mvsd-gcn:graph_view=false", "mvsd-gcn"])
    print(
        command(
            "compare", folder / "train.csv", *methods, *options, "--set", "epochs=2", "--markdown"
        ).output
    )


def growth(data, folder):
    """A fast model labels the edges, so that the network's own cost shows."""
    posts = rows_of(data, "pstance/train")
    labelled = write_rows(folder / "labels.csv", posts[::40])
    command("train", labelled, "--method", "majority", "--no-zero-shot", "-o", folder / "judge")
    header("Posts", "Seconds", "Peak MB")
    for count in (10_000, 100_000):
        rows = [posts[n % len(posts)] for n in range(count)]
        rows = [r | {"text": f"{r['text']} {n} #tag{n // 4}"} for n, r in enumerate(rows)]
        options = "-o", folder / f"net{count}", "--model", folder / "judge", "--set", "tagger=none"
        run = command("network", write_rows(folder / "many.csv", rows), *options)
        row(f"{count:,}", f"{run.seconds:.1f}", f"{run.megabytes:.0f}")


def llm_speed(data, folder):
    """The plain loop gets our prompts and precision, in batches of 16, for up to 4 tokens."""
    import transformers

    import stancekit
    from stancekit.cli.process import tune
    from stancekit.core.labels import STANCES
    from stancekit.core.runtime import Runtime
    from stancekit.llm import prompts
    from stancekit.nn import device

    tune()
    rows, dtype = rows_of(data, "sem16/train", sample=96), device.choose(Runtime()).dtype
    asked = [
        prompts.stance(prompts.case(r["text"], stancekit.Target(r["target"]), STANCES), STANCES)
        for r in rows
    ]
    header("LLM", "Plain rows/s", "stancekit rows/s", "Ratio")
    for name, kind in (
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "CausalLM"),
        ("google/flan-t5-base", "Seq2SeqLM"),
    ):
        side = "left" if kind == "CausalLM" else "right"
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side=side)
        plain = getattr(transformers, f"AutoModelFor{kind}").from_pretrained(name, dtype=dtype)
        texts = [f"{request.instructions}\n\n{request.data}" for request in asked]
        if tokenizer.chat_template:
            turns = [[{"role": "user", "content": text}] for text in texts]
            texts = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        ours = stancekit.load(llm=name)
        stancekit.predict(["Warm up."], "it", model=ours)
        plain.generate(**tokenizer(texts[:1], return_tensors="pt"), max_new_tokens=4)
        started = time.perf_counter()
        for start in range(0, len(texts), 16):
            batch = tokenizer(texts[start : start + 16], padding=True, return_tensors="pt")
            plain.generate(**batch, max_new_tokens=4, do_sample=False)
        middle = time.perf_counter()
        stancekit.predict(rows, model=ours)
        rates = len(rows) / (middle - started), len(rows) / (time.perf_counter() - middle)
        row(name, *(f"{rate:.1f}" for rate in rates), f"{rates[1] / rates[0]:.1f}x")


if __name__ == "__main__":
    parts = {
        "sem16": graph_model("sem16", ABLATIONS),
        "pstance": graph_model("pstance", []),
        "prompts": prompts,
        "made-up": made_up,
        "growth": growth,
        "speed": llm_speed,
    }
    run_parts(__doc__, parts)
