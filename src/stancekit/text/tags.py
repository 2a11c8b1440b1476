"""Hashtags and mentions."""

import re

TAG = re.compile(r"(?<!\w)([#@])(\w+)")
_WORD_BREAK = re.compile(
    r"(?<=[a-z])(?=[A-Z]) | (?<=[A-Z])(?=[A-Z][a-z]) | (?<=[^\W\d])(?=\d) | (?<=\d)(?=[^\W\d]) | _",
    re.VERBOSE,
)


def words_of(tag: str) -> str:
    """#StopTheRoad2030 gives Stop The Road 2030."""
    return " ".join(_WORD_BREAK.sub(" ", tag.lstrip("#@")).split())
