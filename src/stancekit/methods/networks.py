"""Store a stance network with what it takes to attach new posts in the same way."""

from dataclasses import asdict
from typing import Any, Literal

from stancekit import methods
from stancekit.core.answers import FAILED
from stancekit.core.errors import InputError
from stancekit.core.labels import are_stances
from stancekit.core.runtime import Runtime
from stancekit.io import model_folder
from stancekit.io.model_folder import NETWORK, Contents
from stancekit.knowledge.attaching import Attacher
from stancekit.knowledge.entities import HASHTAG, KINDS, MENTION, NAME
from stancekit.knowledge.glossary import Glossary
from stancekit.knowledge.judges import Judge, LlmJudge, ModelJudge
from stancekit.knowledge.network import Network
from stancekit.llm.client import Llm
from stancekit.methods.base import Method, Options, Training
from stancekit.nn import device
from stancekit.nn.backbone import TAGGER, Backbone
from stancekit.nn.tagger import Tagger

GRAPH = "graph.json"
NOT_ATTACHED = FAILED + "the post could not be linked to the network"


class BuildOptions(Options):
    """How a new network is built. One that exists goes on as it began."""

    #: Who labels the edges. `auto` takes the LLM if one is given.
    edges: Literal["auto", "llm", "model"] = "auto"
    edge_backbone: str | None = None
    #: The model that finds names where no LLM does, or `none`.
    tagger: str = TAGGER


class NetworkOptions(BuildOptions):
    hashtags: bool = True
    mentions: bool = True
    names: bool = True
    descriptions: bool = True

    @property
    def kinds(self) -> list[str]:
        wanted = {HASHTAG: self.hashtags, MENTION: self.mentions, NAME: self.names}
        return [kind for kind in KINDS if wanted[kind]]


def empty(options: BuildOptions, runtime: Runtime, model: Method | None = None) -> Contents:
    files = {GRAPH: Network().to_bytes()}
    if options.edges == "llm" or (options.edges == "auto" and runtime.llm and not model):
        return Contents({"llm": Llm(runtime, "The option edges=llm").name}, files)
    model = model or methods.recipe("nli", {"backbone": options.edge_backbone}).fit(
        Training(), runtime
    )
    if not (are_stances(model.labels) and model.needs_target):
        raise InputError("That model gives no stances towards targets, so it cannot label edges.")
    tagger = None if options.tagger.lower() == "none" else asdict(Backbone.find(options.tagger))
    manifest: dict[str, Any] = {"model": model.contents.manifest, "tagger": tagger}
    return Contents(manifest, files | model.contents.files_in("model"))


def given_or_empty(options: BuildOptions, runtime: Runtime) -> Contents:
    return (
        model_folder.read(runtime.network, NETWORK) if runtime.network else empty(options, runtime)
    )


def holding(contents: Contents, network: Network) -> Contents:
    return Contents(contents.manifest, contents.files | {GRAPH: network.to_bytes()})


def _judge(contents: Contents, runtime: Runtime) -> Judge:
    manifest = contents.manifest
    if "llm" in manifest:
        name = manifest["llm"]
        return LlmJudge(Llm(runtime, f"This network was built with {name}, and using it"), name)
    model = methods.from_contents(contents.inner("model", manifest["model"]), runtime)
    tagger = manifest["tagger"] and Tagger(
        Backbone.saved(manifest["tagger"]), device.choose(runtime)
    )
    return ModelJudge(model, tagger)


def opened(contents: Contents, runtime: Runtime, kinds: list[str] | None = None) -> Attacher:
    network = Network.from_bytes(contents.files[GRAPH])
    if runtime.glossary:
        network.glossary.update(Glossary.read(runtime.glossary))
    return Attacher(network, _judge(contents, runtime), KINDS if kinds is None else kinds)


def of_model(contents: Contents, runtime: Runtime, kinds: list[str]) -> Attacher:
    """A model's own network, filled in from --network. What it learned on stays as it was."""
    attacher = opened(contents.inner("network", contents.manifest["network"]), runtime, kinds)
    if runtime.network:
        own, given = (
            attacher.network,
            Network.from_bytes(model_folder.read(runtime.network, NETWORK).files[GRAPH]),
        )
        given.entities |= own.entities
        given.targets |= own.targets
        given.glossary.update(own.glossary)
        for target, edges in own.target_edges.items():
            given.target_edges.setdefault(target, {}).update(edges)
        attacher.network = given
    return attacher


def described(attacher: Attacher, contents: Contents, runtime: Runtime) -> dict[str, Any]:
    """What a run adds to a model's answers: the network and glossary given, and any LLM."""
    facts = {"network": model_folder.digest(attacher.network.to_bytes())}
    return facts | (
        {"llm": Llm(runtime, "").describe()} if "llm" in contents.manifest["network"] else {}
    )
