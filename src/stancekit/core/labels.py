"""Labels are data, mapped by name. Favor, against and neutral are only the default set."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from stancekit.core.errors import InputError, listing

FAVOR, AGAINST, NEUTRAL = STANCES = ("favor", "against", "neutral")

_SYNONYMS = {
    FAVOR: (
        "favor",
        "favour",
        "in favor",
        "in favour",
        "pro",
        "for",
        "support",
        "supports",
        "agree",
        "agreement",
    ),
    AGAINST: ("against", "con", "contra", "anti", "oppose", "opposes", "disagree", "disagreement"),
    NEUTRAL: ("neutral", "none", "neither", "no stance", "discuss", "unrelated"),
}
_STANCE_OF = {name: stance for stance, names in _SYNONYMS.items() for name in names}
MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def _plain(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
    return re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", name)


def canonical(name: str) -> str:
    """A label as the user typed it in an option."""
    return _STANCE_OF.get(_plain(name), _plain(name))


def map_labels(
    cells: Iterable[str], label_map: Mapping[str, str], where: str
) -> dict[str, str | None]:
    """The label that each distinct cell of one column stands for, or None where it is blank."""
    given = {_plain(str(cell)): _plain(label) for cell, label in label_map.items()}
    plain = {cell: _plain(cell) for cell in cells}
    if numbers := sorted({n for n in plain.values() if _NUMBER.fullmatch(n) and n not in given}):
        example = ",".join(f"{number}=LABEL" for number in numbers[:3])
        raise InputError(
            f"{where} holds the numbers {listing(numbers)}, and nothing says which label each is.\n"
            f"Map them with --label-map {example}, where LABEL is favor, against, neutral or a "
            "name of your own."
        )
    names = {cell: given.get(name, name) for cell, name in plain.items()}
    # "none" means neutral among stances, but not among labels such as none, mild and severe.
    found = set(names.values()) - MISSING
    sides = {FAVOR, AGAINST} <= set(map(_STANCE_OF.get, found))
    synonyms = _STANCE_OF if sides or found <= set(_STANCE_OF) else {}
    return {
        cell: None if name in MISSING else synonyms.get(name, name) for cell, name in names.items()
    }


def ordered(labels: Iterable[str]) -> tuple[str, ...]:
    """Distinct labels: the stances in their usual order, then any others alphabetically."""
    found = set(labels)
    return (*(label for label in STANCES if label in found), *sorted(found - set(STANCES)))


def are_stances(labels: Iterable[str]) -> bool:
    return {FAVOR, AGAINST} <= set(labels) <= set(STANCES)
