"""What each author wrote before a post, kept on disk. It holds no label."""

import sqlite3
import weakref
from collections.abc import Sequence
from pathlib import Path

from stancekit.core.labels import MISSING
from stancekit.core.post import Post
from stancekit.io import cells
from stancekit.io.corpus import Corpus
from stancekit.io.images import named_in

MOST_POSTS = 20
#: What exports put for an author who is gone or unknown. It stands for many people.
_NOBODY = {*MISSING, "none", "[deleted]", "[removed]", "deleted", "anonymous", "unknown"}
_DAY = 86_400
_EARLIER = f"""
SELECT text, images, folder FROM said WHERE author = ? AND time < ?
ORDER BY time DESC, text LIMIT {MOST_POSTS}
"""


def _key(author: str) -> str:
    return author.removeprefix("@").casefold()


class Histories:
    def __init__(self, corpora: Sequence[Corpus]) -> None:
        self._database = database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, database.close)
        # The key also drops a post that two files share.
        database.execute(
            "CREATE TABLE said (author, time, text, images, folder, UNIQUE (author, time, text))"
        )
        for corpus in corpora:
            for role in ("author", "date"):
                corpus.require(role, f"An author's history needs it. Name it with --{role}-column.")
            for block in corpus.blocks():
                database.executemany(
                    "INSERT OR IGNORE INTO said VALUES (?, ?, ?, ?, ?)",
                    (
                        (
                            _key(post.author),
                            post.created_at.timestamp(),
                            post.text,
                            cell,
                            str(block.part.folder),
                        )
                        for post, cell in zip(
                            block.posts(times=True),
                            cells.values_of(block.role("images")),
                            strict=True,
                        )
                        if post.author
                        and post.created_at
                        and _key(post.author) not in _NOBODY
                        and not post.repost_of
                        and (post.text.strip() or cell)
                    ),
                )

    def before(self, post: Post) -> list[tuple[Path, Post]]:
        """The latest posts before this one's day in UTC, oldest first, with their folders.

        So an author's posts of one day share a history, and it is judged once.
        """
        if not (post.author and post.created_at):
            return []
        cut_off = post.created_at.timestamp() // _DAY * _DAY
        rows = self._database.execute(_EARLIER, (_key(post.author), cut_off)).fetchall()
        return [
            (Path(folder), Post("", text, images=named_in(cell)))
            for text, cell, folder in rows[::-1]
        ]
