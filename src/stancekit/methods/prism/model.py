"""Stance from a vision LLM, tuned or as it is, in this process or on a server."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from safetensors.torch import save

from stancekit.core.answers import FAILED, Answers
from stancekit.core.errors import InputError, StancekitError, counted
from stancekit.core.evidence import Evidence
from stancekit.core.model import HISTORY, IMAGES, THREAD, Model
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.llm import prompts
from stancekit.llm.client import Llm
from stancekit.methods import asking
from stancekit.methods.base import WEIGHTS, Method, Training
from stancekit.methods.prism.cases import Case, cases
from stancekit.methods.prism.options import PrismOptions
from stancekit.nn.backbone import VISION, Backbone

_NO_CASE = FAILED + "the LLM failed on a caption or on the persona"
_CASES_AT_A_TIME, _STEPS = 32, 55


def _llm(backbone: Backbone | None, runtime: Runtime) -> Llm:
    """The LLM that was given, or else the backbone as it was published."""
    return (
        Llm(runtime, "This model")
        if runtime.llm or not backbone
        else _in_process(backbone, runtime)
    )


def _in_process(backbone: Backbone, runtime: Runtime) -> Llm:
    return Llm(replace(runtime, llm=backbone.reference, llm_url=None), "")


def _tunable(backbone: Backbone, helper: Llm, runtime: Runtime) -> Llm:
    """Where the helper is the backbone itself, the two share their encoded images."""
    llm = _in_process(backbone, runtime)
    return helper if helper.describe() == llm.describe() else llm


def _all_cases(training: Training, options: PrismOptions, llm: Llm) -> list[Case]:
    found, examples = [], training.examples
    for start in range(0, len(examples), _CASES_AT_A_TIME):
        training.progress("Captions and personas", start, len(examples))
        found += cases(examples[start : start + _CASES_AT_A_TIME], options, llm)
    if failed := found.count(None):
        raise StancekitError(
            f"The LLM failed on a caption or persona of {counted(failed, 'row')}.\n"
            "Run the command again to ask for those alone, or use another LLM."
        )
    return list(filter(None, found))


class Prism(Method):
    name = "prism"
    options_type = PrismOptions
    needs_stances, works_untrained = True, True
    uses = frozenset({"llm", IMAGES})

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        manifest = contents.manifest
        backbone = Backbone.saved(manifest["backbone"]) if manifest["backbone"] else None
        if manifest["llm"]:
            runtime.require_llm(f"This model was made with {manifest['llm']}, and using it")
        self._helper = self._judge = _llm(backbone, runtime)
        if backbone and WEIGHTS in contents.files:
            self._judge = _tunable(backbone, self._helper, runtime).tuned(contents.files[WEIGHTS])
        elif backbone:
            self._judge = _tunable(backbone, self._helper, runtime)
        # An image costs as much as some thousands of characters.
        self.chunk_size = min(self._helper.chunk_size, self._judge.chunk_size) // 4

    @classmethod
    def reads_with(cls, options: Any) -> frozenset[str]:
        wanted = {
            THREAD: options.thread,
            IMAGES: options.images,
            HISTORY: options.persona or options.history,
        }
        return frozenset(name for name, is_wanted in wanted.items() if is_wanted)

    @classmethod
    def fit(cls, training: Training, options: PrismOptions, runtime: Runtime) -> Self:
        if options.epochs is None:
            steps = max(1, -(-len(training.train) // options.batch_size))
            options = options.model_copy(update={"epochs": min(6, max(2, round(_STEPS / steps)))})
        learns = bool(training.train and options.epochs)
        name = options.backbone or (None if runtime.llm_url else runtime.llm)
        backbone = Backbone.find(name or VISION) if name or learns or not runtime.llm else None
        if backbone and "vision_config" not in backbone.config:
            raise InputError(f"{backbone.name} is no image-text model. Use one such as {VISION}.")
        files = {}
        if backbone and learns:
            # It loads torch, which a run through a server is spared.
            from stancekit.methods.prism.fitting import Fitting

            helper = training.once(backbone, lambda: _llm(backbone, runtime))
            found = _all_cases(training, options, helper)
            files[WEIGHTS] = save(
                Fitting(_tunable(backbone, helper, runtime).local(), found, training, options).run()
            )
        is_apart = runtime.llm and (runtime.llm_url or runtime.llm != name)
        facts = {
            "backbone": backbone and asdict(backbone),
            "llm": runtime.llm if is_apart else None,
        }
        return cls(Contents(cls.manifest(training, options, **facts), files), runtime)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "llm": self._helper.describe(),
            "judge": self._judge.describe(),
        }

    def _narrowed(self, labels: tuple[str, ...]) -> Model:
        if WEIGHTS in self.contents.files:
            return super()._narrowed(labels)
        return self.relabelled(labels)

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        found = cases(batch, self.options, self._helper)
        questions = [case.question(self.labels) for case in found if case]
        requests = [prompts.stance(data, self.labels, images=images) for data, images in questions]
        asked = asking.answers_of(self._judge.ask(requests), self.labels, self.name)
        if "temperature" in self.contents.manifest:
            known = np.flatnonzero(np.isfinite(asked.probabilities).all(1))
            asked.put(known, self.answers_from(np.log(asked.probabilities[known] + 1e-30)))
        answers = Answers.blank(len(batch), len(self.labels), _NO_CASE)
        answers.put([row for row, case in enumerate(found) if case], asked)
        answers.cut[:] = [len(example.post.text) > prompts.MOST_CHARACTERS for example in batch]
        return answers

    def explain(
        self, batch: Sequence[Example], labels: Sequence[str], context: object = None
    ) -> Sequence[Evidence | None]:
        found = cases(batch, self.options, self._helper)
        questions = [case.question(self.labels) if case else ("", ()) for case in found]
        return asking.evidence_of(self._helper, batch, questions, labels)
