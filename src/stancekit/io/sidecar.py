"""The JSON file that stands beside a file of predictions and tells how it was made."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from stancekit.core.errors import InputError
from stancekit.io import store

FORMAT = 1
SUFFIX = ".stancekit.json"


def beside(predictions: Path) -> Path:
    return predictions.with_name(predictions.name + SUFFIX)


def write(path: Path, facts: dict[str, Any], training_rows: frozenset[int]) -> None:
    packed = b64encode(np.array(sorted(training_rows), "<u8").tobytes()).decode()
    now = datetime.now(UTC).isoformat(timespec="seconds")
    store.write_json(path, {"format": FORMAT, "created_at": now, **facts, "training_rows": packed})


def read(predictions: Path) -> dict[str, Any] | None:
    if not (path := beside(predictions)).is_file():
        return None
    try:
        facts = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged.\nDelete it, or run predict again.") from error
    store.check_format(facts.get("format"), FORMAT, path)
    return facts


def training_rows(predictions: Iterable[Path]) -> frozenset[int]:
    """Digests of the rows that the models behind these files had learned from."""
    packed = b"".join(
        b64decode((read(path) or {}).get("training_rows", "")) for path in predictions
    )
    return frozenset(np.frombuffer(packed, "<u8").tolist())
