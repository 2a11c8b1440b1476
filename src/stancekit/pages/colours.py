"""A colour for each label, from Okabe and Ito's set, which colour-blind readers can tell apart."""

from collections.abc import Sequence
from itertools import cycle

from stancekit.core.answers import OFF_TOPIC
from stancekit.core.labels import AGAINST, FAVOR, NEUTRAL

_FIXED = {FAVOR: "#0072b2", AGAINST: "#d55e00", NEUTRAL: "#767676", OFF_TOPIC: "#cc79a7"}
_ALL = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def colours_of(labels: Sequence[str]) -> dict[str, str]:
    free = cycle([colour for colour in _ALL if colour not in map(_FIXED.get, labels)])
    return {label: _FIXED.get(label) or next(free) for label in labels}
