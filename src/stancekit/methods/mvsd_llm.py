"""An LLM reads the post together with its paths through the stance network."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from stancekit.core.answers import Answers
from stancekit.core.evidence import Evidence
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.knowledge.network import Link, Network
from stancekit.knowledge.paths import paths_in_words
from stancekit.methods import networks
from stancekit.methods.base import Training
from stancekit.methods.prompt import Prompt, PromptOptions


class MvsdLlmOptions(PromptOptions, networks.NetworkOptions):
    pass


class MvsdLlm(Prompt):
    name = "mvsd-llm"
    options_type = MvsdLlmOptions
    uses = frozenset({"llm", "network", "glossary", "language"})

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        self._attacher = networks.of_model(contents, runtime, self.options.kinds)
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

    def _paths(self, links: list[Link] | None) -> list[str]:
        return paths_in_words(links or [], self.options.descriptions)

    def predict(self, batch: Sequence[Example], context: object = None) -> Answers:
        links = self._attacher.attach(batch).links
        rows = [row for row, own in enumerate(links) if own is not None or self.runtime.dry_run]
        paths = [self._paths(links[row]) for row in rows]
        asked = self.ask([batch[row] for row in rows], paths)
        asked.extras["paths"] = np.array([" ".join(own) for own in paths], object)
        answers = Answers.blank(len(batch), len(self.labels), networks.NOT_ATTACHED)
        answers.put(rows, asked)
        return answers

    def explain(
        self, batch: Sequence[Example], labels: Sequence[str], context: object = None
    ) -> Sequence[Evidence | None]:
        return self.ask_why(
            batch, labels, list(map(self._paths, self._attacher.attach(batch).links))
        )
