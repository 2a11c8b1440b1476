"""Open a file as bytes or text, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import re
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from stancekit.core.errors import InputError
from stancekit.io import limits

COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
# Reddit dumps are packed with a 2 GiB window.
_open_zstd = partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31})
_OPENERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    # pzstd begins with a frame that readers skip.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _open_zstd,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp1256", "cp949", "cp932", "gbk"]
_SAMPLE_BYTES, _MOST_MESS = 1 << 22, 1.1


@contextmanager
def open_bytes(path: Path, name: str) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        start = file.peek(16)
        opener = next((o for magic, o in _OPENERS.items() if re.match(magic, start)), None)
        if opener is None:
            yield file
            return
        try:
            with opener(file) as unpacked:
                yield unpacked
        except (EOFError, OSError, zlib.error, zstd.ZstdError, lzma.LZMAError) as error:
            if getattr(error, "errno", None):
                raise
            raise InputError(
                f"{name} is a cut or damaged archive ({error}).\nDownload or copy it again."
            ) from error


def encoding_of(path: Path, name: str, given: str | None) -> str:
    if given:
        try:
            "".encode(given)
        except LookupError:
            raise InputError(
                f'There is no encoding "{given}". Try utf-8, utf-16, cp1252 or cp1250.'
            ) from None
        return codecs.lookup(given).name
    with open_bytes(path, name) as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        # End after a whole character. No encoding here uses a byte this low inside one.
        ends = range(len(sample), 0, -4)
        sample = sample[: next((end for end in ends if sample[end - 1] < 0x30), len(sample))]
    # With any threshold, valid UTF-8 that is dense in rare symbols would be ruled out as a mess.
    matches = from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    valid_utf8 = any("utf_8" in match.could_be_from_charset for match in matches)
    best = matches.best()
    if best is None or (best.chaos >= _MOST_MESS and not valid_utf8):
        raise InputError(
            f"{name} is not text in a usual encoding, nor another format that stancekit reads.\n"
            "Name its encoding with --encoding, or save it as CSV, xlsx, JSON Lines or Parquet."
        )
    return "utf-8" if valid_utf8 else codecs.lookup(best.encoding).name


@contextmanager
def open_text(path: Path, name: str, encoding: str) -> Iterator[IO[str]]:
    with open_bytes(path, name) as file:
        try:
            yield io.TextIOWrapper(
                file, "utf-8-sig" if encoding == "utf-8" else encoding, newline=""
            )
        except UnicodeDecodeError as error:
            near = error.object[max(0, error.start - 30) : error.end + 30].decode(
                encoding, "replace"
            )
            raise InputError(
                f"{name} is not all {encoding}: see the bytes in {near!r}.\n"
                "Name its encoding with --encoding, such as --encoding cp1252."
            ) from error


def lines_of(file: IO[str], name: str) -> Iterator[str]:
    """Lines with their ends. A line past the limit is refused before it fills memory."""
    read = partial(file.readline, limits.RECORD_CHARACTERS + 1)
    for number, line in enumerate(iter(read, ""), 1):
        if len(line) > limits.RECORD_CHARACTERS:
            raise limits.record_too_large(name, f"line {number}")
        yield line
