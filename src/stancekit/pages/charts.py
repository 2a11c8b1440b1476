"""Charts of shares, as SVG that stands alone."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, groupby
from typing import Any, NamedTuple

from markupsafe import Markup

from stancekit.pages.templating import page
from stancekit.text.tables import fitted

WIDTH = 760
_DASHES = ("none", "7 3", "2 3", "9 3 2 3")
_MOST_TICKS = 6


class Point(NamedTuple):
    """`at` names a group or a period. With no bounds, the share is uncorrected."""

    at: str
    label: str
    share: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Chart:
    svg: Markup

    @property
    def link(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}"


def _short(text: str, width: int) -> str:
    return fitted(text, width).rstrip()


def _drawn(template: str, title: str, **values: Any) -> Chart:
    return Chart(
        Markup(page(template, title=_short(title, 200), width=WIDTH, short=_short, **values))
    )


def bars(title: str, points: Sequence[Point], colours: Mapping[str, str]) -> Chart:
    """A bar for each label of each group, with its interval."""
    groups, top = [], 8
    for name, found in groupby(points, lambda point: point.at):
        top += 22 * bool(name)
        groups.append({"name": name, "top": top, "points": (own := list(found))})
        top += 24 * len(own) + 8
    return _drawn("bars.svg", title, groups=groups, bottom=top, colours=colours)


def trend(
    title: str, points: Sequence[Point], places: Mapping[str, float], colours: Mapping[str, str]
) -> Chart:
    """`places` gives each period's place in time, so that a gap in the data stays a gap."""
    first, last = min(places.values()), max(places.values())
    x = {at: round(60 + 650 * (own - first) / (last - first or 1), 1) for at, own in places.items()}
    lines = []
    for (label, colour), dashes in zip(colours.items(), cycle(_DASHES)):
        if own := [point for point in points if point.label == label]:
            # A corrected share joined to an uncorrected one would look like a change.
            runs = [list(run) for _, run in groupby(own, lambda point: point.low is None)]
            lines.append({"label": label, "colour": colour, "dashes": dashes, "runs": runs})
    ticks: list[str] = []
    for at in places:
        ticks += [at] * (not ticks or x[at] - x[ticks[-1]] >= 650 / _MOST_TICKS)
    return _drawn("trend.svg", title, lines=lines, x=x, ticks=ticks)
