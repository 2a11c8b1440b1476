"""The keywords that the public functions share, and what each of them opens."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, TypedDict

from stancekit import methods
from stancekit.core.errors import InputError, listing
from stancekit.core.model import HISTORY, IMAGES, Model
from stancekit.core.progress import Progress, silent
from stancekit.core.runtime import Runtime, Usage
from stancekit.io import corpus as corpora
from stancekit.io.codebook import Targets, resolve_targets
from stancekit.io.corpus import Corpus
from stancekit.io.options import ReadOptions
from stancekit.jobs.examples import require_targets, targets_for
from stancekit.jobs.job import Job
from stancekit.jobs.speed import Speed
from stancekit.jobs.surroundings import Needs
from stancekit.llm.client import Llm
from stancekit.methods.base import Method, Training
from stancekit.study.labelled import read_labelled
from stancekit.study.rows import Rows

PathLike = str | os.PathLike[str]
_USERS = {
    "llm": "prompt, mvsd-llm or lkesd",
    "network": "mvsd-gcn or mvsd-llm",
    "glossary": "lkesd, mvsd-gcn or mvsd-llm",
    "language": "a method with an encoder",
}


class Settings(TypedDict, total=False):
    """Keywords that the functions share. Each is the command's option of the same name."""

    text_column: str | None
    id_column: str | None
    target_column: str | None
    label_column: str | None
    author_column: str | None
    parent_column: str | None
    date_column: str | None
    images_column: str | None
    label_map: Mapping[str, str]
    date_order: Literal["day-first", "month-first"] | None
    encoding: str | None
    sheet: str | None
    image_root: PathLike | None
    fetch_images: bool
    history: PathLike | None
    captions: bool | None

    method: str | None
    backbone: str | None
    #: A method's own options: `--set KEY=VALUE` on the command line.
    options: Mapping[str, Any]
    device: str
    precision: Literal["auto", "fp32", "bf16"]
    language: str | None
    network: PathLike | None
    glossary: PathLike | None
    llm: PathLike | None
    llm_url: str | None
    llm_concurrency: int
    llm_rate: float | None
    llm_timeout: float
    max_calls: int | None
    #: Count the LLM calls in `usage` without making them, and write nothing.
    dry_run: bool
    #: Only predict and predict_to take these six.
    relevant_only: bool
    fast: bool
    min_agreement: float | None
    save_student: PathLike | None
    ray: str | None
    workers: int | None
    #: An object in which the run counts its LLM calls and tokens.
    usage: Usage
    progress: Progress


def files_in(model: Model | PathLike | None) -> list[Path]:
    return list(Path(model).rglob("*")) if isinstance(model, str | os.PathLike) else []


class Call:
    """One call's settings, sorted by what they are for."""

    def __init__(
        self, settings: Settings, can_be_dry: bool = False, predicts: bool = False
    ) -> None:
        if settings.get("dry_run") and not can_be_dry:
            raise InputError("Only predict_to and network take dry_run.")
        if unknown := set(settings) - set(Settings.__annotations__):
            raise TypeError(
                f"Unknown keyword {listing(sorted(unknown))}. "
                "A method's own options, such as epochs, go in options={...}."
            )
        given: dict[str, Any] = {
            key: value for key, value in settings.items() if value not in (None, "")
        }
        given |= {
            key: Path(given[key]) for key in ("network", "glossary", "save_student") if key in given
        }
        given |= {key: str(given[key]) for key in ("llm", "image_root", "history") if key in given}

        def among(kind: Any) -> Any:
            return kind(**{f.name: given[f.name] for f in fields(kind) if f.name in given})

        self.reading: ReadOptions = among(ReadOptions)
        self.runtime: Runtime = among(Runtime)
        given["runtime"] = self.runtime
        self.speed: Speed = among(Speed)
        if not predicts and (self.speed.fast or self.speed.ray or self.speed.relevant_only):
            raise InputError("Only predict and predict_to take fast, ray and relevant_only.")
        self.progress: Progress = given.get("progress", silent)
        self.method: str | None = given.get("method")
        self.options = dict(given.get("options", {}))
        self.options |= {key: str(given[key]) for key in ("backbone",) if key in given}
        #: Inputs that options name, which no output may replace.
        self.side_files = [Path(given[key]) for key in ("history", "glossary") if key in given]
        self._has_images = False
        self._chosen: list[Model] = []

    def read(self, data: Any, needs_text: bool = True) -> Corpus:
        corpus = corpora.read(data, self.reading, self.progress, needs_text)
        self._has_images |= corpus.has("images")
        return corpus

    def model(self, model: Model | PathLike | None, labels: str | Sequence[str] | None) -> Model:
        if model is None:
            recipe = methods.recipe(
                self.method or ("prompt" if self.runtime.llm else "nli"), self.options
            )
            if recipe.must_learn:
                raise InputError(
                    f"The method {recipe.name} learns from labelled posts.\n"
                    f"Run stancekit train --method {recipe.name}, then pass its folder to --model."
                )
            self.check_used([recipe.method])
            model = recipe.fit(Training(), self.runtime)
        elif self.method or self.options:
            raise InputError(
                "A saved model has its method and options already.\n"
                "Give --model without --method, --backbone and --set."
            )
        elif not isinstance(model, Model):
            model = methods.load(Path(model), self.runtime)
        if isinstance(model, Method):
            self.check_used([type(model)])
        self._chosen = [model]
        if labels:
            return model.with_labels(labels.split(",") if isinstance(labels, str) else labels)
        return model

    def needs(self, chosen: Sequence[Model | methods.Recipe] = ()) -> Needs:
        """What these take in besides the text or, without any, what the last `model` does."""
        chosen, runtime = chosen or self._chosen, self.runtime
        reads = {name for own in chosen for name in own.reads}
        if self.reading.history and HISTORY not in reads:
            raise InputError(
                "--history is read by the method prism alone.\n"
                "Use that, with --set persona=true or --set history=true."
            )
        kinds = [own.method if isinstance(own, methods.Recipe) else type(own) for own in chosen]
        uses = {name for kind in kinds if issubclass(kind, Method) for name in kind.uses}
        if runtime.captions:
            runtime.require_llm("--captions")
        if IMAGES in uses | reads:
            if runtime.captions is not None:
                raise InputError(
                    "prism makes its own captions. To leave them out, give --set intent=false."
                )
            blind = (
                getattr(own, "name", "a model")
                + ":images=false" * (IMAGES in getattr(kind, "uses", ()))
                for own, kind in zip(chosen, kinds, strict=True)
                if IMAGES not in own.reads
            )
            return Needs(reads, blind=list(dict.fromkeys(blind)))
        if not (runtime.llm and self._has_images) or runtime.captions is False:
            return Needs(reads)
        # A server does not say whether it sees, so it gets images only if it has no other use.
        llm = Llm(runtime, "")
        return Needs(reads, llm if runtime.captions or "llm" not in uses or llm.sees else None)

    def check_used(self, chosen: Sequence[type[Method]]) -> None:
        """An option that the methods would ignore must not look as if it had worked."""
        for name, users in _USERS.items():
            if name == "llm" and self._has_images and self.runtime.captions is not False:
                continue
            if getattr(self.runtime, name) and not any(name in method.uses for method in chosen):
                raise InputError(
                    f"The method {listing(method.name for method in chosen)} does not use "
                    f"--{name}.\nLeave it out, or use {users}."
                )

    def rows(self, corpus: Corpus, target: Targets, needs: Needs, notes: list[str]) -> Rows:
        labelled = read_labelled(corpus, resolve_targets(target), needs, self.progress)
        rows = Rows.of(labelled)
        notes += labelled.notes
        return rows

    def job(self, posts: Any, target: Targets, model: Any, labels: Any) -> Job:
        targets, corpus = resolve_targets(target), self.read(posts)
        if model is None and not self.method and not targets:
            # Known before any model is fetched or imported.
            require_targets(corpus)
        chosen = self.model(model, labels)
        targets = targets_for(chosen, corpus, targets)
        return Job(
            self.speed.screened(chosen, targets), corpus, targets, self.progress, self.needs()
        )
