"""Divide a population by columns, periods or the model's answers."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, listing
from stancekit.io import cells
from stancekit.study.finding.population import Groups, Population
from stancekit.study.rows import field_values

NONE = "(none)"
#: The days in each.
PERIODS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.2}
PREDICTION = ("prediction", "predicted_stance")
MOST_GROUPS = 10_000
_PERIODS_WANTED = 24


def fields_in(by: str | Sequence[str] | None) -> list[str]:
    return [name.strip() for name in ([by] if isinstance(by, str) else by or ())]


def fitting_period(seconds: Array, most: float = _PERIODS_WANTED) -> str:
    """The shortest period that gives no more than `most`, apart from stray dates."""
    first, last = np.nanpercentile(seconds, [0.5, 99.5])
    return next((n for n, days in PERIODS.items() if (last - first) / 86_400 < most * days), "year")


def times_of(population: Population) -> Array:
    if np.isnan(seconds := field_values(population.corpus, "time")).all():
        raise InputError(
            f"No row of {population.corpus.name} has a readable time.\n"
            "Name their column with --date-column."
        )
    return seconds


def _floored(seconds: Array, period: str) -> pa.Array:
    times = pa.array(seconds, from_pandas=True).cast(pa.int64()).cast(pa.timestamp("s"))
    return pc.floor_temporal(times, unit=period)


def period_starts(seconds: Array, period: str) -> Array:
    return np.asarray(_floored(seconds, period).cast(pa.int64()).to_numpy(zero_copy_only=False))


def by_period(seconds: Array, period: str) -> Groups:
    """In UTC, and in the order of time. A week is named for its Monday."""
    floored = _floored(seconds, period)
    starts = pc.unique(floored).sort()
    forms = {"hour": "%Y-%m-%d %H:00", "month": "%Y-%m", "year": "%Y", "quarter": "%Y-Q{}"}
    names = [
        start.strftime(forms.get(period, "%Y-%m-%d").format((start.month + 2) // 3))
        if start
        else NONE
        for start in starts.to_pylist()
    ]
    return Groups(pc.index_in(floored, starts).to_numpy().astype("int64"), names)


def _order(name: str) -> tuple[bool, float, str]:
    is_number = name.removeprefix("-").replace(".", "", 1).isdecimal()
    return name == NONE, float(name) if is_number else np.inf, name.casefold()


def _by_value(values: Array) -> Groups:
    """Spellings that differ in case alone are one group, under the commonest."""
    codes, found = cells.coded(pa.chunked_array([pa.array(values).cast(pa.string())]))
    spelling: dict[str, str] = {}
    for place in np.argsort(-np.bincount(codes), kind="stable").tolist():
        spelling.setdefault(found[place].casefold(), found[place] or NONE)
    names = sorted(set(spelling.values()), key=_order)
    place_of = {name: place for place, name in enumerate(names)}
    return Groups(np.array([place_of[spelling[n.casefold()]] for n in found])[codes], names)


def is_period(population: Population, field: str) -> bool:
    """A column that is called month or year is taken as it is, unless it holds the times."""
    columns, name = population.corpus.filled_parts[0].columns, field.lower()
    own = columns.named(field)
    return own == columns.find("date") if own else name in (*PERIODS, "time", "date")


def by_field(population: Population, field: str) -> Groups:
    name = field.lower()
    if is_period(population, field):
        seconds = times_of(population)
        return by_period(seconds, name if name in PERIODS else fitting_period(seconds))
    if name in PREDICTION:
        return Groups(population.answers.chosen + 1, [NONE, *population.labels])
    if name == "target":
        return population.targets
    if name in ("time", "date"):
        return _by_value(np.array(population.corpus.values(field), object))
    return _by_value(field_values(population.corpus, field))


def meeting(population: Population, condition: str) -> Array:
    """The rows that meet FIELD=A,B or FIELD!=A,B."""
    field, sign, given = (own.strip() for own in condition.partition("="))
    if not (sign and (name := field.removesuffix("!").strip()) and given):
        raise InputError(f'--where was given "{condition}". Write FIELD=VALUE or FIELD!=VALUE.')
    # The period that by_field would pick might be a week, which is named like its first day.
    is_day = is_period(population, name) and name.lower() not in PERIODS
    groups = by_period(times_of(population), "day") if is_day else by_field(population, name)
    code_of = {value.casefold(): code for code, value in enumerate(groups.names)}
    values = [given] if given.casefold() in code_of else [v.strip() for v in given.split(",")]
    if absent := [value for value in values if value.casefold() not in code_of]:
        raise InputError(
            f"No row has {listing(absent)} as its {name}. The values are: {listing(groups.names)}."
        )
    codes = [code_of[value.casefold()] for value in values]
    return np.isin(groups.codes, codes, invert=field.endswith("!"))


def by_fields(population: Population, fields: Sequence[str]) -> Groups:
    found = [by_field(population, field) for field in fields]
    groups = (
        reduce(Groups.crossed, found) if found else Groups(np.zeros(len(population), int), [""])
    )
    if len(groups.names) > MOST_GROUPS:
        raise InputError(
            f"--by {' --by '.join(fields)} makes {len(groups.names):,} groups, and the limit is "
            f"{MOST_GROUPS:,}.\nGive a field with fewer values, or a longer period."
        )
    return groups
