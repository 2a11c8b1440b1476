"""Build or extend a network folder."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stancekit.core.errors import InputError, counted, listing
from stancekit.core.labels import AGAINST, FAVOR
from stancekit.core.post import Target
from stancekit.core.printed import Printed
from stancekit.core.progress import Progress
from stancekit.core.runtime import Runtime
from stancekit.io import model_folder
from stancekit.io.corpus import Corpus
from stancekit.io.findings import notes_on
from stancekit.io.model_folder import NETWORK, Contents
from stancekit.io.store import Workspace
from stancekit.jobs.examples import examples_to_ask, require_targets
from stancekit.knowledge import exports
from stancekit.knowledge.entities import Entity
from stancekit.knowledge.network import Network
from stancekit.methods import networks
from stancekit.methods.base import Method
from stancekit.pages.network import network_page

_SHOWN = 10


@dataclass(repr=False)
class Built(Printed):
    """`failed` counts the rows that lack an entity or an edge, which the same call tries again."""

    network: Network
    failed: int
    unreadable: int
    notes: list[str]

    def _lines(self) -> Iterator[str]:
        network = self.network
        kinds = Counter(Entity(key, name).kind for key, (name, _) in network.entities.items())
        found = ", ".join(counted(count, kind) for kind, count in kinds.most_common()) or "nothing"
        yield f"{counted(len(network.posts), 'distinct post')}, which name {found}."
        for target, name in list(network.targets.items())[:_SHOWN]:
            links = list(network.links_of(target))
            for title, side in (("allies", FAVOR), ("opponents", AGAINST)):
                names = [link.entity.name for link in links if link.target_stance == side]
                yield f"{listing([name])}, {title}: {listing(names, 5) or 'none'}"
        if self.failed:
            yield f"{counted(self.failed, 'row')} could not be linked. Run it again."
        yield from self.notes

    def __str__(self) -> str:
        return "\n".join(self._lines())


def _start(
    output: Path, options: Mapping[str, Any], runtime: Runtime, model: Method | None
) -> Contents:
    parsed = networks.BuildOptions.parse("network", options)
    if not (output / NETWORK.manifest).exists():
        return networks.empty(parsed, runtime, model)
    stored = model_folder.read(output, NETWORK)
    if (options or model or runtime.llm) and networks.empty(
        parsed, runtime, model
    ).manifest != stored.manifest:
        raise InputError(
            f"The network in {output} was built with other models, and their edges would not mix.\n"
            "Give the options that it was built with, or give -o another name."
        )
    return stored


def build(
    corpus: Corpus,
    targets: Sequence[Target],
    output: Path,
    options: Mapping[str, Any],
    model: Method | None,
    runtime: Runtime,
    progress: Progress,
) -> Built:
    if runtime.network or (model and (runtime.llm or options.get("edges") == "llm")):
        raise InputError(
            "A network is named by -o alone, and its edges come from --model or --llm, not both."
        )
    if not targets:
        require_targets(corpus)
    model_folder.check_destination(
        output, [*corpus.paths, *filter(None, [runtime.glossary])], NETWORK
    )
    with Workspace(output) as workspace:
        stored = _start(output, options, runtime, model)
        attacher = networks.opened(stored, runtime)
        sources = [part.digest for part in corpus.parts], corpus.options
        job = [stored.sealed()["sha256"], sources, targets, runtime.identity()]
        shelf = None if runtime.dry_run else workspace.checkpoint(job)
        examples = examples_to_ask(corpus, targets, from_column=not targets)
        failed = attacher.grow(examples, len(corpus) * (len(targets) or 1), shelf, progress)
        network = attacher.network
        if not runtime.dry_run:
            for_people = exports.tables(network)
            for_people |= {
                "network.graphml": exports.graphml(network),
                "network.html": network_page(network),
            }
            model_folder.write(output, networks.holding(stored, network), for_people, NETWORK)
            workspace.finish()
    notes = notes_on(corpus)
    if unused := network.glossary.targets() - network.targets.keys():
        notes.append(
            f"The glossary gives stances on {listing(sorted(unused))}, which is no target here."
        )
    return Built(network, failed, corpus.unreadable_count, notes)
