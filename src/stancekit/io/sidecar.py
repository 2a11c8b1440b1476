"""The JSON file that stands beside a file of predictions and tells how it was made."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stancekit.core.errors import InputError
from stancekit.io import store

if TYPE_CHECKING:
    from stancekit.io.corpus import Corpus

FORMAT = 1
SUFFIX = ".stancekit.json"


def beside(predictions: Path) -> Path:
    return predictions.with_name(predictions.name + SUFFIX)


def write(path: Path, facts: dict[str, Any]) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    store.write_json(path, {"format": FORMAT, "created_at": now, **facts})


def read(predictions: Path) -> dict[str, Any] | None:
    if not (path := beside(predictions)).is_file():
        return None
    try:
        facts = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged.\nDelete it, or run predict again.") from error
    store.check_format(facts.get("format"), FORMAT, path)
    return facts


def rows_seen_in_training(predictions: "Corpus") -> list[int]:
    """The rows whose posts the model had learned from, as far as the sidecars still tell."""
    rows = []
    for path, part in zip(predictions.paths, predictions.parts, strict=False):
        if (facts := read(path)) and facts["counts"]["rows"] == part.size:
            rows += [part.start + row for row in facts["rows_seen_in_training"]]
    return rows
