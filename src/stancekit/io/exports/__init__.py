"""Platform exports, known by their shape and mapped to rows with the usual column names."""

from collections.abc import Iterable, Iterator
from typing import Any

from stancekit.io.exports import bluesky, mastodon, others, reddit, x
from stancekit.io.exports.export import Export, Skip
from stancekit.io.source import Record, Source

EXPORTS: tuple[Export, ...] = (
    *x.EXPORTS,
    *reddit.EXPORTS,
    *bluesky.EXPORTS,
    *mastodon.EXPORTS,
    *others.EXPORTS,
)


def export_of(record: Record) -> Export | None:
    return next((export for export in EXPORTS if export.matches(record)), None)


def table_export_of(names: Iterable[str]) -> Export | None:
    keys = dict.fromkeys(names)
    return next((export for export in EXPORTS if export.flat and export.matches(keys)), None)


def rows_of(export: Export, record: Record, number: int, source: Source) -> Iterator[Record]:
    """One record's rows. A record that is not as its platform documents it is reported."""
    try:
        found: list[Any] = list(export.rows(record))
    except KeyError, TypeError, AttributeError, ValueError:
        source.reject(number, f"not a whole record of {export.name}")
        return
    for row in found:
        if isinstance(row, Skip):
            source.skip(number, row.reason)
        else:
            yield row
