"""What a run did, counted as its chunks go by."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from stancekit.core.answers import EMPTY, FAILED, OFF_TOPIC, OK
from stancekit.core.errors import counted
from stancekit.core.printed import Printed
from stancekit.jobs.job import Chunk
from stancekit.jobs.teaching import Outcome
from stancekit.text.tables import plain_table

_TARGETS_SHOWN = 20


@dataclass(repr=False)
class Summary(Printed):
    """`stances` counts each (target, label). `notes` tell of anything unusual in the input."""

    labels: tuple[str, ...]
    stances: Counter[tuple[str, str]] = field(default_factory=Counter)
    statuses: Counter[str] = field(default_factory=Counter)
    decided_by: Counter[str] = field(default_factory=Counter)
    fast: Outcome | None = None
    cluster: dict[str, Any] = field(default_factory=dict)
    cut_posts: int = 0
    resumed: int = 0
    unreadable: int = 0
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)
    _last_cut: int = field(default=-1, repr=False)

    def add(self, chunk: Chunk) -> None:
        answers = chunk.answers
        names = [example.target.name if example.target else "" for example in chunk.examples]
        for (name, label), count in Counter(
            zip(names, answers.chosen.tolist(), strict=True)
        ).items():
            if label >= 0:
                self.stances[name, self.labels[label]] += count
        self.statuses.update(answers.status.tolist())
        self.decided_by.update(answers.decided_by[answers.chosen >= 0].tolist())
        self.resumed += chunk.resumed
        if cut := set((chunk.block.start + chunk.rows[answers.cut]).tolist()):
            self.cut_posts += len(cut - {self._last_cut})
            self._last_cut = max(cut)

    @property
    def rows(self) -> int:
        return self.statuses.total()

    @property
    def failed(self) -> int:
        return sum(count for status, count in self.statuses.items() if status.startswith(FAILED))

    def by_target(self) -> dict[str, dict[str, int]]:
        names = dict.fromkeys(name for name, _ in self.stances)
        return {n: {label: self.stances[n, label] for label in self.labels} for n in names}

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "ok": self.statuses[OK],
            "empty": self.statuses[EMPTY],
            "off_topic": self.statuses[OFF_TOPIC],
            "failed": self.failed,
            "unreadable": self.unreadable,
            "cut_posts": self.cut_posts,
            "decided_by": dict(self.decided_by),
            "by_target": self.by_target(),
        }

    def warnings(self) -> list[str]:
        lines = [
            f"{counted(count, 'row')} {status}."
            for status, count in self.statuses.most_common(10)
            if status.startswith(FAILED)
        ]
        if self.cut_posts:
            lines.append(
                f"Cut {counted(self.cut_posts, 'long post')}: the model read the start and the end."
            )
        if self.fast:
            shares = (f"{name} {count:,}" for name, count in self.decided_by.most_common())
            lines.append(f"{self.fast}\nDecided by: {', '.join(shares)}.")
        return lines + self.notes

    def __str__(self) -> str:
        counts = sorted(self.by_target().items(), key=lambda item: -sum(item[1].values()))
        rows = [
            [name, f"{sum(c.values()):,}", *(f"{n / sum(c.values()):.1%}" for n in c.values())]
            for name, c in counts[:_TARGETS_SHOWN]
        ]
        lines = [plain_table(["target", "posts", *self.labels], rows)] if rows else []
        if len(counts) > _TARGETS_SHOWN:
            lines.append(f"... and {counted(len(counts) - _TARGETS_SHOWN, 'more target')}.")
        if rows:
            lines.append("These are shares of the model's labels, not corrected for its errors.")
        if empty := self.statuses[EMPTY]:
            lines.append(f"{counted(empty, 'row')} had no text, and so no stance.")
        if off_topic := self.statuses[OFF_TOPIC]:
            lines.append(f"{counted(off_topic, 'row')} seemed off-topic, and got no stance.")
        reused = f", {self.resumed:,} of them from an earlier run" if self.resumed else ""
        done = f"{counted(self.rows, 'row')} in {self.seconds:.1f} s{reused}."
        return "\n".join([*lines, *self.warnings(), done])
