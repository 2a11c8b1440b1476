"""What reading an input found: for `inspect` in full, and in brief for every other command."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow.compute as pc

from stancekit.core.errors import InputError, counted, listing
from stancekit.core.printed import Printed
from stancekit.io import cells
from stancekit.io.columns import ROLES
from stancekit.io.corpus import Corpus
from stancekit.io.dates import iso
from stancekit.io.part import Block, Part
from stancekit.io.source import EXAMPLES_KEPT, Problem
from stancekit.io.threads import ORPHAN, is_rounded

_SHOWN = 20


def _rounded_note(corpus: Corpus) -> str | None:
    count = sum(
        pc.or_(is_rounded(block.ids), is_rounded(block.role("parent"))).true_count
        for block in corpus.blocks()
    )
    if not count:
        return None
    return (
        f"Found ids that a spreadsheet has rounded, such as 1.79E+18, in {counted(count, 'row')}. "
        "They link no threads. To get them back, import the original file's ids as text."
    )


def notes_on(corpus: Corpus) -> list[str]:
    notes = [corpus.unreadable_note(), _rounded_note(corpus)]
    guessed = {str(part.source.details.get("encoding", "utf")) for part in corpus.parts}
    if not corpus.options.encoding and (old := {e for e in guessed if not e.startswith("utf")}):
        notes.append(f"Read the text as {listing(sorted(old))}. If that is wrong, give --encoding.")
    for source in [p.source for p in corpus.parts if p.source.details.get("header_row", 1) > 1][:3]:
        place = f"{source.unit} {source.details['header_row']} of {source.name}"
        notes.append(f"Took {place} as the header, and passed over what is above it.")
    if corpus.ignored:
        notes.append(f"Passed over these files: {listing((p.name for p in corpus.ignored), 5)}.")
    return [note for note in notes if note]


def post_records(corpus: Corpus) -> Iterator[dict[str, Any]]:
    """The posts that have text, with the keys that apply to each."""
    # Anything ambiguous is refused here, before the first post.
    doubts = [(part.label_of, part.day_first) for part in corpus.filled_parts]
    for block in corpus.blocks() if doubts else ():
        find, own_texts = block.part.columns.find, cells.values_of(block.text("own_text"))
        labels = block.labels() if find("label") else None
        for place, post in enumerate(block.posts(times=True)):
            if block.empty[place]:
                continue
            record = {"id": post.id, "text": post.text, "author": post.author}
            record |= {"parent_id": post.parent_id, "created_at": iso(post.created_at)}
            extras = {"repost_of": post.repost_of, "quote_of": post.quote_of}
            extras["own_text"] = own_texts[place]
            record |= {key: value for key, value in extras.items() if value is not None}
            yield record | ({"label": labels[place]} if labels else {})


@dataclass(repr=False)
class Inspection(Printed):
    """`refusals` are doubts about labels or dates, which stop any command that needs those."""

    sources: list[dict[str, Any]] = field(default_factory=list)
    posts: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    skipped_at: list[Problem] = field(default_factory=list)
    unreadable: int = 0
    unreadable_at: list[Problem] = field(default_factory=list)
    threads: dict[str, int] = field(default_factory=dict)
    targets: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    dates: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        places = {
            name: list(map(vars, getattr(self, name))) for name in ("skipped_at", "unreadable_at")
        }
        return vars(self) | places

    def _lines(self) -> Iterator[str]:
        def tally(counts: dict[str, int]) -> str:
            return listing(f"{name} {count:,}" for name, count in Counter(counts).most_common())

        for source in self.sources:
            told = {k: v for k, v in source.items() if k not in ("name", "sha256", "columns")}
            facts = (
                f"{k.replace('_', ' ')} {repr(v) if k == 'delimiter' else v}"
                for k, v in told.items()
            )
            yield f"{source['name']}\n  {', '.join(facts)}"
            yield f"  columns: {', '.join(f'{r} = {n}' for r, n in source['columns'].items())}"
        yield f"Posts: {self.posts:,}"
        for title, counts in {
            "Threads": self.threads,
            "Targets": self.targets,
            "Labels": self.labels,
        }.items():
            yield f"{title}: {tally(counts) or 'none'}"
        if self.threads.get("orphans"):
            yield "  Orphans reply to posts that are not here. Give any file that has those too."
        if not self.labels:
            yield "  If a column holds labels, name it with --label-column."
        span = "{first} to {last}".format(**self.dates) if self.dates.get("first") else "none"
        if self.dates.get("unparsed"):
            span += "; {unparsed:,} not understood, such as {example}".format(**self.dates)
        yield f"Dates: {span}"
        for title, count, places in (
            ("Skipped", self.skipped.total(), self.skipped_at),
            ("Unreadable", self.unreadable, self.unreadable_at),
        ):
            yield f"{title}: {count:,}"
            yield from (f"  {problem}" for problem in places[:_SHOWN])
            if count > _SHOWN:
                yield f"  ... --json lists up to {EXAMPLES_KEPT:,} of each kind"
        yield from self.notes

    def __str__(self) -> str:
        return "\n".join(self._lines())


def _add_posts(found: Inspection, block: Block) -> None:
    source = block.part.source
    found.posts += int((~block.empty).sum())
    for number, deleted in zip(block.numbers[block.empty], block.deleted[block.empty], strict=True):
        found.skipped[reason := "deleted" if deleted else "no text"] += 1
        if found.skipped[reason] <= EXAMPLES_KEPT:
            found.skipped_at.append(Problem(source.name, f"{source.unit} {number}", reason))


def _add_targets(found: Inspection, block: Block) -> None:
    found.targets.update(cells.values_of(block.trimmed("target").filter(~block.empty).drop_null()))


def _add_labels(found: Inspection, block: Block) -> None:
    labels = np.array(block.labels(), object)[~block.empty]
    found.labels.update(label or "(unlabelled)" for label in labels)


def _add_dates(found: Inspection, block: Block) -> None:
    times, dates = block.times(), found.dates
    for place in np.flatnonzero(block.trimmed("date").is_valid().to_numpy(zero_copy_only=False)):
        if times[place] is None:
            dates["unparsed"] = dates.get("unparsed", 0) + 1
            where = f"{block.part.source.unit} {block.numbers[place]}"
            dates.setdefault("example", f'"{listing([block.role("date")[place]])}" at {where}')
    if known := [time for time in times if time]:
        first, last = iso(min(known)) or "", iso(max(known)) or ""
        dates |= {
            "first": min(first, dates.get("first", first)),
            "last": max(last, dates.get("last", "")),
        }


def _add_part(found: Inspection, part: Part) -> dict[str, str]:
    found.skipped += part.source.skipped.counts
    found.skipped_at += part.source.skipped.examples
    adders = {"text": _add_posts, "target": _add_targets, "label": _add_labels, "date": _add_dates}
    columns = {}
    for role in ROLES if part.size else ():
        try:
            if name := part.columns.find(role):
                columns[role] = name
                for block in part.blocks() if role in adders else ():
                    adders[role](found, block)
        except InputError as error:
            found.refusals.append(str(error))
    return columns


def inspect(corpus: Corpus) -> Inspection:
    found = Inspection(unreadable=corpus.unreadable_count, unreadable_at=corpus.unreadable)
    for part, source in zip(corpus.parts, corpus.describe(), strict=True):
        del source["not_posts"], source["unreadable"]
        found.sources.append(source | {"columns": _add_part(found, part)})
    if corpus.has("parent"):
        parents = corpus.threads.parents
        found.threads = {
            "threads": len(np.unique(corpus.threads.roots[parents >= 0])),
            "linked replies": int((parents >= 0).sum()),
            "orphans": int((parents == ORPHAN).sum()),
        }
    found.notes = [note for note in notes_on(corpus) if note != corpus.unreadable_note()]
    return found
