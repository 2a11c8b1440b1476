"""Replace authors and mentions by keyed hashes, so that one person has one name everywhere."""

import hmac
import os
import re
import secrets
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import Any

import pyarrow as pa

from stancekit.io import cells, store
from stancekit.io.columns import plain

KEY_VARIABLE = "STANCEKIT_PSEUDONYM_KEY"

# The first group is kept, and the second is the name.
_MENTION = re.compile(
    r"""( (?:(?<![a-z0-9_@]) | (?<=\bRT))[@＠] | (?<![a-z0-9_])/?u(?:ser)?/ | ^u_
        | (?=did:(?:plc|web):) | \b(?:twitter\.com|x\.com|bsky\.app/profile|t\.me)/ )
        ( did:(?:plc|web):[\w.-]+
        | [a-z0-9_À-ɏ](?:[a-z0-9_À-ɏ.-]*[a-z0-9_À-ɏ])? (?:@[a-z0-9][a-z0-9.-]*[a-z0-9])?
        | \w+ )""",
    re.VERBOSE | re.IGNORECASE,
)
_PERSONAL = re.compile(
    r"auth?or|user|handle$|speaker|influencer|mention|sender|owner|creator|poster|profile|channel"
    r"|avatar|email|name$|edby$|^account|^(from|actor)(id)?$|forwardedfrom|^did$"
    r"|urls?$|^uri$|^link$|permalink"
)


def _key() -> bytes:
    """The user's own key, else one made on first use. Without a secret, handles could be tried."""
    if given := os.environ.get(KEY_VARIABLE):
        return given.encode()
    path = store.home() / "pseudonym.key"
    if not path.exists():
        draft = path.with_name(f".{secrets.token_hex(8)}")
        draft.touch(0o600)
        draft.write_text(secrets.token_hex(32))
        # Unlike a rename, a link never replaces a key that another run has just made.
        with suppress(FileExistsError):
            path.hardlink_to(draft)
        draft.unlink()
    return path.read_bytes().strip()


def without_mentions(text: str) -> str:
    return _MENTION.sub(r"\1", text)


def names_people(column: str) -> bool:
    return bool(_PERSONAL.search(plain(column)))


def with_hidden_mentions(text: str) -> str:
    return _MENTION.sub(r"\1…", text)


class Pseudonyms:
    def __init__(self, author_columns: Collection[str]) -> None:
        self._key, self._authors = _key(), author_columns
        self._hash = lru_cache(100_000)(self._hashed)

    def _hashed(self, name: str) -> str:
        handle = re.sub(r"^(@|/?u/)", "", name.strip()).casefold()
        return "user_" + hmac.digest(self._key, handle.encode(), "sha256")[:8].hex()

    def is_personal(self, name: str) -> bool:
        return name in self._authors or names_people(name)

    def _masked(self, value: Any, personal: bool) -> Any:
        if isinstance(value, dict):
            return {k: self._masked(v, personal or self.is_personal(k)) for k, v in value.items()}
        if isinstance(value, list):
            return [self._masked(item, personal) for item in value]
        if personal and (name := cells.as_text(value)):
            return self._hash(name)
        if isinstance(value, str):
            return _MENTION.sub(lambda match: match[1] + self._hash(match[2]), value)
        return value

    def _type(self, column: pa.Field) -> pa.DataType:
        kind = column.type
        if kind == cells.JSON or pa.types.is_nested(kind):
            return cells.JSON
        counts = pa.types.is_boolean(kind) or pa.types.is_temporal(kind)
        counts = counts or pa.types.is_integer(kind) or pa.types.is_floating(kind)
        return kind if counts and not self.is_personal(column.name) else pa.string()

    def schema(self, schema: pa.Schema, keep: Collection[str]) -> pa.Schema:
        return pa.schema([(c.name, c.type if c.name in keep else self._type(c)) for c in schema])

    def apply(self, table: pa.Table, keep: Collection[str]) -> pa.Table:
        columns = []
        # A column of any name may repeat the row's author.
        own = [cells.values_of(cells.text_column(table[name])) for name in self._authors]
        authors = [{name.casefold() for name in row if name} for row in zip(*own, strict=True)] or [
            set()
        ] * len(table)
        for field, column in zip(self.schema(table.schema, keep), table.columns, strict=True):
            if field.name not in keep and field.type in (pa.string(), cells.JSON):
                personal = self.is_personal(field.name)
                values = [
                    self._masked(
                        value, personal or (isinstance(value, str) and value.casefold() in names)
                    )
                    for value, names in zip(cells.values_of(column), authors, strict=True)
                ]
                masked = cells.column_of(values)
                is_text = field.type == pa.string()
                column = (
                    cells.text_column(masked) if is_text else cells.converted(masked, field.type)
                )
            columns.append(column)
        return pa.table(columns, names=table.column_names)
