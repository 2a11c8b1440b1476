"""What every method is: typed options, `fit`, and a model that is rebuilt from what it saves."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stancekit.core.answers import Answers, Array
from stancekit.core.errors import InputError, listing
from stancekit.core.labels import STANCES, are_stances
from stancekit.core.model import THREAD, Model
from stancekit.core.post import Example, Target
from stancekit.core.progress import Progress, silent
from stancekit.core.runtime import Runtime
from stancekit.io import model_folder
from stancekit.io.model_folder import Contents
from stancekit.io.store import Shelf
from stancekit.methods.card import card, training_report
from stancekit.stats.calibration import best_temperature

WEIGHTS, TRAINING_ROWS = "weights.safetensors", "training_rows.bin"
#: What `decided_by` says of a post that went to the multilingual default.
MULTILINGUAL_ROUTE = "nli:multilingual"


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    #: Settings that `--set preset=NAME` stands for. Options given beside it win.
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    @classmethod
    def takes(cls, key: str) -> bool:
        return key in cls.model_fields or (key == "preset" and bool(cls.presets))

    @classmethod
    def parse(cls, method: str, given: Mapping[str, Any]) -> Self:
        values = {key.replace("-", "_"): value for key, value in given.items()}
        if cls.presets and (preset := values.pop("preset", None)):
            if preset not in cls.presets:
                raise InputError(f'{method} has no preset "{preset}". Use {listing(cls.presets)}.')
            values = {**cls.presets[preset], **values}
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            key = first["loc"][0]
            if first["type"] == "extra_forbidden":
                known = f"Its options are: {listing(cls.model_fields, 30)}."
                known = known if cls.model_fields else "It has none."
                raise InputError(f'The method {method} has no option "{key}". {known}') from None
            raise InputError(
                f'The option {key} of {method} was given "{first["input"]}". {first["msg"]}.'
            ) from None


class ThreadOptions(Options):
    #: Read a reply with its thread, and a post with the one that it quotes.
    thread: bool = True
    thread_tokens: int = Field(96, ge=16, le=32_000)


@dataclass(frozen=True)
class Training:
    """What `fit` learns from. It is empty for a method that needs no labels."""

    train: Sequence[Example] = ()
    dev: Sequence[Example] = ()
    labels: tuple[str, ...] = STANCES
    seed: int = 0
    shelf: Shelf | None = None
    progress: Progress = silent
    #: A saved model to go on from.
    start: Contents | None = None
    #: What fits on these very rows and seed have made, for the next to reuse.
    made: dict[Hashable, Any] = field(default_factory=dict)

    def once[Made](self, key: Hashable, make: Callable[[], Made]) -> Made:
        """So that a comparison of ablations trains their common part once."""
        if key not in self.made:
            self.made[key] = make()
        return cast(Made, self.made[key])

    @property
    def examples(self) -> list[Example]:
        """The training rows, and then the dev rows."""
        return [*self.train, *self.dev]

    @property
    def has_targets(self) -> bool:
        return not self.train or any(example.target for example in self.train)

    def classes(self, examples: Sequence[Example]) -> Array:
        return np.array([self.labels.index(example.label) for example in examples], np.int64)


class Method(Model):
    """The class is the method, and an instance is a model of it."""

    name: ClassVar[str]
    options_type: ClassVar[type[Options]] = Options
    needs_labels: ClassVar[bool] = True
    #: Whether a method that learns from labels can also do without.
    works_untrained: ClassVar[bool] = False
    needs_stances: ClassVar[bool] = False
    needs_llm: ClassVar[bool] = False
    #: The settings of a run that it heeds, among llm, network, glossary, language and images.
    uses: ClassVar[frozenset[str]] = frozenset()
    #: The methods whose saved models it can go on training.
    continues_from: ClassVar[tuple[str, ...]] = ()

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        self.contents, self.runtime = contents, runtime
        self.labels = tuple(contents.manifest["labels"])
        self.needs_target = contents.manifest["needs_target"]
        self.options: Any = self.options_type(**contents.manifest["options"])
        self.reads = self.reads_with(self.options)
        digests = np.frombuffer(contents.files.get(TRAINING_ROWS, b""), "<u8")
        self.training_rows = frozenset(digests.tolist())
        if only := contents.manifest.get("only_target"):
            self.only_target = Target(only["name"], only["description"], tuple(only["aliases"]))

    def __reduce__(self) -> tuple[type[Self], tuple[Contents, Runtime]]:
        """A cluster's worker builds its own copy, on its own device."""
        return type(self), (self.contents, self.runtime)

    @classmethod
    def reads_with(cls, options: Any) -> frozenset[str]:
        """What a model with these options takes in besides a post's text."""
        return frozenset([THREAD] if isinstance(options, ThreadOptions) and options.thread else [])

    def relabelled(self, labels: tuple[str, ...]) -> Self:
        """For a method that is offered its labels, and has learned none."""
        manifest = self.contents.manifest | {"labels": list(labels)}
        return type(self)(Contents(manifest, self.contents.files), self.runtime)

    @classmethod
    def check_fits(cls, training: Training, runtime: Runtime) -> None:
        """Refuse, before any work, what this method cannot deal with."""
        if cls.needs_stances and not (are_stances(training.labels) and training.has_targets):
            found = listing(training.labels) + " and no target" * (not training.has_targets)
            raise InputError(
                f"The method {cls.name} gives stances towards a target, and these rows have the "
                f"labels {found}.\nUse another method, such as finetune."
            )
        if cls.needs_llm:
            runtime.require_llm(f"The method {cls.name}")

    @classmethod
    @abstractmethod
    def fit(cls, training: Training, options: Any, runtime: Runtime) -> Self:
        """`options` is an instance of `options_type`."""

    @classmethod
    def manifest(cls, training: Training, options: Options, **more: Any) -> dict[str, Any]:
        return {
            "method": cls.name,
            "labels": list(training.labels),
            "needs_target": training.has_targets,
            "options": options.model_dump(mode="json"),
            **more,
        }

    def describe(self) -> dict[str, Any]:
        manifest = self.contents.sealed()
        return {
            k: manifest[k]
            for k in ("method", "labels", "options", "backbone", "sha256")
            if k in manifest
        }

    def save(self, path: str | PathLike[str]) -> None:
        page = card(self.contents.manifest).encode()
        model_folder.write(Path(path), self.contents, {"README.md": page})

    def amended(self, files: Mapping[str, bytes] | None = None, **facts: Any) -> Self:
        """Add to what is saved."""
        self.contents = Contents(
            self.contents.manifest | facts, {**self.contents.files, **(files or {})}
        )
        return self

    def remembering(self, digests: Array) -> Self:
        self.training_rows = frozenset(digests.tolist())
        return self.amended({TRAINING_ROWS: digests.astype("<u8").tobytes()})

    def calibrated(self, training: Training) -> Self:
        answers = self.predict(training.dev, self.prepare(training.dev, training.progress))
        gold = training.classes(training.dev)
        return self.amended(temperature=best_temperature(answers.probabilities, gold))

    @property
    def signature(self) -> str:
        """What its answers have under decided_by."""
        return self.name

    def answers_from(self, logits: Array) -> Answers:
        """Probabilities at the temperature that calibration found, if there was any."""
        scaled = logits / self.contents.manifest.get("temperature", 1.0)
        weights = np.exp(scaled - scaled.max(1, keepdims=True))
        return Answers.from_probabilities(weights / weights.sum(1, keepdims=True), self.signature)

    def __str__(self) -> str:
        manifest = self.contents.manifest
        return training_report(manifest) if "training" in manifest else repr(self)

    def __repr__(self) -> str:
        return f"<stancekit model {self.name}: {', '.join(self.labels)}>"
