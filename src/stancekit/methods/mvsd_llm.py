"""An LLM reads the post together with its paths through the stance network."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from stancekit.core.answers import Answers
from stancekit.core.labels import AGAINST, FAVOR, NEUTRAL
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.knowledge.entities import Entity
from stancekit.knowledge.network import Link, Network
from stancekit.llm.chat import quoted
from stancekit.methods import networks
from stancekit.methods.base import Training
from stancekit.methods.prompt import Prompt, PromptOptions

_MOST_PATHS = 4
_VERBS = {FAVOR: "favors", AGAINST: "opposes", NEUTRAL: "mentions"}
_SIDES = {FAVOR: "on the target's side", AGAINST: "opposed to the target"}


class MvsdLlmOptions(PromptOptions, networks.NetworkOptions):
    pass


def in_words(link: Link, described: bool) -> str:
    entity = link.entity
    note = (
        f" ({quoted(link.description[:200])})"
        if described and Entity.named(link.description).key != entity.key
        else ""
    )
    verb, side = _VERBS[link.post_stance], _SIDES[link.target_stance]
    return f"The author {verb} {quoted(entity.name)}{note}, which is {side}."


class MvsdLlm(Prompt):
    name = "mvsd-llm"
    options_type = MvsdLlmOptions
    uses_network = True

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        self._options = MvsdLlmOptions(**contents.manifest["options"])
        self._attacher = networks.of_model(contents, runtime, self._options.kinds)
        self.chunk_size = min(self.chunk_size, self._attacher.judge.chunk_size)
        self.extras = ("paths", *self.extras)

    @classmethod
    def fit(cls, training: Training, options: Any, runtime: Runtime) -> Self:
        stored = networks.given_or_empty(options, runtime)
        network: Network = networks.opened(stored, runtime).network
        files = networks.holding(stored, network.without_posts()).files_in("network")
        return cls.with_examples(options, runtime, files, network=stored.manifest)

    def describe(self) -> dict[str, Any]:
        return super().describe() | networks.described(self._attacher, self.contents, self.runtime)

    def _paths(self, links: list[Link]) -> list[str]:
        """A path that is neutral towards the target tells nothing about it."""
        telling = [link for link in links if link.target_stance != NEUTRAL]
        telling.sort(key=lambda link: link.post_stance == NEUTRAL)
        return [in_words(link, self._options.descriptions) for link in telling[:_MOST_PATHS]]

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        links = self._attacher.attach(batch).links
        rows = [row for row, own in enumerate(links) if own is not None or self.runtime.dry_run]
        paths = [self._paths(links[row] or []) for row in rows]
        asked = self.ask([batch[row] for row in rows], paths)
        asked.extras["paths"] = np.array([" ".join(own) for own in paths], object)
        answers = Answers.blank(len(batch), len(self.labels), networks.NOT_ATTACHED)
        answers.put(rows, asked)
        return answers
