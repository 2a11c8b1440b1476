"""Labelled examples from a corpus, and the digest by which equal content is recognised."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from stancekit.core.errors import InputError, counted, listing
from stancekit.core.labels import ordered
from stancekit.core.model import IMAGES
from stancekit.core.post import Example, Target
from stancekit.core.progress import Progress
from stancekit.io import label_sheet
from stancekit.io.corpus import Corpus
from stancekit.io.findings import notes_on
from stancekit.jobs.examples import examples_of
from stancekit.jobs.surroundings import Needs, Surroundings


@dataclass
class Labelled:
    """Every row of the corpus has an example in `everything`, and `examples` have labels."""

    corpus: Corpus
    everything: list[Example]
    examples: list[Example]
    labels: tuple[str, ...]
    notes: list[str]
    #: Whether an image can stand in for a post's text.
    sees: bool


def _attach(examples: list[Example], targets: Sequence[Target], corpus: Corpus) -> None:
    """A codebook describes the targets that the file names. One target fills in for no column."""
    if not corpus.has("target"):
        if len(targets) > 1:
            raise InputError(
                f"{corpus.name} has no target column, so its labels can be about one target only.\n"
                "Give -t once, or name the column with --target-column."
            )
        for example in examples:
            example.target = targets[0]
        return
    by_name = {name.casefold(): t for t in targets for name in (*t.aliases, t.name)}
    if unknown := {e.target_name for e in examples if e.target_name.casefold() not in by_name} - {
        ""
    }:
        raise InputError(
            f"{corpus.name} has labels for {listing(sorted(unknown), 5)}, which -t does not name.\n"
            "Leave -t out, or give a codebook with these as names or aliases."
        )
    for example in examples:
        example.target = by_name.get(example.target_name.casefold())


def read_labelled(
    corpus: Corpus, targets: Sequence[Target], needs: Needs, progress: Progress
) -> Labelled:
    corpus.require("label")
    surroundings = Surroundings(corpus, needs, for_splitting=True)
    everything: list[Example] = []
    for block in corpus.blocks():
        examples = examples_of(block, (), True, surroundings.needs_times)
        for example, label in zip(examples, block.labels(), strict=True):
            example.label = label
        everything += examples
    for part in corpus.filled_parts:
        if label_sheet.has_mark(part) and not corpus.options.label_column:
            own = everything[part.start : part.start + part.size]
            for example, label in zip(own, label_sheet.in_part(part).answers(), strict=True):
                example.label = label
    if targets:
        _attach(everything, targets, corpus)
    examples = [example for example in everything if example.label]
    if not examples:
        raise InputError(
            f"No row of {corpus.name} has a label.\nName their column with --label-column."
        )
    examples = surroundings.attach_all(examples, progress)
    notes = notes_on(corpus) + surroundings.notes()
    if unlabelled := len(everything) - len(examples):
        notes.append(f"Left out {counted(unlabelled, 'row')} with no label.")
    labels = ordered(example.label for example in examples if example.label)
    return Labelled(corpus, everything, examples, labels, notes, IMAGES in needs.reads)


def check_known(examples: Sequence[Example], known: Sequence[str], name: str) -> None:
    unknown = Counter(example.label for example in examples if example.label not in known)
    if unknown:
        found = listing(f'"{label}" ({counted(n, "row")})' for label, n in unknown.most_common())
        first = str(unknown.most_common(1)[0][0])
        meant = [*get_close_matches(first, known, 1), "LABEL"][0]
        raise InputError(
            f"{name} has the label {found}, and the known labels are {listing(known)}.\n"
            f'Mend or map it, as in --label-map "{first}={meant}". "{first}=" leaves its rows out.'
        )
