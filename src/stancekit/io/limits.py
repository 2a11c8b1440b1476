"""Sizes past which input is refused. Each is far above real use."""

from stancekit.core.errors import InputError

RECORD_CHARACTERS = 16_000_000
JSON_DEPTH = 500
COLUMNS = 16_384
WORKBOOK_BYTES = 1_000_000_000
WORKBOOK_CELLS = 40_000_000


def record_too_large(name: str, where: str) -> InputError:
    return InputError(
        f"{name}: the record at {where} is larger than the limit of {RECORD_CHARACTERS:,} "
        "characters.\nLook there for a quote that is never closed, or split the record."
    )


def nested_too_deeply(name: str, where: str) -> InputError:
    return InputError(
        f"{name}: the JSON at {where} is nested deeper than the limit of {JSON_DEPTH} levels.\n"
        "Save it as JSON Lines, with one post a line."
    )


def check_columns(name: str, count: int) -> None:
    if count > COLUMNS:
        raise InputError(
            f"{name} has more columns than the limit of {COLUMNS:,}.\n"
            "Save it with one post a row and only the columns that you need."
        )
