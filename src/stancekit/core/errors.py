"""Errors whose message is meant for the user: what was found, what was expected, what to do."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from types import ModuleType


class StancekitError(Exception):
    """Something that the user can mend, though their input and options were right."""

    exit_status = 1


class InputError(StancekitError, ValueError):
    """Bad usage or bad input."""

    exit_status = 2


def refuse_any(faults: Mapping[str, object]) -> None:
    """Raise the first message whose condition holds."""
    for message, holds in faults.items():
        if holds:
            raise InputError(f"{message}.")


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items for a message, cut short so that no input makes the message long."""
    names = [name if len(name := str(item)) <= 60 else f"{name[:57]}..." for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def optional(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that an extra provides."""
    try:
        return import_module(module)
    except ImportError as error:
        # A module's name on PyPI can be another project's.
        package = {"vision": "pillow", "ray": '"ray[data]"'}.get(extra, module)
        raise StancekitError(
            f"{purpose} needs the package {package}. Install it with: pip install {package}\n"
            f"It is part of the extra stancekit[{extra}]."
        ) from error
