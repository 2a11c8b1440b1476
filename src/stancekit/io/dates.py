"""Read times as people and platforms write them. A time with no zone is UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from stancekit.core.answers import Array
from stancekit.core.errors import InputError

_DAY_AND_MONTH = re.compile(r"\s*(\d{1,2})[/-](\d{1,2})[/-](?:\d{4}|\d{2})\b")
_DOTTED = re.compile(r"\d{1,2}\. ?\d{1,2}\. ?\d{2,4}\b")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_ZONE_NAME = re.compile(r"\b(?!UTC|GMT)[A-Z]{1,3}[SDE]T\b")
_CLOCK = (
    r"^(?P<day>(?:[^:]*[ T,])?\d{1,2}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d)(?:\.\d+)?)?(?P<zone>(?:[^\d:.,].*)?)$"
)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# Parsing against two defaults shows whether the text gave its own year and month.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 1)


def is_day_first(cells: Iterable[str | None], where: str) -> bool:
    """Decide from a whole column how to read dates such as 01/02/2024."""
    examples: dict[str, str] = {}
    for cell in cells:
        if cell and (match := _DAY_AND_MONTH.match(cell)):
            first, second = int(match[1]), int(match[2])
            if first != second:
                examples.setdefault("day" if first > 12 else "month" if second > 12 else "?", cell)
    if "day" in examples and "month" in examples:
        raise InputError(
            f'{where} mixes day-first dates ("{examples["day"]}") with month-first dates '
            f'("{examples["month"]}").\nWrite them all one way, such as 2024-03-25.'
        )
    if set(examples) == {"?"}:
        raise InputError(
            f'{where} has dates such as "{examples["?"]}", which could be day first or month '
            "first.\nSay which with --date-order day-first or --date-order month-first."
        )
    return "day" in examples


def _from_number(text: str) -> datetime | None:
    number = float(text.replace(",", "."))
    if 20_000 < number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if text.isdigit() and len(text) in (8, 14) and text.startswith(("19", "20")):
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    for unit in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / unit < 1e10:
            return datetime.fromtimestamp(number / unit, UTC)
    return None


def _from_words(text: str, day_first: bool) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    # A name such as CST stands for several zones.
    if len(text) > 80 or _ZONE_NAME.search(text):
        return None
    # dateutil reads UTC+2 the POSIX way, as two hours behind.
    text = re.sub(r"(?:UTC|GMT)(?=[+-]\d)", "", text)
    day_first = bool(_DOTTED.match(text) or (day_first and _DAY_AND_MONTH.match(text)))
    one, other = (parser.parse(text, default=d, dayfirst=day_first) for d in _DEFAULTS)
    return one if one == other else None


def parse_time(cell: str | None, day_first: bool = False) -> datetime | None:
    """The time in UTC to the second, or None if the cell holds none."""
    if not cell or not (text := cell.strip()):
        return None
    try:
        time = _from_number(text) if _NUMBER.fullmatch(text) else _from_words(text, day_first)
        if time is None:
            return None
        zoned = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        return None
    return zoned.replace(microsecond=0)


def seconds_of(cells: pa.Array, day_first: bool) -> Array:
    """`parse_time` of a whole column, as seconds since 1970, or NaN.

    Parsing is slow, so it is done once for each hour that occurs, and the minutes are added.
    """
    found = pc.extract_regex(cells, _CLOCK)
    day, minutes, seconds, zone = found.flatten()
    hours = pc.coalesce(pc.binary_join_element_wise(day, ":00", zone, ""), cells, "")
    distinct = hours.dictionary_encode()
    times = (parse_time(cell, day_first) for cell in distinct.dictionary.to_pylist())
    starts = np.array([time.timestamp() if time else np.nan for time in times])
    minutes, seconds = (
        pc.utf8_lpad(own.fill_null(""), 2, "0").cast(pa.int64()).to_numpy()
        for own in (minutes, seconds)
    )
    return np.asarray(starts[distinct.indices.to_numpy()] + 60 * minutes + seconds)


def iso(time: datetime | None) -> str | None:
    return time.isoformat().replace("+00:00", "Z") if time else None


def iso_or_unchanged(value: Any) -> str | None:
    """For exports, whose times have no doubt about day and month."""
    return None if value is None else iso(parse_time(str(value))) or str(value)
