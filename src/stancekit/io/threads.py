"""Link replies to their ancestors, in any order and across files, with the texts kept on disk."""

import sqlite3
import weakref
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stancekit.core.answers import Array
from stancekit.core.labels import MISSING
from stancekit.core.post import Post
from stancekit.io import cells
from stancekit.io.images import named_in
from stancekit.io.part import Block, Part

ROOT, ORPHAN = -1, -2

_ROUNDED = r"^\d(?:[.,]\d+)?[eE]\+\d+$"
_NO_PARENT = pa.array([*MISSING, "none"])
_LINK = """
SELECT row, coalesce(
    (SELECT p.row FROM link p WHERE p.key = c.parent AND p.part = c.part
        AND p.row != c.row LIMIT 1),
    (SELECT p.row FROM link p WHERE p.key = c.parent AND p.row != c.row LIMIT 1),
    ?)
FROM link c WHERE parent IS NOT NULL
"""


def is_rounded(ids: pa.Array) -> pa.Array:
    """Ids such as 1.79E+18, which a spreadsheet has made equal to thousands of others."""
    return pc.match_substring_regex(ids, _ROUNDED).fill_null(False)


def _keys(ids: pa.Array, block: Block) -> pa.Array:
    # pandas writes 12.0 in a column that has gaps, and 12 in one that has none.
    keys = pc.replace_substring_regex(ids, r"^(\d+)[.,]0$", r"\1")
    return pc.binary_join_element_wise(block.role("chat").fill_null(""), keys, "/")


class Threads:
    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = [part for part in parts if part.size]
        #: For each row, the row of its parent, ROOT or ORPHAN.
        self.parents = self._links("parent")
        self._break_cycles()

    @cached_property
    def _quoted(self) -> Array:
        return self._links("quote")

    def _links(self, role: str) -> Array:
        """For each row, the row whose id it has in this role's column."""
        links: Array = np.full(sum(part.size for part in self._parts), ROOT)
        if not any(part.columns.find(role) for part in self._parts):
            return links
        database = sqlite3.connect("")
        database.execute("CREATE TABLE link (row INTEGER PRIMARY KEY, part, key, parent)")
        for number, part in enumerate(self._parts):
            for block in part.blocks():
                ids, parents = block.trimmed("id"), block.trimmed(role)
                ids = pc.if_else(is_rounded(ids), None, ids)
                parents = pc.if_else(pc.is_in(pc.utf8_lower(parents), _NO_PARENT), None, parents)
                keys = (cells.values_of(_keys(column, block)) for column in (ids, parents))
                rows = zip(range(block.start, block.start + len(block)), repeat(number), *keys)
                database.executemany("INSERT INTO link VALUES (?, ?, ?, ?)", rows)
        database.execute("CREATE INDEX by_key ON link (key, part)")
        cursor = database.execute(_LINK, (ORPHAN,))
        while found := cursor.fetchmany(65_536):
            children, their_parents = np.array(found).T
            links[children] = their_parents
        database.close()
        return links

    def _climb(self) -> tuple[Array, Array]:
        """Each row's farthest ancestor, and the lowest row on the way, by doubling the step."""
        lowest = np.arange(len(self.parents))
        top = np.where(self.parents < 0, lowest, self.parents)
        for _ in range(len(top).bit_length()):
            if (self.parents[top] < 0).all():
                break
            lowest, top = np.minimum(lowest, lowest[top]), top[top]
        return top, lowest

    def _break_cycles(self) -> None:
        """The first post of each cycle counts as one whose parent is missing."""
        top, lowest = self._climb()
        self.parents[lowest[top[self.parents[top] >= 0]]] = ORPHAN

    @cached_property
    def roots(self) -> Array:
        """For each row, the row at the top of its thread."""
        return self._climb()[0]

    @cached_property
    def depths(self) -> Array:
        """For each row, its number of ancestors. A missing parent counts as one."""
        depths = (self.parents != ROOT).astype(int)
        above = self.parents.copy()
        while len(rows := np.flatnonzero(above >= 0)):
            depths[rows], above[rows] = depths[rows] + depths[above[rows]], above[above[rows]]
        return np.asarray(depths)

    @cached_property
    def _posts(self) -> sqlite3.Connection:
        database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, database.close)
        database.execute(
            "CREATE TABLE post (id, text, row INTEGER PRIMARY KEY, author, parent, images)"
        )
        is_parent = np.zeros(len(self.parents), bool)
        for links in (self.parents, self._quoted):
            is_parent[links[links >= 0]] = True
        for block in (block for part in self._parts for block in part.blocks()):
            database.executemany(
                "INSERT INTO post VALUES (?, ?, ?, ?, ?, ?)",
                (
                    (post.id, post.text, post.row, post.author, post.parent_id, images)
                    for post, images in zip(
                        block.posts(), cells.values_of(block.role("images")), strict=True
                    )
                    if is_parent[post.row]
                ),
            )
        return database

    def post(self, row: int) -> Post:
        """A post that another replies to or quotes."""
        *stored, images = self._posts.execute("SELECT * FROM post WHERE row = ?", (row,)).fetchone()
        return replace(Post(*stored), images=named_in(images)) if images else Post(*stored)

    def quoted_row(self, row: int) -> int | None:
        return found if (found := int(self._quoted[row])) >= 0 else None

    def rows_above(self, row: int, most: int | None = None) -> list[int]:
        """Nearest first. Where there are more than `most`, the last is still the root."""
        rows: list[int] = []
        while (row := self.parents.item(row)) >= 0 and len(rows) != most:
            rows.append(row)
        return rows if row < 0 else [*rows[:-1], self.roots.item(row)]

    def ancestors(self, post: Post, most: int | None = None) -> tuple[Post, ...]:
        """As `rows_above`. A deleted ancestor is there, with no text."""
        return tuple(map(self.post, self.rows_above(post.row, most)))
