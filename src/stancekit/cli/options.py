"""Options that several commands share, each defined once."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from stancekit.cli.display import say
from stancekit.core.errors import InputError
from stancekit.core.runtime import Usage


def _text(description: str, metavar: str, *names: str) -> Any:
    return Annotated[str | None, Option(*names, help=description, metavar=metavar)]


def _number(description: str) -> Any:
    return Annotated[int | None, Option(help=description, metavar="N")]


def _pairs(description: str, metavar: str, name: str) -> Any:
    return Annotated[list[str] | None, Option(name, help=description, metavar=metavar)]


Inputs = Annotated[
    list[Path], Argument(metavar="INPUT...", help="Files or folders of posts. - is standard input.")
]
Targets = Annotated[
    list[str] | None,
    Option(
        "--target",
        "-t",
        metavar="TARGET",
        help="A phrase, a claim, a yes-or-no question or a TOML codebook. Repeat it for several. "
        "Without it, the input's target column is used.",
    ),
]
ModelFolder = Annotated[
    Path | None, Option("--model", metavar="DIR", help="A folder that stancekit train wrote.")
]
Labels = Annotated[
    str | None, Option(metavar="A,B", help="Choose among these labels only, such as favor,against.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]

Dev = Annotated[
    Path | None, Option(metavar="FILE", help="Labelled posts for stopping early and calibrating.")
]
SplitBy = Annotated[
    str | None,
    Option(
        metavar="FIELD", help="Hold rows out by thread, author, document, target, time or a column."
    ),
]

By = Annotated[
    str | None,
    Option(metavar="FIELD", help="Also give the scores for each value of a field, such as depth."),
]

METHOD = {
    "method": _text("The method, such as nli or tfidf, with any options as NAME:KEY=VALUE.", "NAME")
}
MODEL = {
    "backbone": _text("The pretrained model: a Hub id, ID@REVISION or a folder.", "ID"),
    "options": _pairs(
        "One of the method's own options. Repeat it for several.", "KEY=VALUE", "--set"
    ),
    "language": _text(
        "The posts' language, such as en or ar. Without it, each is detected.", "CODE"
    ),
    "device": _text("auto (the default), cpu, cuda, cuda:N or mps.", "DEVICE"),
    "precision": Annotated[
        Literal["auto", "fp32", "bf16"] | None, Option(help="auto takes bf16 where it is fast.")
    ],
}
NETWORK = {"network": _text("A folder that stancekit network wrote.", "DIR")}
LLM = {
    "glossary": _text("A table of terms that overrides a network's edges.", "FILE"),
    "llm": _text(
        "An LLM: a Hub id or folder to run here, or with --llm-url, its name there.", "ID"
    ),
    "llm_url": _text("An OpenAI-compatible server. Posts are sent to it.", "URL"),
    "llm_concurrency": _number("Calls to the server at one time (8)."),
    "llm_rate": _number("The most calls to the server in a minute."),
    "llm_timeout": _number("Seconds to wait for the server's reply (120)."),
    "max_calls": _number("Stop, resumably, after this many LLM calls."),
}
DRY_RUN = {
    "dry_run": Annotated[
        bool | None,
        Option("--dry-run", help="Count LLM calls and tokens. Make none, and write nothing."),
    ]
}
SPEED = {
    "relevant_only": Annotated[
        bool | None,
        Option("--relevant-only", help="Skip the pairs where a post is not about the target."),
    ],
    "fast": Annotated[
        bool | None, Option("--fast", help="Teach a small student on a sample, to label the rest.")
    ],
    "min_agreement": Annotated[
        float | None,
        Option(metavar="SHARE", help="How often --fast must give the teacher's answer (0.8)."),
    ],
    "save_student": _text("Keep the student of --fast as a model folder.", "DIR"),
    "ray": _text("Run on this Ray cluster. Posts are sent to it. local starts one.", "ADDRESS"),
    "workers": _number("Copies of the model on the cluster: one a GPU, or one for two cores."),
}
SURROUNDINGS = {
    "image_root": _text("A folder that images may lie in, besides their file's own.", "DIR"),
    "fetch_images": Annotated[
        bool | None, Option("--fetch-images", help="Download images that are given as URLs.")
    ],
    "captions": Annotated[
        bool | None,
        Option("--captions/--no-captions", help="Have the LLM put images into words, or not."),
    ],
    "history": _text("More posts by the authors, for prism's personas.", "FILE"),
}
COMPARISON = {
    "test": Annotated[Path | None, Option(metavar="FILE", help="Test on these posts.")],
    "hold_out_by": _text("Test on each value of this field in turn, such as target.", "FIELD"),
    "pairs": _pairs(
        "Train on target A and test on target B. Repeat it for several.", "A:B", "--pairs"
    ),
    "folds": _number("Cross-validate over this many folds."),
    "dev": Dev,
    "split_by": SplitBy,
    "by": By,
    "train_rows": _number("Learn from at most this many labels."),
    "per_target": _number("Learn from at most this many labels for each target."),
}
READER = {
    "text_column": _text("The column with the posts.", "NAME"),
    "id_column": _text("The column with their ids.", "NAME"),
    "target_column": _text("The column with their targets.", "NAME"),
    "label_column": _text("The column with their gold labels.", "NAME"),
    "author_column": _text("The column with their authors.", "NAME"),
    "parent_column": _text("The column with the ids that they reply to.", "NAME"),
    "date_column": _text("The column with their times.", "NAME"),
    "images_column": _text("The column with their images.", "NAME"),
    "label_map": _pairs(
        "What labels stand for, such as 0=against,1=favor.", "A=B,...", "--label-map"
    ),
    "date_order": Annotated[
        Literal["day-first", "month-first"] | None, Option(help="How to read 01/02/2024.")
    ],
    "encoding": _text("The text's encoding, such as cp1250.", "NAME"),
    "sheet": _text("The sheet of a workbook to read.", "NAME"),
}


def without(group: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: option for name, option in group.items() if name not in names}


def key_values(items: Iterable[str], option: str) -> dict[str, str]:
    pairs = [
        item.rpartition("=") if option == "--label-map" else item.partition("=") for item in items
    ]
    if wrong := ["".join(pair) for pair in pairs if not (pair[0].strip() and pair[1])]:
        raise InputError(f'{option} was given "{wrong[0]}". Write it as KEY=VALUE.')
    return {key.strip(): value.strip() for key, _, value in pairs}


def sharing(*groups: dict[str, Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of these groups, which reach it as `**settings`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_shared(**given: Any) -> None:
            if items := given.get("label_map"):
                given["label_map"] = key_values(",".join(items).split(","), "--label-map")
            if items := given.get("options"):
                given["options"] = key_values(items, "--set")
            if "llm" not in given:
                return command(**given)
            usage = Usage()
            try:
                return command(**given, usage=usage)
            finally:
                if (usage.calls or usage.cached) and not given.get("dry_run"):
                    say(usage)

        kind = inspect.Parameter.KEYWORD_ONLY
        own = list(inspect.signature(command).parameters.values())[:-1]
        shared = [
            inspect.Parameter(name, kind, default=None, annotation=annotation)
            for group in groups
            for name, annotation in group.items()
        ]
        with_shared.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        with_shared.__annotations__ = {p.name: p.annotation for p in (*own, *shared)}
        return with_shared

    return decorate
