"""What a user can choose about a corpus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from stancekit.core.errors import refuse_any

#: Gets a sentence and gives its label, or None to skip it. Raising EOFError ends the asking.
Asker = Callable[[str], str | None]


@dataclass(frozen=True)
class CorpusOptions:
    split_by: str = "document"
    shares: Sequence[float] = (70, 10, 20)
    seed: int = 0
    min_words: int = 5
    max_words: int = 30
    mask: Sequence[str] = ()
    keep_names: bool = False
    keep_quotations: bool = False
    keep_factual: bool = False
    topics: int = 10
    topic: int | None = None
    rounds: int = 0
    round_size: int = 25
    pick: Literal["uncertain", "random"] = "uncertain"

    def __post_init__(self) -> None:
        faults = {
            "--shares takes three numbers above 0, such as 70,10,20": len(self.shares) != 3
            or not all(0 < share < float("inf") for share in self.shares),
            "--min-words must lie between 1 and --max-words": not (
                1 <= self.min_words <= self.max_words
            ),
            "--topics takes a number from 0 to 200": not 0 <= self.topics <= 200,
            f"--topic takes a number from 1 to {self.topics}, as in topics.csv": self.topic
            is not None
            and not 1 <= self.topic <= self.topics,
            "--rounds and --seed take 0 or more, and --round-size 1 or more": (
                min(self.rounds, self.seed, self.round_size - 1) < 0
            ),
            "--pick takes uncertain or random": self.pick not in ("uncertain", "random"),
            "--rounds teaches the filter that --keep-factual turns off. Give one of them": bool(
                self.rounds and self.keep_factual
            ),
            "--mask adds to the masking that --keep-names turns off. Give one of them": bool(
                self.mask and self.keep_names
            ),
        }
        refuse_any(faults)
