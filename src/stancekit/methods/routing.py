"""Keep posts in other languages away from a model that reads only English."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from stancekit import methods
from stancekit.core.answers import FAILED, Answers
from stancekit.core.errors import InputError
from stancekit.core.evidence import Evidence
from stancekit.core.labels import are_stances
from stancekit.core.model import Model
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods.base import Training
from stancekit.nn.backbone import ENGLISH, MULTILINGUAL, Backbone
from stancekit.text.language import is_foreign, is_foreign_target

#: The manifest's key for the model that takes the other languages. None there means that none can.
OTHERS = "other_languages"
_FOREIGN_SHARE, _MOST_SAMPLED = 0.05, 2_000
_NOT_ENGLISH = FAILED + "this model reads English only; --language en makes it answer anyway"


def are_foreign(examples: Sequence[Example], language: str | None) -> list[bool]:
    if language:
        return [language != "en"] * len(examples)
    return [
        is_foreign(e.original or e.post.text) or is_foreign_target(e.target_name) for e in examples
    ]


def is_multilingual(training: Training, runtime: Runtime) -> bool:
    """A few stray posts are not worth the multilingual model's weaker English."""
    sample = training.train[:: len(training.train) // _MOST_SAMPLED + 1]
    return sum(are_foreign(sample, runtime.language)) > _FOREIGN_SHARE * len(sample)


def backbone_for(given: str | None, training: Training, runtime: Runtime) -> Backbone:
    return Backbone.find(given or (MULTILINGUAL if is_multilingual(training, runtime) else ENGLISH))


def routed(contents: Contents, runtime: Runtime, adapter: bool = True) -> Contents:
    """On the English backbone, add the multilingual default, where that can give these labels."""
    manifest = contents.manifest
    if manifest["backbone"]["name"] != ENGLISH:
        return contents
    if not (are_stances(manifest["labels"]) and manifest["needs_target"]):
        return Contents(manifest | {OTHERS: None}, contents.files)
    others = (
        methods.recipe("nli", {"backbone": MULTILINGUAL, "adapter": adapter})
        .fit(Training(), runtime)
        .contents
    )
    return Contents(manifest | {OTHERS: others.manifest}, contents.files | others.files_in(OTHERS))


class Router:
    """Shares a batch between a model and the one that its folder holds for other languages."""

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        self._contents, self._runtime = contents, runtime
        manifest, language = contents.manifest, runtime.language or "en"
        if language != "en" and OTHERS not in manifest and manifest["backbone"]["name"] == ENGLISH:
            raise InputError(
                f"{ENGLISH} reads English only, and --language was given {language}.\n"
                "Leave out --backbone, and a multilingual model is used."
            )

    @cached_property
    def _others(self) -> Model | None:
        if not (manifest := self._contents.manifest[OTHERS]):
            return None
        model = methods.from_contents(self._contents.inner(OTHERS, manifest), self._runtime)
        return model.with_labels(self._contents.manifest["labels"])

    def parted(self, batch: Sequence[Example]) -> tuple[list[int], list[int]]:
        """The rows for the model itself, and the others."""
        if OTHERS not in self._contents.manifest:
            return list(range(len(batch))), []
        foreign = np.array(are_foreign(batch, self._runtime.language), bool)
        return np.flatnonzero(~foreign).tolist(), np.flatnonzero(foreign).tolist()

    def predict(
        self, batch: Sequence[Example], own: Callable[[Sequence[Example]], Answers]
    ) -> Answers:
        english, foreign = self.parted(batch)
        answers = Answers.blank(len(batch), len(self._contents.manifest["labels"]), _NOT_ENGLISH)
        if english:
            answers.put(english, own([batch[row] for row in english]))
        if foreign and self._others:
            theirs = [batch[row] for row in foreign]
            if not self._contents.manifest["options"].get("thread"):
                theirs = [replace(example, thread=(), quoted=None) for example in theirs]
            answers.put(foreign, self._others.predict(theirs))
        return answers

    def explain(
        self,
        batch: Sequence[Example],
        labels: Sequence[str],
        own: Callable[[Sequence[Example], Sequence[str]], Sequence[Evidence | None]],
    ) -> list[Evidence | None]:
        english, foreign = self.parted(batch)
        found: dict[int, Evidence | None] = {}
        for rows, explain in (
            (english, own),
            (foreign, foreign and self._others and self._others.explain),
        ):
            if rows and explain:
                found |= zip(
                    rows, explain([batch[r] for r in rows], [labels[r] for r in rows]), strict=True
                )
        return [found.get(row) for row in range(len(batch))]
