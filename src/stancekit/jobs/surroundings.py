"""Give examples what their model reads besides the text: thread, images, captions and history."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from stancekit.core.errors import StancekitError, counted, listing
from stancekit.core.model import HISTORY, IMAGES, THREAD
from stancekit.core.post import Example, Post
from stancekit.core.progress import Progress
from stancekit.io import corpus as corpora
from stancekit.io.corpus import Corpus
from stancekit.io.histories import Histories
from stancekit.io.images import Images
from stancekit.io.options import ReadOptions
from stancekit.knowledge import captions
from stancekit.llm.client import Llm
from stancekit.text.threads import with_images_in_view

IMAGES_IGNORED = "The images were ignored. To use them, give --llm a vision model, or use prism."
NO_CAPTION = "the LLM's server failed on an image"
_ANCESTORS, _POSTS_AT_A_TIME, _THREAD_TOKENS = 16, 1_000, 256


@dataclass(frozen=True)
class Needs:
    """`reads` is what the models take in. With a `captioner`, images reach them as words."""

    reads: Collection[str] = ()
    captioner: Llm | None = None
    #: The methods that get no sight of images, beside others that do.
    blind: Sequence[str] = ()


class Surroundings:
    def __init__(self, corpus: Corpus, needs: Needs, for_splitting: bool = False) -> None:
        """Rows that are split need their thread and images whatever the model, to tell copies."""
        self._corpus, self._needs, self._has_images = corpus, needs, corpus.has("images")
        self._captioner = needs.captioner if self._has_images else None
        self._sees = IMAGES in needs.reads or bool(self._captioner)
        self._opens_images = self._sees or for_splitting
        wants_thread = for_splitting or THREAD in needs.reads or bool(self._captioner)
        self._has_threads = wants_thread and (corpus.has("parent") or corpus.has("quote"))
        self._images = Images(corpus.options, self._sees)
        self._earlier = _history_files(corpus.options) if HISTORY in needs.reads else []
        self._histories = Histories([corpus, *self._earlier]) if HISTORY in needs.reads else None
        self._without_history: set[int] = set()
        self.needs_times = bool(self._histories)
        self.come_from_other_files = bool(self._histories) or (
            self._has_images and self._opens_images
        )
        self.are_needed = self._has_threads or self.come_from_other_files

    @property
    def cost(self) -> int:
        """About how many times as long a post takes with them as without."""
        if self._captioner:
            return 20
        return 3 if self._has_threads and THREAD in self._needs.reads else 1

    def describe(self) -> dict[str, Any]:
        facts = {
            "history": [source for own in self._earlier for source in own.describe()],
            "captions": self._captioner and self._captioner.describe(),
        }
        return {name: fact for name, fact in facts.items() if fact}

    def _opened(self, posts: Sequence[tuple[Path, Post]]) -> list[Post]:
        """Without the images that cannot be used, or are not wanted."""
        usable = self._images.opened(
            (folder, post.images * self._opens_images) for folder, post in posts
        )
        return [
            replace(post, images=own) if post.images else post
            for (_, post), own in zip(posts, usable, strict=True)
        ]

    def _around(self, posts: list[Post]) -> list[Example]:
        corpus, threads = self._corpus, self._corpus.threads if self._has_threads else None
        above = [threads.rows_above(post.row, _ANCESTORS) if threads else [] for post in posts]
        quotes = [threads.quoted_row(post.row) if threads else None for post in posts]
        every = {post.row: post for post in posts}
        if threads:
            others = {*chain.from_iterable(above), *quotes} - every.keys()
            every |= {row: threads.post(row) for row in others if row is not None}
        if self._has_images:
            opened = self._opened([(corpus.folder_of(row), post) for row, post in every.items()])
            every = dict(zip(every, opened, strict=True))
        return [
            Example(
                every[post.row],
                thread=tuple(map(every.__getitem__, rows)),
                quoted=None if quote is None else every[quote],
                history=self._history(post),
            )
            for post, rows, quote in zip(posts, above, quotes, strict=True)
        ]

    def _history(self, post: Post) -> tuple[Post, ...]:
        if not self._histories:
            return ()
        earlier = self._opened(self._histories.before(post))
        if not (history := tuple(own for own in earlier if own.text.strip() or own.images)):
            self._without_history.add(post.row)
        return history

    def _captioned(self, examples: list[Example], llm: Llm) -> list[Example | None]:
        tokens = _THREAD_TOKENS * (THREAD in self._needs.reads)
        told = captions.captioned([with_images_in_view(own, tokens) for own in examples], llm)
        unsaid = (i.source for own in told if own for i in own.post.images if not i.caption)
        self._images.problems |= dict.fromkeys(unsaid, "the LLM gave no description")
        return [own and captions.in_text(own) for own in told]

    def attach(self, examples: Sequence[Example]) -> list[Example | None]:
        """None stands for an example whose images could not be captioned."""
        if not self.are_needed:
            return list(examples)
        posts = {example.post.row: example.post for example in examples}
        found = self._around(list(posts.values()))
        around = self._captioned(found, self._captioner) if self._captioner else found
        of_row: dict[int, Example | None] = dict(zip(posts, around, strict=True))
        return [
            (own := of_row[example.post.row])
            and replace(own, target=example.target, label=example.label)
            for example in examples
        ]

    def attach_all(self, examples: Sequence[Example], progress: Progress) -> list[Example]:
        found: list[Example | None] = []
        size = _POSTS_AT_A_TIME // self.cost
        for start in range(0, len(examples), size):
            progress("Gathering posts", start, len(examples))
            found += self.attach(examples[start : start + size])
        if failed := sum(example is None for example in found):
            raise StancekitError(
                f"The LLM's server failed on the images of {counted(failed, 'row')}.\n"
                "Run the command again to ask for those alone."
            )
        return list(filter(None, found))

    def notes(self) -> list[str]:
        notes = [note for own in self._earlier if (note := own.unreadable_note())]
        if self._has_images and not self._sees:
            notes.append(IMAGES_IGNORED)
        elif self._has_images and self._needs.blind:
            notes.append(f"The images were ignored by {listing(self._needs.blind)}.")
        problems = self._images.problems if self._sees else {}
        for reason, count in Counter(problems.values()).most_common():
            example = next(name for name, own in problems.items() if own == reason)
            without = f"{counted(count, 'image')}, such as {listing([example])}"
            notes.append(f"Judged without {without}: {reason}.")
        if count := len(self._without_history):
            notes.append(f"{counted(count, 'post')} had no earlier post by the same author.")
        return notes


def _history_files(options: ReadOptions) -> list[Corpus]:
    own = replace(options, sheet=None, encoding=None, columns_must_exist=False)
    return [corpora.read(Path(options.history), own)] if options.history else []
