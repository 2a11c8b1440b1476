"""The corpus command, and its questions on the terminal."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

import stancekit
from stancekit.cli.display import say, showing_progress
from stancekit.cli.options import LLM, MODEL, READER, sharing, without
from stancekit.core.errors import InputError

_KEYS = {"s": "subjective", "o": "objective", "": None}


def _on_terminal(sentence: str) -> str | None:
    say(f"\n{sentence}")
    while True:
        say("s: the writer's own opinion   o: objective   Enter: skip   q: stop")
        if not (line := sys.stdin.readline()) or (key := line.strip().lower()) in ("q", "quit"):
            raise EOFError
        if key in _KEYS or key in _KEYS.values():
            return _KEYS[key[:1]]


def _shares(given: str) -> list[float]:
    try:
        return [float(share) for share in given.split(",")]
    except ValueError:
        raise InputError(f'--shares was given "{given}". Write it as 70,10,20.') from None


def _number(description: str) -> Any:
    return Option(metavar="N", help=description)


@sharing(without(MODEL, "options"), without(LLM, "glossary"), READER)
def corpus(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="DOCUMENTS...",
            help="A table of documents with labels, or folders of text files named by label.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    split_by: Annotated[
        str, Option(metavar="FIELD", help="Split by document, author, time or a column.")
    ] = "document",
    shares: Annotated[
        str, Option(metavar="A,B,C", help="The sizes of train, dev and test.")
    ] = "70,10,20",
    seed: Annotated[int, _number("Fixes the split, the topics and the picking.")] = 0,
    min_words: Annotated[int, _number("Drop shorter sentences.")] = 5,
    max_words: Annotated[int, _number("Drop longer sentences.")] = 30,
    mask: Annotated[
        list[str] | None, Option(metavar="NAME", help="Mask this too. Repeat it for several.")
    ] = None,
    keep_names: Annotated[bool, Option("--keep-names", help="Mask nothing.")] = False,
    keep_quotations: Annotated[bool, Option("--keep-quotations", help="Keep quotations.")] = False,
    keep_factual: Annotated[
        bool, Option("--keep-factual", help="Keep factual sentences, and so run no model.")
    ] = False,
    topics: Annotated[int, _number("How many topics to find. 0 finds none.")] = 10,
    topic: Annotated[int | None, _number("Keep this topic of topics.csv alone.")] = None,
    rounds: Annotated[int, _number("Teach the filter of factual sentences for N rounds.")] = 0,
    round_size: Annotated[int, _number("Sentences to label in a round.")] = 25,
    pick: Annotated[
        Literal["uncertain", "random"], Option(help="Which sentences a round asks about.")
    ] = "uncertain",
    ask: Annotated[
        Literal["terminal", "sheet"] | None,
        Option(help="Where you answer: here if this is a terminal, and else in the sheet."),
    ] = None,
    label_sheet: Annotated[
        Path | None, Option(metavar="FILE", help="Holds the answers (DIR/subjectivity.xlsx).")
    ] = None,
    **settings: Any,
) -> None:
    """Turn labelled documents into a corpus of sentences. A stopped run resumes."""
    asks_here = ask == "terminal" or (not ask and not settings["llm"] and sys.stdin.isatty())
    with showing_progress() as progress:
        built = stancekit.corpus(
            inputs,
            output,
            split_by=split_by,
            shares=_shares(shares),
            seed=seed,
            min_words=min_words,
            max_words=max_words,
            mask=mask or (),
            keep_names=keep_names,
            keep_quotations=keep_quotations,
            keep_factual=keep_factual,
            topics=topics,
            topic=topic,
            rounds=rounds,
            round_size=round_size,
            pick=pick,
            label_sheet=label_sheet,
            ask=_on_terminal if asks_here else None,
            progress=progress,
            **settings,
        )
    say(f"{built}\nWrote {output}.")
    if built.failed:
        raise Exit(1)
