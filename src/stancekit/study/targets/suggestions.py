"""What `targets` found: as a table, as JSON, and as a codebook."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from stancekit.core.errors import InputError, counted
from stancekit.core.post import Target
from stancekit.core.printed import Printed
from stancekit.io import store
from stancekit.pages.templating import page
from stancekit.text.tables import fitted, percent, plain_table, printable

_MARK = "# Written by stancekit targets. Digest: "


def _toml(text: str | Sequence[str]) -> str:
    # TOML's strings are JSON's, once no control character is left.
    own = printable(text) if isinstance(text, str) else list(map(printable, text))
    return json.dumps(own, ensure_ascii=False)


def check_destination(path: Path, inputs: Sequence[Path] = ()) -> None:
    store.check_suffix(path, (".toml",))
    store.check_destination(path, inputs)
    if path.exists():
        first, _, rest = path.read_text("utf-8", "replace").partition("\n")
        if first != _MARK + store.fingerprint(rest)[:16]:
            raise InputError(f"{path} is a codebook that someone has edited. Give -o another name.")


@dataclass(frozen=True)
class Suggestion:
    """`favor` and `against` are uncorrected shares of the few posts that were `judged`."""

    name: str
    aliases: tuple[str, ...]
    share: float
    favor: float
    against: float
    judged: int
    favor_example: str | None
    against_example: str | None


@dataclass(repr=False)
class Suggestions(Printed):
    """The largest disputes come first."""

    found: list[Suggestion]
    posts: int
    sampled: int
    #: For each of some texts, its place among the suggestions, or -1 for a stray.
    assign: Callable[[Sequence[str]], list[int]]
    notes: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Suggestion]:
        return iter(self.found)

    def __len__(self) -> int:
        return len(self.found)

    def __getitem__(self, place: int) -> Suggestion:
        return self.found[place]

    @property
    def targets(self) -> list[Target]:
        return [Target(own.name, aliases=own.aliases) for own in self.found]

    def to_dict(self) -> dict[str, Any]:
        return {
            "posts": self.posts,
            "sampled": self.sampled,
            "targets": list(map(asdict, self.found)),
        }

    @property
    def _remarks(self) -> list[str]:
        strays = 1 - sum(own.share for own in self.found)
        return [
            f"From {self.sampled:,} of {counted(self.posts, 'post')}, of which {abs(strays):.0%} "
            "fit none of these. The split rests on a few posts each: use predict to count.",
            *self.notes,
        ]

    def _table(self) -> tuple[list[str], list[list[str]]]:
        lines = [
            [s.name, *map(percent, (s.share, s.favor, s.against)), ", ".join(s.aliases)]
            for s in self.found
        ]
        return ["target", "posts %", "favor %", "against %", "aliases"], lines

    def __str__(self) -> str:
        examples = [
            "\n".join(
                [own.name]
                + [
                    f"  {side:8} {fitted(text, 160).rstrip()}"
                    for side, text in (
                        ("favor:", own.favor_example),
                        ("against:", own.against_example),
                    )
                    if text
                ]
            )
            for own in self.found
        ]
        return "\n\n".join([*examples, plain_table(*self._table()), "\n".join(self._remarks)])

    def _repr_html_(self) -> str:
        header, lines = self._table()
        pairs = zip(lines, self.found, strict=True)
        lines = [[*line, own.favor_example or "", own.against_example or ""] for line, own in pairs]
        return page(
            "tables.html", tables=[([*header, "for", "against"], lines)], remarks=self._remarks
        )

    def save(self, path: str | PathLike[str]) -> None:
        check_destination(path := Path(path))
        body = "".join(
            f"\n[[targets]]  # {own.share:.0%} of posts\nname = {_toml(own.name)}\n"
            + f"aliases = {_toml(own.aliases)}\n" * bool(own.aliases)
            for own in self.found
        )
        store.write_text(path, f"{_MARK}{store.fingerprint(body)[:16]}\n{body}")
