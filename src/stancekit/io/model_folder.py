"""Folders that hold a model or a network: a manifest, safetensors and JSON. Never a pickle."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stancekit.core.errors import InputError, listing
from stancekit.core.version import __version__
from stancekit.io import store


@dataclass(frozen=True)
class Kind:
    """`for_people` are files that stancekit writes and never reads."""

    noun: str
    manifest: str
    format: int
    for_people: tuple[str, ...]
    advice: str


#: The one file of a model that people may correct in place.
GLOSSARY = "glossary.csv"
MODEL = Kind(
    "model",
    "stancekit.json",
    1,
    ("README.md",),
    "--model takes a folder that stancekit train wrote. For a model on the Hub, use --backbone.",
)
NETWORK = Kind(
    "network",
    "network.json",
    1,
    ("entities.csv", "post_edges.csv", "target_edges.csv", "network.graphml", "network.html"),
    "--network takes a folder that stancekit network wrote.",
)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _seal(manifest: Mapping[str, Any]) -> str:
    return store.fingerprint({key: value for key, value in manifest.items() if key != "sha256"})


@dataclass(frozen=True)
class Contents:
    manifest: dict[str, Any]
    files: dict[str, bytes]

    def files_in(self, folder: str) -> dict[str, bytes]:
        """The files, named for a place inside another model. Its `inner` takes them out again."""
        return {f"{folder}/{name}": data for name, data in self.files.items()}

    def inner(self, folder: str, manifest: dict[str, Any]) -> Contents:
        own = (name for name in self.files if name.startswith(f"{folder}/"))
        return Contents(
            manifest, {name.removeprefix(f"{folder}/"): self.files[name] for name in own}
        )

    def sealed(self, kind: Kind = MODEL) -> dict[str, Any]:
        digests = {name: digest(data) for name, data in self.files.items()}
        manifest = {
            "format": kind.format,
            "stancekit": __version__,
            **self.manifest,
            "files": digests,
        }
        return manifest | {"sha256": _seal(json.loads(json.dumps(manifest)))}


def check_destination(folder: Path, inputs: Sequence[Path] = (), kind: Kind = MODEL) -> None:
    """Only an empty folder, or one of ours with nothing of the user's in it, may be replaced."""
    store.check_destination(folder, inputs, folder=True)
    if not folder.is_dir():
        return
    try:
        digests = dict(json.loads((folder / kind.manifest).read_bytes())["files"])
        ours = {kind.manifest, *kind.for_people, *digests}
    except OSError, ValueError, KeyError, TypeError:
        digests, ours = {}, set()
    found = {p.relative_to(folder).as_posix() for p in folder.rglob("*") if not p.is_dir()}
    if others := found - ours - {".DS_Store"}:
        raise InputError(
            f"{folder} holds files that are no part of a stancekit {kind.noun}: "
            f"{listing(sorted(others), 3)}.\nGive -o another name."
        )
    for name in (name for name in found if Path(name).name == GLOSSARY):
        if digest((folder / name).read_bytes()) != digests[name]:
            raise InputError(
                f"{folder / name} holds corrections, which a new {kind.noun} there would replace.\n"
                "Give -o another name, and pass that file to --glossary."
            )


def write(
    folder: Path, contents: Contents, for_people: dict[str, bytes], kind: Kind = MODEL
) -> None:
    check_destination(folder, kind=kind)
    with store.atomic(folder) as draft:
        for name, data in (contents.files | for_people).items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data)
        store.write_json(draft / kind.manifest, contents.sealed(kind))


def read(folder: Path, kind: Kind = MODEL) -> Contents:
    def damaged(detail: str) -> InputError:
        return InputError(
            f"The {kind.noun} in {folder} is damaged: {detail}.\nCopy or make it again."
        )

    if not (folder / kind.manifest).is_file():
        found = (
            f"{folder} has no {kind.manifest}"
            if folder.exists()
            else f"There is no folder {folder}"
        )
        raise InputError(f"{found}.\n{kind.advice}")
    try:
        manifest = json.loads((folder / kind.manifest).read_bytes())
        version = manifest["format"]
    except ValueError, KeyError, TypeError, RecursionError:
        raise damaged(f"{kind.manifest} is not a manifest") from None
    store.check_format(version, kind.format, folder)
    if manifest.get("sha256") != _seal(manifest):
        raise damaged(f"{kind.manifest} has changed since it was saved")
    files = {}
    for name, expected in manifest["files"].items():
        path = folder / name
        if Path(name).is_absolute() or ".." in Path(name).parts or not path.is_file():
            raise damaged(f"{name} is missing")
        files[name] = path.read_bytes()
        if digest(files[name]) != expected and path.name != GLOSSARY:
            raise damaged(f"{name} has changed since it was saved")
    own = ("format", "stancekit", "files", "sha256")
    return Contents({key: value for key, value in manifest.items() if key not in own}, files)
