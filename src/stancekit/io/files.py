"""Turn paths into pieces of tables: expand folders, tell formats apart, and apply exports."""

import codecs
import hashlib
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from stancekit.core.errors import InputError
from stancekit.io import cells, exports, sidecar
from stancekit.io.columns import are_ours
from stancekit.io.formats import delimited, json_values, streams
from stancekit.io.json_rows import json_rows
from stancekit.io.options import ReadOptions
from stancekit.io.source import Piece, Source, numbered, pieces_of
from stancekit.io.spreadsheet import unguarded

STANDARD_INPUT = Path("-")

_LINES = (".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv", ".tab")
_KNOWN = (*_LINES, *_TABLES, ".json", ".txt", ".xlsx", ".parquet", ".dta", ".sav", ".zsav")


def _suffix(path: Path) -> str:
    packed = path.suffix.lower() in streams.COMPRESSED_SUFFIXES
    return (path.with_suffix("") if packed else path).suffix.lower()


def is_data(name: str) -> bool:
    return name.lower().endswith((*_KNOWN, *streams.COMPRESSED_SUFFIXES))


def _in_folder(folder: Path, ignored: list[Path]) -> Iterator[Path]:
    # The other files of a ConvoKit corpus describe its speakers and conversations.
    if (folder / "utterances.jsonl").is_file():
        yield folder / "utterances.jsonl"
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name.endswith((".partial", sidecar.SUFFIX)):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _in_folder(path, ignored)
        elif sidecar.beside(path).exists():
            ignored.append(path)
        elif is_data(path.name) and not path.name.lower().startswith(("readme", "~$")):
            yield path
        else:
            ignored.append(path)


def expand(paths: Iterable[Path], ignored: list[Path]) -> list[Path]:
    files: list[Path] = []
    for path in paths:
        if path != STANDARD_INPUT and not path.exists():
            quotes = "\nPut quotes around a target of several words." * path.name.isalpha()
            raise InputError(
                f'There is no file or folder "{path}". Check its name and place.{quotes}'
            )
        found = list(_in_folder(path, ignored)) if path.is_dir() else [path]
        if not found:
            raise InputError(f"The folder {path} holds no file that ends in {', '.join(_KNOWN)}.")
        files += found
    return files


def _export_key(name: str) -> str:
    return name.lower().replace(" ", "_")


def with_exports(pieces: Iterator[Piece], source: Source, options: ReadOptions) -> Iterator[Piece]:
    """Apply the mapping of an export that comes as a table."""
    if (first := next(pieces, None)) is None:
        return
    names, pieces = first.table.column_names, chain([first], pieces)
    export = exports.table_export_of(map(_export_key, names))
    if are_ours(names) and source.format in ("CSV", "TSV"):
        yield from (Piece(unguarded(piece.table), piece.numbers) for piece in pieces)
    elif are_ours(names) or options.text_column or not export:
        yield from pieces
    else:
        source.details["export"] = export.name
        for piece in pieces:
            table = piece.table.rename_columns(list(map(_export_key, piece.table.column_names)))
            for mapped in pieces_of(
                (number, row)
                for number, record in zip(piece.numbers, cells.records_of(table), strict=True)
                for row in exports.rows_of(export, record, number, source)
            ):
                spelled = {_export_key(name): name for name in names}
                kept = [spelled.get(name, name) for name in mapped.table.column_names]
                yield Piece(mapped.table.rename_columns(kept), mapped.numbers, mapped.deleted)


def _typed(path: Path, start: bytes, source: Source, options: ReadOptions) -> Iterator[Piece]:
    # These readers load large libraries, which a CSV does not need.
    from stancekit.io.formats import typed, workbook

    if start.startswith(b"PK"):
        return workbook.read(path, source, options)
    if start.startswith(b"PAR1"):
        return numbered(typed.parquet(path, source))
    return numbered(typed.statistical(path, source, not start.startswith(b"$FL"), options.encoding))


def _copy(stream: Any, stack: ExitStack) -> Path:
    """Readers go over a file more than once, which a pipe does not allow."""
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stancekit-"))) / "input"
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return copy


def _read(path: Path, source: Source, options: ReadOptions, stack: ExitStack) -> Iterator[Piece]:
    suffix = _suffix(path)
    if path == STANDARD_INPUT:
        path = _copy(sys.stdin.buffer, stack)
    elif not path.is_file():
        path = _copy(stack.enter_context(path.open("rb")), stack)
    with streams.open_bytes(path, source.name) as file:
        start = file.read(16)
        binary = suffix == ".dta" or start.startswith((b"PK\3\4", b"PAR1", b"$FL", b"<stata_dta>"))
        unpacked = path
        if binary and getattr(file, "raw", None) is None:
            file.seek(0)
            unpacked = _copy(file, stack)
    if start.startswith((b"\xd0\xcf\x11\xe0", b"%PDF", b"\x89PNG", b"\xff\xd8\xff")):
        raise InputError(
            f"{source.name} is an old or encrypted Office file, a PDF or a picture.\n"
            "Save the posts as xlsx with no password, or as CSV."
        )
    if binary:
        yield from with_exports(_typed(unpacked, start, source, options), source, options)
    else:
        encoding = streams.encoding_of(path, source.name, options.encoding)
        marked = encoding == "utf-8" and start.startswith(codecs.BOM_UTF8)
        source.details["encoding"] = "utf-8-sig" if marked else encoding
        opener = partial(streams.open_text, path, source.name, encoding)
        with opener() as text:
            opening = "".join(text.read(4096).split())
        looks_like_json = opening.startswith(('{"', "[{", '["')) and suffix not in _TABLES
        if opening and (suffix in (".json", *_LINES) or looks_like_json):
            values = json_values.read(opener, source, named_as_lines=suffix in _LINES)
            yield from pieces_of(json_rows(values, source, options))
        else:
            pieces = delimited.read(opener, source, options, maybe_prose=suffix not in _TABLES)
            yield from with_exports(pieces, source, options)
    with path.open("rb") as whole:
        source.digest = hashlib.file_digest(whole, "sha256").hexdigest()


def read_file(path: Path, source: Source, options: ReadOptions) -> Iterator[Piece]:
    try:
        with ExitStack() as stack:
            yield from _read(path, source, options, stack)
    except PermissionError as error:
        raise InputError(
            f"{source.name} cannot be read: permission denied.\n"
            "Close any program that has it open, or change its permissions."
        ) from error
