"""The commands that lead from predictions to a finding."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import stancekit
from stancekit.cli import options
from stancekit.cli.display import print_result, say, show, showing_progress
from stancekit.cli.options import READER, SURROUNDINGS, sharing, without

Predictions = Annotated[
    list[Path], Argument(metavar="PREDICTIONS...", help="What stancekit predict wrote.")
]
Unit = Annotated[Literal["post", "author"], Option(help="What is counted. An author weighs one.")]


def _fields(description: str) -> Any:
    return Annotated[list[str] | None, Option(metavar="FIELD", help=description)]


_COUNTING = {
    "gold": Annotated[
        Path | None, Option(metavar="SHEET", help="A labelled sample, to correct the shares.")
    ],
    "by": _fields("A column, or hour, day, week, month, quarter or year. Repeat it for several."),
    "where": Annotated[
        list[str] | None,
        Option(metavar="FIELD=A,B", help="Count only these rows, or with !=, all others."),
    ],
    "assume_random": Annotated[
        bool | None, Option("--assume-random", help="Take gold from elsewhere as a random sample.")
    ],
    "model": Annotated[
        Path | None, Option(metavar="DIR", help="The model behind predictions with no sidecar.")
    ],
}
Reposts = Annotated[bool, Option(help="Count reposts, or leave them out.")]
_STRATA = {"by": _fields("Draw as many from each target, prediction, period or column's value.")}


@sharing(_STRATA, READER)
def sample(
    predictions: Predictions,
    output: Annotated[
        Path, Option("--output", "-o", metavar="SHEET", help="An .xlsx, .csv or .tsv file.")
    ],
    n: Annotated[int, Option("-n", metavar="N", help="How many rows to draw.")] = 300,
    unit: Unit = "post",
    uncertain: Annotated[
        bool, Option("--uncertain", help="Pick the least certain rows, for training.")
    ] = False,
    more: Annotated[bool, Option("--more", help="Add the rows to the sheet at -o.")] = False,
    seed: Annotated[int, Option(min=0, metavar="N", help="Fixes the sample.")] = 0,
    **settings: Any,
) -> None:
    """Draw a random sample for people to label."""
    with showing_progress() as progress:
        drawn = stancekit.sample(
            predictions,
            output,
            n,
            unit=unit,
            uncertain=uncertain,
            more=more,
            seed=seed,
            progress=progress,
            **settings,
        )
    say(f"{drawn}\nFill in its column label, or run: stancekit label {output}")


@sharing(without(SURROUNDINGS, "captions", "history"))
def label(
    sheet: Annotated[Path, Argument(metavar="SHEET", help="What stancekit sample wrote.")],
    coder: Annotated[
        str | None, Option(metavar="NAME", help="Who labels, where several people do.")
    ] = None,
    settle: Annotated[
        bool, Option("--settle", help="Decide the rows on which the coders differ.")
    ] = False,
    suggest: Annotated[
        bool, Option("--suggest", help="Show the model's answer. For training sheets only.")
    ] = False,
    target: Annotated[
        list[str] | None,
        Option("--target", "-t", metavar="CODEBOOK", help="Descriptions of the targets to show."),
    ] = None,
    merge: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Take in a coder's copy, with no page.")
    ] = None,
    agreement: Annotated[
        bool, Option("--agreement", help="Print how far the coders agree, with no page.")
    ] = False,
    port: Annotated[int, Option(metavar="N", help="0 takes any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Label a sheet on a local page. Each answer is saved at once."""
    found = stancekit.label(
        sheet,
        coder=coder,
        settle=settle,
        suggest=suggest,
        target=target,
        merge=merge or (),
        page=not (agreement or merge),
        port=port,
        browser=browser,
        ready=lambda address: say(f"Label at {address} and stop with Ctrl-C."),
        **settings,
    )
    print_result(found, as_json)


@sharing(_COUNTING, READER)
def estimate(
    predictions: Predictions,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Also write a table, as .csv.")
    ] = None,
    unit: Unit = "post",
    reposts: Reposts = True,
    regress: Annotated[
        list[str] | None,
        Option(metavar="FIELD", help="Regress each label on this. Repeat it for several."),
    ] = None,
    width: Annotated[
        float, Option(metavar="SHARE", help="Tell how many labels an interval this wide takes.")
    ] = 0.1,
    differences: Annotated[
        bool, Option("--differences", help="With -o or --json, give the differences.")
    ] = False,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Give each label's share, corrected by a labelled sample."""
    from stancekit.study.finding.estimates import check_destination

    if output:
        check_destination(output, [*predictions, *filter(None, [settings["gold"]])])
    with showing_progress() as progress:
        result = stancekit.estimate(
            predictions,
            unit=unit,
            reposts=reposts,
            regress=regress,
            width=width,
            progress=progress,
            **settings,
        )
    part = "coefficients" if regress else "differences" if differences else "cells"
    if output:
        result.save(output, part)
    if not as_json:
        return show(result)
    print(json.dumps(result.records_of(part), indent=2))
    return say("\n".join(result.remarks))


@sharing(_COUNTING, READER)
def report(
    predictions: Predictions,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="An .html file.")],
    unit: Unit = "post",
    reposts: Reposts = True,
    authors: Annotated[bool, Option("--authors", help="Show authors and mentions.")] = False,
    title: Annotated[str | None, Option(metavar="TEXT", help="The page's heading.")] = None,
    **settings: Any,
) -> None:
    """Write one page of shares, trends, groups and posts."""
    with showing_progress() as progress:
        result = stancekit.report(
            predictions,
            output=output,
            unit=unit,
            reposts=reposts,
            authors=authors,
            title=title,
            progress=progress,
            **settings,
        )
    say("\n".join([*result.notes, f"Wrote {output}."]))
