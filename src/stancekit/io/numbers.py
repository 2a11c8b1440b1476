"""Read a column of numbers as people and spreadsheets write them."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, listing
from stancekit.core.labels import MISSING
from stancekit.io.corpus import Corpus

_MOSTLY = 0.8


def _with_points(texts: pa.ChunkedArray, where: str) -> pa.ChunkedArray:
    """A comma is a decimal sign or parts thousands, and the whole column must tell which."""

    def has(pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())

    if not pc.any(pc.match_substring(texts, ",")).as_py():
        return texts
    if has(r"^-?(0,\d+|\d*,(\d\d?|\d{4,})|\d{4,},\d+)([eE][+-]?\d+)?$"):
        return pc.replace_substring(texts, ",", ".")
    if has(r"^-?\d{1,3},\d{3}[,.]\d"):
        return pc.replace_substring(texts, ",", "")
    if has(r"^-?\d{1,3},\d{3}$"):
        raise InputError(
            f"{where} has numbers such as 1,234, where the comma could be a decimal sign.\n"
            "Write them with no separator of thousands, and with a point for decimals."
        )
    return texts


def numbers_in(corpus: Corpus, name: str) -> Array | None:
    """NaN where a cell is empty. None if the column mostly holds text."""
    if {part.types.get(name) for part in corpus.filled_parts} == {pa.float64()}:
        columns = (block.column(name, pa.float64()) for block in corpus.blocks())
        return np.concatenate([own.to_numpy(zero_copy_only=False) for own in columns])
    where, texts = f'The column "{name}" of {corpus.name}', corpus.column(name)
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
    texts = _with_points(pc.if_else(pc.is_in(texts, pa.array(sorted(MISSING))), None, texts), where)
    with suppress(pa.ArrowInvalid):
        return np.asarray(texts.cast(pa.float64()).to_numpy())
    is_number = pc.match_substring_regex(texts, r"^[+-]?\d*\.?\d+(e[+-]?\d+)?$")
    if pc.mean(is_number).as_py() < _MOSTLY:
        return None
    stray = listing(texts.filter(pc.invert(is_number))[:1].to_pylist())
    raise InputError(f'{where} holds numbers, and also "{stray}".\nMend or empty such cells.')
