"""What building a corpus did, for the terminal and as the corpus's data card."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from stancekit.core.errors import counted
from stancekit.core.printed import Printed
from stancekit.text.tables import markdown_table, plain_table


@dataclass(repr=False)
class BuiltCorpus(Printed):
    documents: int
    #: Sentences that are left after each step.
    steps: dict[str, int]
    dropped: dict[str, int]
    masked: int
    #: How often each name was masked.
    masked_names: dict[str, int]
    #: For train, dev and test, the sentences with each label.
    splits: dict[str, dict[str, int]]
    #: Each has its `topic` number, its `documents` and kept `sentences`, and its top `words`.
    topics: list[dict[str, Any]]
    #: How many of the filter's answers came from each source.
    answers: dict[str, int]
    settings: dict[str, Any]
    notes: list[str]
    failed: int = 0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _tables(
        self, table: Callable[[Sequence[str], Sequence[Sequence[str]]], str]
    ) -> Iterator[str]:
        for title, counts in (
            (f"from {counted(self.documents, 'document')}", self.steps),
            ("dropped as", self.dropped),
            ("the filter learned from", self.answers),
        ):
            if counts:
                yield table([title, "sentences"], [[k, f"{n:,}"] for k, n in counts.items()])
        rows = [[name, *(f"{n:,}" for n in own.values())] for name, own in self.splits.items()]
        yield table(["split", *self.splits["train"]], rows)
        rows = [
            [f"{t['topic']} {' '.join(t['words'])}", f"{t['sentences']:,}"] for t in self.topics
        ]
        yield from [table(["topic", "sentences"], rows)] if rows else []
        yield f"Masked names in {counted(self.masked, 'sentence')}."

    def __str__(self) -> str:
        return "\n\n".join(self._tables(plain_table)) + "".join(f"\n{n}" for n in self.notes)

    def to_markdown(self) -> str:
        settings = json.dumps(self.settings, indent=2, ensure_ascii=False).replace("\n", "\n    ")
        names = ", ".join(f"{name} ({n:,})" for name, n in self.masked_names.items())
        sections = [
            "# A corpus of sentences",
            "Each sentence has its document's label, and nobody has checked that it shows it. No "
            "document is in two splits. `dropped.csv` holds every other sentence, with its reason.",
            *self._tables(markdown_table),
            *(["## Masked names", names] if names else []),
            "## Settings",
            f"    {settings}",
        ]
        return "\n\n".join(sections) + "\n"
