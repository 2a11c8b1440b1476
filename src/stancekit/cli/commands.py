"""The commands that take posts. Each imports the library late, so that --help is quick."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

import stancekit
from stancekit.cli import options
from stancekit.cli.display import (
    print_predictions,
    print_result,
    say,
    show,
    show_in_colour,
    showing_progress,
)
from stancekit.cli.options import (
    DRY_RUN,
    LLM,
    METHOD,
    MODEL,
    NETWORK,
    READER,
    SPEED,
    SURROUNDINGS,
    sharing,
    without,
)
from stancekit.core.errors import InputError, counted


def _end_if_dry(settings: dict[str, Any]) -> None:
    if settings["dry_run"]:
        show(f"A real run would take {settings['usage']}")
        show("Retries, and questions about names that an LLM has yet to find, would add to that.")
        raise Exit


@sharing(SPEED, METHOD, MODEL, NETWORK, LLM, DRY_RUN, SURROUNDINGS, READER)
def predict(
    inputs: options.Inputs,
    target: options.Targets = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .tsv, .jsonl, .parquet or .xlsx file. With it, a stopped run resumes.",
        ),
    ] = None,
    model: options.ModelFolder = None,
    labels: options.Labels = None,
    pseudonymise: Annotated[
        bool, Option("--pseudonymise", help="Replace authors and mentions by keyed hashes.")
    ] = False,
    **settings: Any,
) -> None:
    """Give each post a stance towards each target."""
    from stancekit.io.writers import WRITERS

    piped = partial(WRITERS[".csv"], sys.stdout.buffer)
    with showing_progress() as progress:
        summary = stancekit.predict_to(
            output or (print_predictions if sys.stdout.isatty() else piped),
            inputs,
            target,
            model=model,
            labels=labels,
            pseudonymise=pseudonymise,
            progress=progress,
            **settings,
        )
    _end_if_dry(settings)
    say(summary)
    if output:
        say(
            f"Wrote {output}."
            + " The same command tries the failed rows again." * bool(summary.failed)
        )
    if summary.failed or summary.unreadable:
        raise Exit(1)


@sharing(MODEL, without(LLM, "glossary"), READER)
def targets(
    inputs: options.Inputs,
    n: Annotated[int, Option("-n", metavar="N", help="The most targets to list.")] = 10,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .toml codebook, for predict -t."),
    ] = None,
    sample: Annotated[int, Option(metavar="N", help="How many posts to read.")] = 4_000,
    seed: Annotated[int, Option(min=0, max=2**31, metavar="N", help="Fixes the sample.")] = 0,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """List the subjects on which the posts take sides."""
    with showing_progress() as progress:
        found = stancekit.targets(
            inputs, n, output=output, sample=sample, seed=seed, progress=progress, **settings
        )
    print_result(found, as_json)
    if output:
        say(f"Wrote {output}. Edit it as you like, and give it to predict with -t.")


@sharing(READER)
def inspect(
    inputs: options.Inputs,
    jsonl: Annotated[bool, Option("--jsonl", help="Print the posts as JSON Lines.")] = False,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Show what is read from an input, and what is skipped."""
    from stancekit.io import cells, findings

    with showing_progress() as progress:
        corpus = stancekit.read(inputs, progress=progress, **settings)
        found = stancekit.inspect(corpus)
    if jsonl and not found.refusals:
        for record in findings.post_records(corpus):
            sys.stdout.buffer.write(f"{cells.to_json(record)}\n".encode())
        say(found)
    elif not jsonl:
        print_result(found, as_json)
    if found.refusals:
        raise InputError("\n".join(found.refusals))


@sharing(METHOD, MODEL, NETWORK, LLM, SURROUNDINGS, READER)
def explain(
    inputs: options.Inputs,
    target: options.Targets = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="An .html, .json or .txt file.")
    ] = None,
    model: options.ModelFolder = None,
    labels: options.Labels = None,
    n: Annotated[
        int | None, Option("-n", metavar="N", help="Explain a random sample of N posts.")
    ] = None,
    seed: Annotated[
        int, Option(min=0, metavar="N", help="Fixes the sample and the random words.")
    ] = 0,
    check: Annotated[
        bool,
        Option(
            "--check", help="Test whether the top words move the answers more than random ones."
        ),
    ] = False,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Show why each post got its label."""
    with showing_progress() as progress:
        result = stancekit.explain(
            inputs,
            target,
            model=model,
            labels=labels,
            n=n,
            seed=seed,
            check=check,
            output=output,
            progress=progress,
            **settings,
        )
    if as_json:
        print_result(result, as_json)
    elif not output:
        show_in_colour(result)
    for line in (
        *result.notes,
        *filter(None, [output and result.check, output and f"Wrote {output}."]),
    ):
        say(line)
    if result.failed:
        say(f"{counted(result.failed, 'row')} could not be read, answered or fully explained.")
        raise Exit(1)


@sharing(MODEL, LLM, DRY_RUN, READER)
def network(
    inputs: options.Inputs,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="DIR",
            help="The folder to write. A network there is extended.",
        ),
    ],
    target: options.Targets = None,
    model: options.ModelFolder = None,
    **settings: Any,
) -> None:
    """Link posts, entities and targets by stance. A stopped run resumes."""
    with showing_progress() as progress:
        built = stancekit.network(
            inputs, output, target, model=model, progress=progress, **settings
        )
    _end_if_dry(settings)
    say(f"{built}\nWrote {output}. Open {output / 'network.html'} to see it.")
    if built.failed or built.unreadable:
        raise Exit(1)


@sharing(METHOD, MODEL, NETWORK, LLM)
def serve(
    model: options.ModelFolder = None,
    labels: options.Labels = None,
    host: Annotated[
        str, Option(metavar="HOST", help="Any but loopback needs a token in STANCEKIT_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any free one.")] = 8000,
    **settings: Any,
) -> None:
    """Answer over HTTP, with a page for trying a post."""

    def ready(address: str) -> None:
        say(f"Serving at {address}. Stop with Ctrl-C.")

    stancekit.serve(model, labels=labels, host=host, port=port, ready=ready, **settings)
