"""Targets, as users give them: phrases, Target objects and TOML codebooks."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path

from stancekit.core.errors import InputError, listing
from stancekit.core.post import Target

OneTarget = str | os.PathLike[str] | Target
Targets = OneTarget | Iterable[OneTarget] | None

_SHAPE = 'Write each as [[targets]] with name = "...", and optionally description and aliases.'


def _target(entry: object, path: Path) -> Target:
    if not isinstance(entry, dict):
        raise InputError(f"{path} has a target that is not a table.\n{_SHAPE}")
    if unknown := set(entry) - {"name", "description", "aliases"}:
        raise InputError(f"{path} has a target with the key {listing(sorted(unknown))}.\n{_SHAPE}")
    name, description = entry.get("name"), entry.get("description", "")
    aliases = entry.get("aliases", [])
    aliases = aliases if isinstance(aliases, list) else [aliases]
    if not isinstance(name, str) or not all(isinstance(t, str) for t in (description, *aliases)):
        raise InputError(
            f"{path} has a target with no name, or a value that is not text.\n{_SHAPE}"
        )
    return Target(name.strip(), description.strip(), tuple(aliases))


def read_codebook(path: Path) -> list[Target]:
    try:
        entries = tomllib.loads(path.read_text("utf-8-sig")).get("targets")
    except OSError as error:
        raise InputError(f"The codebook {path} cannot be opened: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.\n{_SHAPE}") from error
    if not entries or not isinstance(entries, list):
        raise InputError(f"{path} lists no targets.\n{_SHAPE}")
    return [_target(entry, path) for entry in entries]


def resolve_targets(given: Targets) -> list[Target]:
    items = [given] if isinstance(given, str | os.PathLike | Target) else given
    targets: dict[str, Target] = {}
    for item in [] if items is None else items:
        if isinstance(item, Target):
            found = [item]
        elif isinstance(item, os.PathLike) or str(item).lower().endswith(".toml"):
            found = read_codebook(Path(item))
        else:
            found = [Target(str(item).strip())]
        for target in found:
            if not target.name:
                raise InputError('A target is empty. Name one, such as -t "nuclear power".')
            if targets.setdefault(target.name, target) != target:
                raise InputError(f'The target "{target.name}" is defined twice. Keep one of them.')
    return list(targets.values())
