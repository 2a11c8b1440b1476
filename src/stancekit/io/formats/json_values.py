"""JSON Lines and JSON documents, as a stream of numbered values."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import ijson

from stancekit.core.errors import InputError
from stancekit.io import limits
from stancekit.io.formats.delimited import Opener
from stancekit.io.formats.streams import lines_of
from stancekit.io.source import Source

Values = Iterator[tuple[int, Any]]
_DEPTH_CHANGE = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
# Not strict, since people type tabs and line breaks inside strings.
_decode = json.JSONDecoder(strict=False).decode


def _check_depth(value: Any, name: str, where: str) -> None:
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return
        level = [x for item in level for x in (item.values() if isinstance(item, dict) else item)]
    raise limits.nested_too_deeply(name, where)


def _parse(text: str, name: str, line: int) -> Any:
    try:
        value = _decode(text)
    except RecursionError:
        raise limits.nested_too_deeply(name, f"line {line}") from None
    if len(text) > 2 * limits.JSON_DEPTH and text.count("[") + text.count("{") > limits.JSON_DEPTH:
        _check_depth(value, name, f"line {line}")
    return value


def _are_lines(start: str, name: str) -> bool:
    """A document's lines are no whole objects, save the last item of an array."""
    lines = [line for line in islice(start.split("\n", 50), 50) if line.strip()]
    if start.lstrip().startswith("[") and lines[0].strip()[-1] != "]":
        return False
    whole = 0
    for number, line in enumerate(lines, 1):
        try:
            whole += line.lstrip()[0] in "{[" and bool(_parse(line, name, number))
        except ValueError as error:
            if isinstance(error, InputError):
                raise
    return len(lines) > 1 and 2 * whole >= len(lines)


def _lines(file: IO[str], source: Source) -> Values:
    for number, line in enumerate(lines_of(file, source.name), 1):
        try:
            # Joining files leaves their byte order marks at the start of lines.
            yield number, _parse(line.lstrip("\ufeff"), source.name, number)
        except InputError:
            raise
        except ValueError:
            if line.strip():
                source.reject(number, "invalid JSON")


def _not_json(name: str, detail: object) -> InputError:
    return InputError(
        f"{name} is cut off or is not valid JSON ({detail}).\nMend it there, or export it again."
    )


class _Metered:
    """Feeds ijson, and refuses once too much has been read without a record coming out."""

    def __init__(self, file: IO[str], name: str) -> None:
        self.file, self.name, self.pending, self.records = file, name, 0, 0

    def read(self, size: int) -> bytes:
        text = self.file.read(size)
        self.pending += len(text)
        if self.pending > limits.RECORD_CHARACTERS + size:
            raise limits.record_too_large(self.name, f"record {self.records + 1}")
        return text.encode()


def _events(stream: Any, name: str) -> Iterator[tuple[str, str, Any]]:
    """ijson spells out the path to each value, so depth is checked before that can take long."""

    def checked() -> Iterator[tuple[str, Any]]:
        depth = 0
        for event in ijson.basic_parse(stream, use_float=True, buf_size=1 << 20):
            if (depth := depth + _DEPTH_CHANGE.get(event[0], 0)) > limits.JSON_DEPTH:
                raise limits.nested_too_deeply(name, "one of its records")
            yield event

    return ijson.parse(checked())  # type: ignore[no-any-return]


def _path_to_records(start: str, name: str) -> tuple[list[str], dict[str, Any]]:
    """The keys that lead to a large document's list of records, and the values beside that list."""
    lists: dict[str, int] = {}
    beside: dict[str, Any] = {}
    try:
        for prefix, event, value in islice(_events(start[:1_000_000].encode(), name), 50_000):
            keys = prefix.split(".")
            if "item" in keys:
                path = ".".join(keys[: keys.index("item")])
                lists[path] = lists.get(path, 0) + 1
            elif len(keys) == 1 and event in ("string", "number"):
                beside[prefix] = value
    except ijson.JSONError:
        pass  # The sample ends in mid-value. Real damage shows in the full reading.
    if not lists:
        raise limits.record_too_large(name, "line 1")
    return [key for key in max(lists, key=lists.__getitem__).split(".") if key], beside


def _large_document(file: IO[str], start: str, source: Source) -> Values:
    """Each record comes wrapped as it was, so that an export is still known by its shape."""
    path, beside = _path_to_records(start, source.name)
    stream, source.is_one_object = _Metered(file, source.name), bool(path)
    try:
        for item in ijson.items(_events(stream, source.name), ".".join([*path, "item"])):
            stream.pending, stream.records = 0, stream.records + 1
            wrapped: Any = [item]
            for key in reversed(path):
                wrapped = {key: wrapped}
            yield stream.records, beside | wrapped if path else item
    except ijson.JSONError as error:
        detail = f"after record {stream.records}: {str(error).splitlines()[0]}"
        raise _not_json(source.name, detail) from error


def read(opener: Opener, source: Source, named_as_lines: bool) -> Values:
    with opener() as file:
        start = file.read(limits.RECORD_CHARACTERS + 1)
    is_small = len(start) <= limits.RECORD_CHARACTERS
    first_line = start.lstrip()[:1000].partition("\n")[0].strip()
    is_document = first_line.startswith("[") or first_line == "{"
    if (named_as_lines and not is_document) or _are_lines(start, source.name):
        source.format = "JSON Lines"
        del start
        with opener() as file:
            yield from _lines(file, source)
        return
    source.format, source.unit = "JSON", "record"
    if not is_small:
        with opener() as file:
            yield from _large_document(file, start, source)
        return
    try:
        document = _parse(start, source.name, 1)
    except InputError:
        raise
    except ValueError as error:
        raise _not_json(source.name, error) from error
    source.is_one_object = isinstance(document, dict)
    yield from enumerate(document if isinstance(document, list) else [document], 1)
