"""Ask an LLM the plain question."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field

from stancekit.core.answers import Answers, repeated
from stancekit.core.errors import InputError
from stancekit.core.evidence import Evidence
from stancekit.core.labels import STANCES
from stancekit.core.model import Model
from stancekit.core.post import Example, Post, Target
from stancekit.core.runtime import Runtime
from stancekit.io import cells
from stancekit.io import corpus as corpora
from stancekit.io.model_folder import Contents
from stancekit.llm import prompts
from stancekit.llm.client import Llm
from stancekit.methods import asking
from stancekit.methods.base import Method, ThreadOptions, Training
from stancekit.text import threads
from stancekit.text.content import content_digests

_EXAMPLES, _MOST_EXAMPLES = "examples.json", 50


class PromptOptions(ThreadOptions):
    thread_tokens: int = Field(256, ge=16, le=32_000)
    #: A table of posts with targets and labels, shown as solved cases in every prompt.
    examples: Path | None = None
    #: Ask why, in a second call for each row.
    reason: bool = False


def _read_examples(path: Path) -> list[tuple[str, str, str | None]]:
    corpus = corpora.read(path)
    rows = [
        row
        for block in corpus.blocks()
        for row in zip(
            cells.values_of(block.texts),
            cells.values_of(block.trimmed("target")),
            block.labels(),
            strict=True,
        )
    ]
    if (
        corpus.unreadable_count
        or len(rows) > _MOST_EXAMPLES
        or not all(t and g and s in STANCES for t, g, s in rows)
    ):
        raise InputError(
            f"{path} does not suit the option examples.\n"
            f"Give up to {_MOST_EXAMPLES} readable rows, each with a text, a target, "
            "and the label favor, against or neutral."
        )
    return rows


class Prompt(Method):
    name = "prompt"
    options_type = PromptOptions
    needs_labels, needs_stances, needs_llm = False, True, True
    uses = frozenset({"llm"})

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        self.llm = Llm(runtime, f"The method {self.name}")
        self.chunk_size = self.llm.chunk_size
        self.extras = ("reason",) if contents.manifest["options"]["reason"] else ()

    @classmethod
    def fit(cls, training: Training, options: PromptOptions, runtime: Runtime) -> Self:
        return cls.with_examples(options, runtime, {})

    @classmethod
    def with_examples(
        cls, options: PromptOptions, runtime: Runtime, files: dict[str, bytes], **facts: Any
    ) -> Self:
        rows = _read_examples(options.examples) if options.examples else []
        files = files | {_EXAMPLES: json.dumps(rows).encode()}
        model = cls(Contents(cls.manifest(Training(), options, **facts), files), runtime)
        shown = content_digests(Example(Post("", text)) for text, _, _ in rows)
        return model.remembering(shown) if rows else model

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"llm": self.llm.describe()}

    def _narrowed(self, labels: tuple[str, ...]) -> Model:
        return self.relabelled(labels)

    @cached_property
    def _solved(self) -> list[tuple[str, str]]:
        rows = json.loads(self.contents.files[_EXAMPLES])
        return [
            (prompts.case(text, Target(name), self.labels), label)
            for text, name, label in rows
            if label in self.labels
        ]

    def _case(self, example: Example, clues: Sequence[str]) -> str:
        context = threads.turns(example, self.options.thread * self.options.thread_tokens)
        before = prompts.conversation(context, example.post)
        return prompts.case(
            example.post.text, example.target or Target(""), self.labels, clues, before
        )

    def ask_why(
        self, batch: Sequence[Example], labels: Sequence[str], clues: Sequence[Sequence[str]]
    ) -> list[Evidence]:
        questions = [(case, ()) for case in map(self._case, batch, clues, strict=True)]
        found = asking.evidence_of(self.llm, batch, questions, labels)
        return [replace(own, paths=list(paths)) for own, paths in zip(found, clues, strict=True)]

    def ask(self, batch: Sequence[Example], clues: Sequence[Sequence[str]]) -> Answers:
        cases = list(map(self._case, batch, clues, strict=True))
        replies = self.llm.ask([prompts.stance(case, self.labels, self._solved) for case in cases])
        answers = asking.answers_of(replies, self.labels, self.name)
        answers.cut[:] = [len(example.post.text) > prompts.MOST_CHARACTERS for example in batch]
        if "reason" in self.extras:
            # A dry run has no labels, and counts these calls too.
            rows = np.flatnonzero((answers.chosen >= 0) | self.runtime.dry_run).tolist()
            replies = self.llm.ask(
                [prompts.reason(cases[row], self.labels[answers.chosen[row]]) for row in rows]
            )
            answers.extras["reason"] = repeated(None, len(batch))
            answers.extras["reason"][rows] = [
                None if reply.error else reply.text for reply in replies
            ]
        return answers

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        return self.ask(batch, [()] * len(batch))

    def explain(
        self, batch: Sequence[Example], labels: Sequence[str], context: object = None
    ) -> Sequence[Evidence | None]:
        return self.ask_why(batch, labels, [()] * len(batch))
