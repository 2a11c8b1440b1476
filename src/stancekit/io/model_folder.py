"""Model folders: a manifest, safetensors, JSON and a card. Never a pickle."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stancekit.core.errors import InputError, listing
from stancekit.core.version import __version__
from stancekit.io import store

FORMAT = 1
MANIFEST, CARD = "stancekit.json", "README.md"


def _damaged(folder: Path, detail: str) -> InputError:
    return InputError(f"The model in {folder} is damaged: {detail}.\nCopy or train it again.")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _sealed(manifest: Mapping[str, Any]) -> str:
    return store.fingerprint({key: value for key, value in manifest.items() if key != "sha256"})


@dataclass(frozen=True)
class Contents:
    """`files` may have names such as members/0/weights.safetensors, to hold other models."""

    manifest: dict[str, Any]
    files: dict[str, bytes]

    def inner(self, folder: str, manifest: dict[str, Any]) -> "Contents":
        """A model that this one holds, with its files in `folder`."""
        own = (name for name in self.files if name.startswith(f"{folder}/"))
        return Contents(
            manifest, {name.removeprefix(f"{folder}/"): self.files[name] for name in own}
        )

    def sealed(self) -> dict[str, Any]:
        digests = {name: _digest(data) for name, data in self.files.items()}
        manifest = {"format": FORMAT, "stancekit": __version__, **self.manifest, "files": digests}
        return manifest | {"sha256": _sealed(json.loads(json.dumps(manifest)))}


def check_destination(folder: Path, inputs: Sequence[Path] = ()) -> None:
    """Only an empty folder, or a model with nothing of the user's in it, may be replaced."""
    store.check_destination(folder, inputs, folder=True)
    if not folder.is_dir():
        return
    try:
        ours = {MANIFEST, CARD, *json.loads((folder / MANIFEST).read_bytes())["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    found = {p.relative_to(folder).as_posix() for p in folder.rglob("*") if not p.is_dir()}
    if others := found - ours - {".DS_Store"}:
        raise InputError(
            f"{folder} holds files that are no part of a stancekit model: "
            f"{listing(sorted(others), 3)}.\nGive -o another name."
        )


def write(folder: Path, contents: Contents, card: str) -> None:
    check_destination(folder)
    with store.atomic(folder) as draft:
        draft.mkdir()
        for name, data in contents.files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data)
        (draft / CARD).write_text(card, "utf-8")
        store.write_json(draft / MANIFEST, contents.sealed())


def read(folder: Path) -> Contents:
    if not (folder / MANIFEST).is_file():
        found = f"{folder} has no {MANIFEST}" if folder.exists() else f"There is no folder {folder}"
        raise InputError(
            f"{found}. --model takes a folder that stancekit train wrote.\n"
            "For a model from the Hugging Face Hub, use --backbone."
        )
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = manifest["format"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(folder, f"{MANIFEST} is not a manifest") from None
    store.check_format(version, FORMAT, folder)
    if manifest.get("sha256") != _sealed(manifest):
        raise _damaged(folder, f"{MANIFEST} has changed since it was saved")
    files = {}
    for name, digest in manifest["files"].items():
        path = folder / name
        if Path(name).is_absolute() or ".." in Path(name).parts or not path.is_file():
            raise _damaged(folder, f"{name} is missing")
        files[name] = path.read_bytes()
        if _digest(files[name]) != digest:
            raise _damaged(folder, f"{name} has changed since it was saved")
    own = ("format", "stancekit", "files", "sha256")
    return Contents({key: value for key, value in manifest.items() if key not in own}, files)
