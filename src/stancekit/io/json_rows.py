"""Find the posts in JSON values: an export's records, plain objects, or what an envelope holds."""

from collections.abc import Iterator
from typing import Any

from stancekit.io import exports, limits
from stancekit.io.columns import roles_among
from stancekit.io.exports.export import Export, dig
from stancekit.io.formats.json_values import Values
from stancekit.io.options import ReadOptions
from stancekit.io.source import Record, Source


def _transposed(value: Record) -> list[Record] | None:
    """The rows of a table that was saved column by column, as pandas does by default."""
    columns = [dict(enumerate(v)) if isinstance(v, list) else v for v in value.values()]
    if not all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        return None
    return [dict(zip(value, (c[row] for c in columns), strict=True)) for row in columns[0]]


def _held_by(value: Record, options: ReadOptions, is_document: bool) -> list[Any] | None:
    """The posts inside a value such as {"data": [...]}, which is no post itself."""
    nested = [key for key, item in value.items() if isinstance(item, list | dict)]
    own = roles_among([key for key in value if key not in nested], options)
    lists = {key: item for key, item in value.items() if isinstance(item, list) and item}
    records = [item for item in lists.values() if isinstance(item[0], dict)]
    posts = [item for item in records if "text" in roles_among(list(item[0]), options)]
    if "text" in own:
        # A reply from an API may have a "message" of its own, but unlike a post it has no id.
        return posts[0] if is_document and len(posts) == 1 and "id" not in own else None
    outer, dot, _ = (options.text_column or "").partition(".")
    if dot and isinstance(value.get(outer), dict):
        return None
    if len(found := posts or records) == 1:
        return found[0]
    if not (texts := [key for key in nested if "text" in roles_among([key], options)]):
        return None
    return (_transposed(value) if is_document and len(value) > 1 else None) or lists.get(texts[0])


class _Finder:
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source, self._options = source, options
        self._dotted = [name for name in options.columns() if "." in name]
        self._export: Export | None = None
        #: The keys of plain posts, whose like need no second look.
        self._plain: set[tuple[str, ...]] = set()
        self._inner: set[tuple[str, ...]] = set()

    def _export_of(self, value: Record) -> Export | None:
        if self._options.text_column:
            return None
        return (
            self._export
            if self._export and self._export.matches(value)
            else exports.export_of(value)
        )

    def _post(self, value: Record) -> Record:
        return value | {n: dig(value, *n.split(".")) for n in self._dotted if n not in value}

    def rows(self, value: Any, number: int) -> Iterator[Record]:
        source, options = self._source, self._options
        if isinstance(value, list):
            for item in value:
                yield from self.rows(item, number)
        elif isinstance(value, str) and not self._export:
            yield {options.text_column or "text": value}
        elif not isinstance(value, dict):
            source.reject(number, "not a JSON object")
        elif (keys := tuple(value)) in self._plain:
            yield self._post(value)
        elif export := self._export_of(value):
            self._export, source.details["export"] = export, export.name
            yield from exports.rows_of(export, value, number, source)
        elif not self._plain and (held := _held_by(value, options, source.is_one_object)):
            for item in held:
                yield from self._held(item, number)
        elif self._export:
            source.reject(number, f"not a record of {self._export.name}")
        else:
            limits.check_columns(source.name, len(keys))
            if len(self._plain) < 1000 and "text" in roles_among(keys, options):
                self._plain.add(keys)
            yield self._post(value)

    def _held(self, item: Any, number: int) -> Iterator[Record]:
        """What one envelope holds says nothing about the envelopes that follow it."""
        outer, self._plain = self._plain, self._inner
        yield from self.rows(item, number)
        self._plain = outer


def json_rows(values: Values, source: Source, options: ReadOptions) -> Iterator[tuple[int, Record]]:
    finder = _Finder(source, options)
    return ((number, row) for number, value in values for row in finder.rows(value, number))
