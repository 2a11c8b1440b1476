"""The one place for atomic writes, locks and checkpoints."""

import copy
import hashlib
import json
import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from stancekit.core.errors import InputError, StancekitError

CHECKPOINT_FORMAT = 1


def home() -> Path:
    """The folder for what belongs to the user and to no one output, such as keys and caches."""
    folder = Path(os.environ.get("STANCEKIT_HOME") or user_data_path("stancekit"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def check_format(found: object, ours: int, what: object) -> None:
    if not isinstance(found, int) or found > ours:
        raise InputError(
            f"{what} has format {found}, and this version of stancekit reads up to {ours}.\n"
            "Upgrade stancekit."
        )


def _is_or_holds(path: Path, source: Path) -> bool:
    if source == Path("-"):
        with suppress(OSError):
            return os.path.samestat(os.fstat(0), path.stat())
    return source.exists() and (source.samefile(path) or path.resolve() in source.resolve().parents)


def check_suffix(path: Path, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        endings = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
        raise InputError(
            f"The name {path.name} does not tell which format to write.\nEnd it in {endings}."
        )


def without_folder(name: str) -> str:
    """For what users pass on, since a whole path can hold its owner's name."""
    return Path(name).name if Path(name).is_absolute() else name


def check_destination(path: Path, inputs: Iterable[Path] = (), folder: bool = False) -> None:
    """Refuse, before any work, an output that cannot or must not be written."""
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in. Create it.")
    if path.exists():
        if any(_is_or_holds(path, source) for source in inputs):
            raise InputError(f"Writing {path} would replace an input. Give -o another name.")
        if not (path.is_dir() if folder else path.is_file()):
            kind = "a folder" if folder else "an ordinary file"
            raise InputError(f"{path} exists and is not {kind}. Give -o another name.")
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"{path} cannot be written: permission denied. Give -o another place.")


def _flush(path: Path) -> None:
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb+") as opened:
                os.fsync(opened.fileno())


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a free name for a file or folder, which takes the place of `path` once it is whole."""
    path = path.resolve()
    draft = (scratch or path.parent) / f".draft-{uuid.uuid4().hex}"
    try:
        yield draft
        _flush(draft)
        if path.exists():
            shutil.copymode(path, draft)
        if path.is_dir():
            # No system replaces a full folder in one step, so the old one is moved aside first.
            old = path.rename(draft.with_name(f"{draft.name}-old"))
            draft.rename(path)
            _remove(old)
        else:
            draft.replace(path)
    finally:
        _remove(draft)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, "utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


@contextmanager
def _storing(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StancekitError(
            f"{path} cannot be written ({error}).\nFree some space, then run the command again."
        ) from error
    except sqlite3.DatabaseError as error:
        raise StancekitError(f"{path} is damaged ({error}).\nDelete it to start afresh.") from error


class Shelf:
    """Bytes under keys, in one SQLite file. Each `put` survives a kill, whole or not at all."""

    def __init__(self, path: Path) -> None:
        self.path, self._prefix = path, ""
        with _storing(path):
            self._database = sqlite3.connect(path, timeout=60, check_same_thread=False)
            found = self._database.execute("PRAGMA user_version").fetchone()[0]
            check_format(found, CHECKPOINT_FORMAT, path)
            if not found:
                self._database.execute("CREATE TABLE IF NOT EXISTS shelf (key TEXT UNIQUE, value)")
                self._database.execute(f"PRAGMA user_version = {CHECKPOINT_FORMAT}")

    def within(self, name: str) -> Shelf:
        """The same file, with keys of its own."""
        inner = copy.copy(self)
        inner._prefix = f"{self._prefix}{name}/"
        return inner

    def get(self, key: str) -> bytes | None:
        with _storing(self.path):
            row = self._database.execute(
                "SELECT value FROM shelf WHERE key = ?", (self._prefix + key,)
            ).fetchone()
        return row[0] if row else None

    def put(self, items: dict[str, bytes]) -> None:
        rows = ((self._prefix + key, value) for key, value in items.items())
        with _storing(self.path), self._database:
            self._database.executemany("REPLACE INTO shelf VALUES (?, ?)", rows)

    def close(self) -> None:
        self._database.close()


class Workspace:
    """The folder OUTPUT.partial, which one run at a time owns until it calls `finish`."""

    def __init__(self, output: Path) -> None:
        self.output = output
        self.folder = output.resolve().with_name(f"{output.resolve().name}.partial")
        self._lock = FileLock(self.folder / "lock", blocking=False)
        self._shelves: dict[str, Shelf] = {}
        self._finished = False

    def __enter__(self) -> Workspace:
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise StancekitError(
                f"Another run is writing {self.output}.\nWait for it, or give -o another name."
            ) from None
        except OSError as error:
            raise InputError(
                f"{self.output} cannot be written: {error.strerror}. Give -o another place."
            ) from error
        for left_by_a_kill in self.folder.glob(".draft-*"):
            _remove(left_by_a_kill)
        return self

    def checkpoint(self, job: Any) -> Shelf:
        """Each job has its own, so a changed job reuses nothing and a slip destroys nothing."""
        name = f"checkpoint-{fingerprint(job)[:32]}.sqlite"
        if name not in self._shelves:
            self._shelves[name] = Shelf(self.folder / name)
        return self._shelves[name]

    def finish(self) -> None:
        self._finished = True

    def __exit__(self, *exception: object) -> None:
        for shelf in self._shelves.values():
            shelf.close()
        if self._finished:
            for checkpoint in self.folder.glob("checkpoint-*"):
                checkpoint.unlink()
        self._lock.release()
        with suppress(OSError):
            if not any(self.folder.glob("checkpoint-*")):
                (self.folder / "lock").unlink(missing_ok=True)
                self.folder.rmdir()
