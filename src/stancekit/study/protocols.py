"""The ways to set training rows against test rows when methods are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, listing
from stancekit.study.rows import Rows

_TEST_SHARE = 0.2
_MOST_HELD_OUT = 50


@dataclass(frozen=True)
class Split:
    name: str
    train: Rows
    test: Rows
    dev: Rows | None = None


def _is(rows: Rows, field: str, value: object) -> Array:
    return np.array([str(own).casefold() == str(value).casefold() for own in rows.values(field)])


def _pair(text: str, rows: Rows, test: Rows) -> tuple[str, str]:
    """A target may hold a colon itself, so each colon is tried."""
    sources, goals = ({name.casefold() for name in side.values("target")} for side in (rows, test))
    for place in (place for place, character in enumerate(text) if character == ":"):
        source, goal = text[:place].strip(), text[place + 1 :].strip()
        if source.casefold() in sources and goal.casefold() in goals:
            return source, goal
    raise InputError(
        f'--pairs was given "{text}". The targets are: '
        f"{listing(dict.fromkeys(rows.values('target')))}.\n"
        "Write it as TRAIN_TARGET:TEST_TARGET."
    )


@dataclass(frozen=True)
class Protocol:
    """With none of the first three, there is one split: on `test`, or on a fifth of the rows."""

    hold_out_by: str | None = None
    pairs: Sequence[str] = ()
    folds: int | None = None
    split_by: str | None = None
    seeds: int = 1
    #: The most labelled rows that a method gets, dev rows included, in all and for each target.
    train_rows: int | None = None
    per_target: int | None = None
    #: A field of the test rows, for each of whose values the score is given too.
    by: str | None = None

    def _splits(self, rows: Rows, test: Rows | None, dev: Rows | None) -> Iterator[Split]:
        pool = test or rows
        if field := self.hold_out_by:
            values = [value for value in dict.fromkeys(pool.values(field)) if value is not None]
            if not 1 < len({*values, *rows.values(field)} - {None}) <= _MOST_HELD_OUT:
                raise InputError(
                    f"--hold-out-by needs 2 to {_MOST_HELD_OUT} values of {field}, and there are "
                    f"{len(values):,}.\nFor many values, use --folds 5 --split-by {field}."
                )
            for value in {str(value).casefold(): value for value in values}.values():
                others = dev[~_is(dev, field, value)] if dev else None
                yield Split(
                    str(value),
                    rows[~_is(rows, field, value)],
                    pool[_is(pool, field, value)],
                    others,
                )
        elif self.pairs:
            for source, goal in (_pair(text, rows, pool) for text in self.pairs):
                own = dev[_is(dev, "target", source)] if dev else None
                yield Split(
                    f"{source} to {goal}",
                    rows[_is(rows, "target", source)],
                    pool[_is(pool, "target", goal)],
                    own,
                )
        elif self.folds:
            parts = rows.parts([1 / self.folds] * self.folds, self.split_by, 0)
            for number, part in enumerate(parts, 1):
                held_out = {id(example) for example in part.examples}
                rest = rows[np.array([id(example) not in held_out for example in rows.examples])]
                yield Split(f"fold {number}", rest, part, dev)
        elif test:
            yield Split("test", rows, test, dev)
        else:
            rest, held = rows.parts([1 - _TEST_SHARE, _TEST_SHARE], self.split_by, 0)
            yield Split("test", rest, held, dev)

    def splits(self, rows: Rows, test: Rows | None, dev: Rows | None) -> list[Split]:
        if sum(map(bool, (self.hold_out_by, self.pairs, self.folds))) > 1:
            raise InputError("Give only one of --hold-out-by, --pairs and --folds.")
        if self.folds and test:
            raise InputError("--folds makes its own test rows. For one split, give --test alone.")
        for name, least in {"folds": 2, "seeds": 1, "train_rows": 1, "per_target": 1}.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(
                    f"--{name.replace('_', '-')} was given {value}. Give {least} or more."
                )
        return [
            Split(
                s.name,
                s.train.apart_from(s.test),
                s.test,
                (s.dev.apart_from(s.test) or None) if s.dev else None,
            )
            for s in self._splits(rows, test, dev)
        ]
