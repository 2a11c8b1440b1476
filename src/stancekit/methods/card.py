"""Tell a reader what a model is: the page in its folder, and how its training went."""

import json
from collections.abc import Mapping
from typing import Any

from stancekit.core.errors import counted, listing
from stancekit.text.tables import percent, plain_table

_FEW_DEV_ROWS = 100


def card(manifest: Mapping[str, Any]) -> str:
    """Users' labels and targets go in a code block, where no markup in them takes effect."""
    facts = {key: value for key, value in manifest.items() if key != "notes"}
    block = json.dumps(facts, indent=2, ensure_ascii=False).replace("\n", "\n    ")
    target = ' -t "TARGET"' if manifest["needs_target"] and "only_target" not in manifest else ""
    sections = [
        f"# A stancekit model: {manifest['method']}",
        "Use it with:",
        f"    stancekit predict posts.csv{target} --model THIS_FOLDER -o predictions.csv",
        *manifest.get("notes", ()),
        "## Settings",
        f"    {block}",
        "The folder holds what differs from the backbone, if there is one, which is fetched by its "
        "name and revision. Check the model on labelled posts of your own before you rely on it.",
    ]
    return "\n\n".join(sections) + "\n"


def training_report(manifest: Mapping[str, Any]) -> str:
    facts, method = manifest["training"], manifest["method"]
    scores = facts["dev_scores"]
    ours = scores[method]
    table = [[name, *map(percent, figures.values())] for name, figures in scores.items()]
    tally = listing(f"{size:,} {label}" for label, size in facts.get("labels", {}).items())
    lines = [
        *facts["notes"],
        f"Trained on {counted(facts['rows'], 'row')}{tally and f': {tally}'}.",
        plain_table([counted(facts["dev_rows"], "dev row"), *ours], table),
    ]
    advice = {
        "zero-shot": "Use predict without --model, or label more rows.",
        "majority": "Label more rows.",
    }
    lines += [
        f"On the dev rows, this model is no better than {name}. {advice[name]}"
        for name in advice
        if name != method and name in scores and ours["macro_f1"] <= scores[name]["macro_f1"]
    ]
    if facts["dev_rows"] < _FEW_DEV_ROWS:
        lines.append("With so few dev rows, these scores can be off by 10 points or more.")
    return "\n".join(lines)
