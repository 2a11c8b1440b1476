"""The commands that take labelled posts."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import stancekit
from stancekit.cli import options
from stancekit.cli.display import (
    print_result,
    say,
    showing_progress,
)
from stancekit.cli.options import (
    COMPARISON,
    LLM,
    METHOD,
    MODEL,
    NETWORK,
    READER,
    SURROUNDINGS,
    sharing,
)


@sharing(METHOD, MODEL, NETWORK, LLM, SURROUNDINGS, READER)
def train(
    inputs: Annotated[list[Path], Argument(metavar="TRAIN...", help="Posts with their labels.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The model folder to write.")
    ],
    target: options.Targets = None,
    dev: options.Dev = None,
    split_by: options.SplitBy = None,
    seed: Annotated[
        int, Option(min=0, max=2**31, metavar="N", help="Fixes the split and the training.")
    ] = 0,
    model: Annotated[
        Path | None, Option(metavar="DIR", help="A saved model to go on from.")
    ] = None,
    zero_shot: Annotated[bool, Option(help="Score the default model on the dev rows too.")] = True,
    **settings: Any,
) -> None:
    """Learn from your own labels. A stopped run resumes."""
    with showing_progress() as progress:
        trained = stancekit.train(
            inputs,
            output=output,
            target=target,
            dev=dev,
            split_by=split_by,
            seed=seed,
            model=model,
            zero_shot=zero_shot,
            progress=progress,
            **settings,
        )
    say(f"{trained}\nWrote {output}.")


@sharing(METHOD, MODEL, NETWORK, LLM, SURROUNDINGS, READER)
def evaluate(
    gold: Annotated[list[Path], Argument(metavar="GOLD...", help="Posts with their true labels.")],
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="What predict wrote. Without it, a model is run.")
    ] = None,
    model: options.ModelFolder = None,
    target: options.Targets = None,
    labels: options.Labels = None,
    by: options.By = None,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Score predictions, or a model, against gold labels."""
    with showing_progress() as progress:
        result = stancekit.evaluate(
            gold,
            predictions,
            model=model,
            target=target,
            labels=labels,
            by=by,
            progress=progress,
            **settings,
        )
    print_result(result, as_json)


@sharing(COMPARISON, MODEL, NETWORK, LLM, SURROUNDINGS, READER)
def compare(
    inputs: Annotated[list[Path], Argument(metavar="DATA...", help="Posts with their labels.")],
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:KEY=VALUE,...]", help="A method to train. The first is the baseline."
        ),
    ] = None,
    model: Annotated[
        list[Path] | None, Option(metavar="DIR", help="A saved model to test as it is.")
    ] = None,
    target: options.Targets = None,
    seeds: Annotated[int, Option(metavar="N", help="Train each method this many times.")] = 1,
    metric: Annotated[str, Option(metavar="NAME", help="The score that is tested.")] = "macro_f1",
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .json, .md, .txt or .csv.")
    ] = None,
    as_json: options.Json = False,
    markdown: Annotated[bool, Option("--markdown", help="Print the result as Markdown.")] = False,
    **settings: Any,
) -> None:
    """Train and test methods on the same rows. A stopped run resumes."""
    with showing_progress() as progress:
        result = stancekit.compare(
            inputs,
            method or (),
            models=model or (),
            target=target,
            seeds=seeds,
            metric=metric,
            output=output,
            progress=progress,
            **settings,
        )
    if output:
        say(f"{result}\nWrote {output}.")
    else:
        print_result(result.to_markdown() if markdown and not as_json else result, as_json)
    if result.failed:
        raise Exit(1)
