"""Quality and time of training, beside the transformers Trainer."""

import json
import time

from common import command, header, points, row, rows_of, run_parts, write_rows

LABELS = ["favor", "against", "neutral"]
SCORES = ("f1_avg_by_target", "f1_avg", "macro_f1")


def plain_trainer(data, folder, manifest):
    """Every weight learns, with the Trainer's defaults, for our number of rows and epochs."""
    import torch
    import transformers

    import stancekit
    from stancekit.cli.process import tune
    from stancekit.core.runtime import Runtime
    from stancekit.nn import device

    tune()
    started = time.perf_counter()
    name, revision = manifest["backbone"]["name"], manifest["backbone"]["revision"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, revision=revision, num_labels=3, ignore_mismatched_sizes=True, dtype=torch.float32
    )

    def encoded(rows):
        return [
            {
                **tokenizer(r["text"], f"The author of this text supports {r['target']}."),
                "label": LABELS.index(r["label"]),
            }
            for r in rows
        ]

    hardware = device.choose(Runtime())
    settings = transformers.TrainingArguments(
        folder / "trainer",
        num_train_epochs=manifest["options"]["epochs"],
        per_device_train_batch_size=manifest["options"]["batch_size"],
        bf16=hardware.dtype == torch.bfloat16,
        use_cpu=hardware.device.type == "cpu",
        save_strategy="no",
        disable_tqdm=True,
    )
    rows = encoded(rows_of(data, "sem16/train", sample=manifest["training"]["rows"]))
    trainer = transformers.Trainer(model, settings, train_dataset=rows, processing_class=tokenizer)
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    seconds, test = time.perf_counter() - started, rows_of(data, "sem16/test")
    chosen = trainer.predict(encoded(test)).predictions.argmax(1)
    predictions = [r | {"predicted_stance": LABELS[c]} for r, c in zip(test, chosen, strict=True)]
    return seconds, stancekit.evaluate(test, predictions).to_dict()


def trained(folder, name, train, test, *options):
    run = command("train", train, "-o", folder / name, *options)
    scores = json.loads(command("evaluate", test, "--model", folder / name, "--json").output)
    by_target = [figures["macro_f1"] for figures in scores["per_target"].values()]
    figures = (
        *(scores[s] for s in SCORES),
        sum(by_target) / len(by_target),
        scores["calibration_error"],
    )
    row(name, *points(*figures), f"{run.seconds:.0f}", f"{run.megabytes:.0f}")
    return json.loads((folder / name / "stancekit.json").read_text())


def training_header():
    header("Run", *SCORES, "macro_f1 by target", "calibration_error", "Seconds", "Peak MB")


def sem16(data, folder):
    training_header()
    files = data / "sem16/train.csv", data / "sem16/test.csv"
    trained(folder, "sem16, tfidf", *files, "--method", "tfidf")
    trained(folder, "sem16", *files)


def trainer(data, folder):
    """Needs the part sem16, whose rows and epochs it takes."""
    manifest = json.loads((folder / "sem16" / "stancekit.json").read_text())
    seconds, scores = plain_trainer(data, folder, manifest)
    row("sem16, Trainer", *points(*(scores[s] for s in SCORES)), "", "", f"{seconds:.0f}", "")


def sampled(name, rows):
    def measure(data, folder):
        training_header()
        train = write_rows(folder / "train.csv", rows_of(data, f"{name}/train", sample=rows))
        trained(folder, name, train, data / name / "test.csv")

    return measure


def curve(data, folder):
    for labels in (32, 128):
        print(f"\n{labels} labels for each target:\n")
        options = "--method", "nli", "--method", "finetune", "--per-target", labels, "--seeds", 3
        files = data / "sem16/train.csv", "--test", data / "sem16/test.csv"
        print(command("compare", *files, *options, "--markdown").output, flush=True)


if __name__ == "__main__":
    parts = {
        "sem16": sem16,
        "trainer": trainer,
        "curve": curve,
        "pstance": sampled("pstance", 6_000),
        "covid19": sampled("covid19", None),
        "vast": sampled("vast", 1_000),
    }
    run_parts(__doc__, parts)
