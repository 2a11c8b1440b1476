"""The result of a comparison, as data, a table and Markdown."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from stancekit.core.errors import counted
from stancekit.core.printed import Printed
from stancekit.io import label_sheet, store, writers
from stancekit.pages.templating import page
from stancekit.text.tables import markdown_table, percent, plain_table


def check_destination(path: Path, inputs: Sequence[Path] = ()) -> None:
    store.check_suffix(path, (".json", ".md", ".txt", ".csv"))
    store.check_destination(path, inputs)
    label_sheet.check_holds_no_answers(path)


@dataclass
class Result:
    """`mean` and `spread` are over seeds, of scores averaged over the splits."""

    method: str
    mean: dict[str, float]
    spread: dict[str, float | None]
    by_split: dict[str, dict[str, float]]
    train_seconds: float
    predict_seconds: float
    difference: float | None = None
    difference_interval: tuple[float, float] | None = None
    p_value: float | None = None
    by_group: dict[str, float] = field(default_factory=dict)


@dataclass(repr=False)
class Comparison(Printed):
    """Differences and p-values are in `metric`, against the first method."""

    metric: str
    seeds: int
    splits: dict[str, dict[str, int]]
    results: list[Result]
    failed: int = 0
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_list(self) -> list[dict[str, Any]]:
        """A row for each method, as `pandas.DataFrame` takes them."""
        more = "difference", "p_value", "train_seconds", "predict_seconds"
        return [
            {"method": own.method, **own.mean}
            | {f"{name}_sd": spread for name, spread in own.spread.items() if self.seeds > 1}
            | {name: getattr(own, name) for name in more}
            for own in self.results
        ]

    def _tables(self) -> Iterator[tuple[list[str], list[list[str]]]]:
        def row(result: Result) -> list[str]:
            scores = [
                percent(mean)
                + ("" if (spread := result.spread[name]) is None else f" ± {percent(spread)}")
                for name, mean in result.mean.items()
            ]
            test = (
                ["", ""]
                if result.difference is None
                else [f"{100 * result.difference:+.1f}", f"{result.p_value:.3f}"]
            )
            return [
                result.method,
                *scores,
                *test,
                f"{result.train_seconds:.1f}",
                f"{result.predict_seconds:.1f}",
            ]

        header = ["method", *self.results[0].mean, "difference", "p", "train s", "predict s"]
        yield header, list(map(row, self.results))
        if len(self.splits) > 1:
            rows = [
                [name, *(percent(r.by_split[name][self.metric]) for r in self.results)]
                for name in self.splits
            ]
            yield [self.metric, *(result.method for result in self.results)], rows
        if groups := list(self.results[0].by_group):
            rows = [[r.method, *map(percent, r.by_group.values())] for r in self.results]
            yield [self.metric, *groups], rows

    def _remarks(self) -> list[str]:
        over = f"{counted(len(self.splits), 'split')} and {counted(self.seeds, 'seed')}"
        tested = counted(sum(sizes["test"] for sizes in self.splits.values()), "test row")
        test = f"The difference from the first method, and its paired p, are in {self.metric}."
        return [f"Means over {over}, on {tested}. {test}", *self.notes]

    def __str__(self) -> str:
        return "\n\n".join([*(plain_table(*table) for table in self._tables()), *self._remarks()])

    def _repr_html_(self) -> str:
        return page("tables.html", tables=list(self._tables()), remarks=self._remarks())

    def to_markdown(self) -> str:
        return "\n\n".join(
            [*(markdown_table(*table) for table in self._tables()), *self._remarks()]
        )

    def save(self, path: str | PathLike[str]) -> None:
        check_destination(path := Path(path))
        if path.suffix.lower() == ".csv":
            return writers.write_records(path, self.to_list())
        texts = {".json": json.dumps(self.to_dict(), indent=2), ".md": self.to_markdown()}
        return store.write_text(path, texts.get(path.suffix.lower(), str(self)) + "\n")
