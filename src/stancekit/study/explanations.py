"""Explained posts, as JSON, as a page, and as text for a terminal."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from rich.text import Text

from stancekit.core.labels import AGAINST, FAVOR
from stancekit.core.printed import Printed
from stancekit.io import store
from stancekit.pages.colours import colours_of
from stancekit.study.faithfulness import Check
from stancekit.text.language import direction_of
from stancekit.text.tables import printable

_FORMAT = 1
_TOP_WORDS, _FAINTEST, _DARKEST = 5, 0.15, 0.55


def check_destination(path: Path, inputs: Sequence[Path] = ()) -> None:
    store.check_suffix(path, (".html", ".json", ".txt"))
    store.check_destination(path, inputs)


@dataclass(frozen=True)
class Word:
    """`start` and `end` count code points of the post. The heaviest word weighs 1 or -1."""

    text: str
    start: int
    end: int
    weight: float


@dataclass
class Explanation:
    id: str
    target: str | None
    text: str
    status: str
    predicted_stance: str | None = None
    probability: float | None = None
    decided_by: str | None = None
    weighed_by: str | None = None
    words: list[Word] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    reason: str | None = None
    #: What an LLM quoted as evidence, and whether the post holds it.
    quotes: dict[str, bool] = field(default_factory=dict)
    error: str | None = None

    @property
    def verdict(self) -> str:
        share = "" if self.probability is None else f" ({self.probability:.2f})"
        return f"{self.predicted_stance}{share}" if self.predicted_stance else self.status

    @property
    def colour(self) -> bytes:
        """Red, green and blue."""
        label = self.predicted_stance or ""
        return bytes.fromhex(colours_of([FAVOR, AGAINST, label])[label][1:])

    @property
    def direction(self) -> str:
        return direction_of(self.text)

    @property
    def runs(self) -> Iterator[tuple[str, float]]:
        """The whole text in stretches, each with its shade from 0 to 1."""
        done = 0
        for word in self.words:
            if word.weight >= _FAINTEST:
                yield from (
                    (self.text[done : word.start], 0),
                    (word.text, _DARKEST * word.weight**2),
                )
                done = word.end
        yield self.text[done:], 0

    @property
    def remarks(self) -> Iterator[tuple[str, str]]:
        top = sorted((w for w in self.words if w.weight > 0), key=lambda word: -word.weight)
        if top and not self.quotes:
            yield "Top words", ", ".join(word.text for word in top[:_TOP_WORDS])
        yield from (("Path", path) for path in self.paths)
        if self.reason:
            yield "Reason", self.reason
        for quote, is_there in self.quotes.items():
            yield "Quoted" if is_there else "Quoted, but not in the post", quote
        if self.error:
            yield "Not fully explained", self.error

    def coloured(self) -> Text:
        about = f" on {self.target}" if self.target else ""
        text = Text(
            printable(" ".join(f"{self.verdict}{about}, id {self.id}".split())) + "\n", end=""
        )
        text.stylize("bold", 0, len(self.verdict))
        for run, shade in self.runs:
            # On white, so that it reads the same on a light and on a dark terminal.
            paper = ",".join(str(round(255 - shade * (255 - part))) for part in self.colour)
            text.append(printable(run), f"rgb(0,0,0) on rgb({paper})" if shade > 0.1 else None)
        for name, remark in self.remarks:
            text.append(f"\n  {name}: {' '.join(printable(remark).split())}", "dim")
        return text


@dataclass(repr=False)
class Explanations(Printed):
    rows: list[Explanation]
    check: Check | None = None
    notes: list[str] = field(default_factory=list)
    #: Rows with no answer or no whole explanation, and records that could not be read.
    failed: int = 0

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, place: int) -> Explanation:
        return self.rows[place]

    def to_dict(self) -> dict[str, Any]:
        # asdict would spend most of a run on the words.
        rows = [
            asdict(replace(row, words=[])) | {"words": [dict(vars(word)) for word in row.words]}
            for row in self.rows
        ]
        return {"format": _FORMAT, **asdict(replace(self, rows=[])), "rows": rows}

    def _page(self, template: str) -> str:
        from stancekit.pages.templating import page

        return page(template, rows=self.rows, check=self.check)

    def to_html(self) -> str:
        return self._page("explanations.html")

    def _repr_html_(self) -> str:
        return self._page("explanation_cards.html")

    def __rich__(self) -> Text:
        check = [Text(str(self.check))] if self.check else []
        return Text("\n\n").join([*(row.coloured() for row in self.rows), *check])

    def __str__(self) -> str:
        return self.__rich__().plain

    def save(self, path: str | PathLike[str]) -> None:
        check_destination(path := Path(path))
        if (kind := path.suffix.lower()) == ".json":
            text = json.dumps(self.to_dict(), indent=2, ensure_ascii=False)
        else:
            text = self.to_html() if kind == ".html" else str(self)
        store.write_text(path, text + "\n")
