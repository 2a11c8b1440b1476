"""The page in a model folder that tells a reader what the model is."""

import json
from collections.abc import Mapping
from typing import Any


def card(manifest: Mapping[str, Any]) -> str:
    """Users' labels and targets go in a code block, where no markup in them takes effect."""
    facts = {key: value for key, value in manifest.items() if key != "notes"}
    block = json.dumps(facts, indent=2, ensure_ascii=False).replace("\n", "\n    ")
    target = ' -t "TARGET"' if manifest["needs_target"] else ""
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
