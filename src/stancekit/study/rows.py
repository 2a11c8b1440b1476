"""Labelled rows that are fit to learn from, and the ways to divide them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, counted, listing
from stancekit.core.labels import AGAINST, FAVOR, STANCES, are_stances, ordered
from stancekit.io import cells
from stancekit.io.corpus import Corpus
from stancekit.jobs.answering import have_content
from stancekit.stats import splitting
from stancekit.study.labelled import Labelled, check_known
from stancekit.text.content import content_digests

LEAST_ROWS, LEAST_OF_A_LABEL = 12, 3
_DEEPEST = 20
_ROLE_OF = {"author": "author", "target": "target", "time": "date", "date": "date"}


def field_values(corpus: Corpus, name: str) -> Array:
    """Each row's thread, depth, author, target, time or document, or a column of the user's."""
    if name == "thread":
        corpus.require("parent")
        return corpus.threads.roots
    if name == "depth" and not corpus.filled_parts[0].columns.named(name):
        corpus.require("parent")
        return np.asarray(corpus.threads.depths.clip(max=_DEEPEST))
    if role := _ROLE_OF.get(name):
        corpus.require(role)
        if role == "date":
            return np.concatenate([block.seconds() for block in corpus.blocks()])
        return np.array(
            [v for b in corpus.blocks() for v in cells.values_of(b.trimmed(role))], object
        )
    for column in (name, f"{name}_id", "doc_id" if name == "document" else name):
        if all(part.columns.named(column) for part in corpus.filled_parts):
            return np.array(
                [(value or "").strip() or None for value in corpus.values(column)], object
            )
    raise InputError(
        f'{corpus.name} has no column "{name}". Its columns are: '
        f"{listing(corpus.filled_parts[0].types, 30)}.\n"
        "Name one, or thread, depth, author, target or time."
    )


@dataclass(frozen=True)
class Rows:
    corpus: Corpus
    examples: Array
    contents: Array

    @classmethod
    def of(cls, labelled: Labelled) -> Rows:
        """Rows that cannot be learned from are left out, and told of in `labelled.notes`."""
        examples = list(compress(labelled.examples, have_content(labelled.examples, labelled.sees)))
        if dropped := len(labelled.examples) - len(examples):
            labelled.notes.append(f"Left out {counted(dropped, 'row')} with no text.")
        if not examples:
            raise InputError(
                f"No labelled row of {labelled.corpus.name} has a text.\n"
                "Name its column with --text-column."
            )
        if any(e.target for e in examples) and (bare := [e for e in examples if not e.target]):
            raise InputError(
                f"{labelled.corpus.name} has {counted(len(bare), 'labelled row')} with no target, "
                f'such as the id "{listing([bare[0].post.id])}".\n'
                "Fill in their targets, or remove them."
            )
        return cls(labelled.corpus, np.array(examples, object), content_digests(examples))

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, which: Array) -> Rows:
        return replace(self, examples=self.examples[which], contents=self.contents[which])

    @property
    def labels(self) -> tuple[str, ...]:
        return ordered(example.label for example in self.examples)

    def values(self, name: str) -> Array:
        if name == "target" and self.examples[0].target:
            return np.array([example.target_name for example in self.examples], object)
        return np.asarray(field_values(self.corpus, name)[[e.post.row for e in self.examples]])

    def apart_from(self, *others: Rows) -> Rows:
        held_out = np.concatenate([other.contents for other in others])
        return self[splitting.without_content(np.arange(len(self)), self.contents, held_out)]

    def parts(self, shares: Sequence[float], by: str | None, seed: int) -> list[Rows]:
        """Equal content stays together. Where groups part it, call `apart_from` on the result."""
        values = self.values(by) if by else self.contents
        if by and _ROLE_OF.get(by) == "date":
            if missing := int(np.isnan(values).sum()):
                raise InputError(
                    f"{self.corpus.name} has {counted(missing, 'labelled row')} with no readable "
                    "time.\nMend them, or split another way."
                )
            numbers = splitting.by_time(values, shares)
        else:
            # A row with no author or document is a group of its own.
            pairs = zip(values.tolist(), self.contents.tolist(), strict=True)
            groups = splitting.codes(
                (content,) if value is None else value for value, content in pairs
            )
            labels = self.labels
            targets = splitting.codes(example.target_name for example in self.examples)
            strata = np.array([labels.index(e.label) for e in self.examples]) * len(self) + targets
            numbers = splitting.stratified(groups, strata, shares, seed)
        if len(set(numbers.tolist())) < len(shares):
            raise InputError(
                f"{self.corpus.name} has too few distinct values of {by or 'text'} to make "
                f"{len(shares)} parts.\nSplit another way, or add rows."
            )
        return [self[numbers == number] for number in range(len(shares))]

    def sample(self, most: int | None, per_target: int | None, seed: int) -> Rows:
        order = np.random.default_rng(seed).permutation(len(self))
        if per_target:
            seen: Counter[str] = Counter()
            keep = []
            for example in self.examples[order]:
                seen[example.target_name] += 1
                keep.append(seen[example.target_name] <= per_target)
            order = order[keep]
        return self[np.sort(order[:most])]

    def check_like(self, training: Rows) -> None:
        """Dev or test rows from another file must pose the task that the training rows do."""
        check_known(
            list(self.examples),
            STANCES if are_stances(training.labels) else training.labels,
            self.corpus.name,
        )
        if training.examples[0].target and not self.examples[0].target:
            self.corpus.require("target")
            raise InputError(f"No labelled row of {self.corpus.name} has a target. Fill them in.")

    def check_trainable(self) -> None:
        name, counts = self.corpus.name, Counter(example.label for example in self.examples)
        if len(self) < LEAST_ROWS:
            raise InputError(
                f"{name} gives {counted(len(self), 'labelled row')} to train on, and training "
                f"needs at least {LEAST_ROWS}.\n"
                "Label more rows, or use predict, which needs none."
            )
        if len(counts) < 2:
            raise InputError(
                f'Every row of {name} has the label "{listing(counts)}".\n'
                "Add rows with another label."
            )
        rare = [label for label, count in counts.items() if count < LEAST_OF_A_LABEL]
        # Beside favor and against, a label this scarce is a slip and not a class.
        if {FAVOR, AGAINST} <= set(counts):
            known = {label for label, count in counts.items() if count >= 0.02 * len(self)} - set(
                rare
            )
            check_known(list(self.examples), ordered({*STANCES, *known}), name)
        if rare:
            raise InputError(
                f"{name} has fewer than {LEAST_OF_A_LABEL} rows with the label {listing(rare)}.\n"
                "Add rows with it, or merge it into another with --label-map."
            )
