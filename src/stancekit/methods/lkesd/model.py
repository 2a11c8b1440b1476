"""A masked prompt, fused with what is known of the post's hashtags."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, Self

from safetensors.torch import load, save
from torch import Tensor
from torch.nn import functional

from stancekit.core.errors import InputError, StancekitError, counted, listing
from stancekit.core.labels import AGAINST, FAVOR, NEUTRAL
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io import corpus as corpora
from stancekit.io import model_folder
from stancekit.io.model_folder import GLOSSARY, Contents
from stancekit.knowledge.cooccurrence import Cooccurrence
from stancekit.knowledge.entities import hashtags_in
from stancekit.knowledge.glossary import Glossary
from stancekit.knowledge.hashtags import Meanings
from stancekit.knowledge.judges import LlmJudge
from stancekit.llm.client import Llm
from stancekit.methods import routing, tuning
from stancekit.methods.base import WEIGHTS, Training
from stancekit.methods.encoded import EncoderMethod
from stancekit.methods.lkesd.features import Features, Hashtags
from stancekit.methods.lkesd.layers import Fusion, PromptReader
from stancekit.methods.lkesd.options import LkesdOptions
from stancekit.nn import device, loading, loop
from stancekit.nn.backbone import Backbone
from stancekit.nn.batching import Batch
from stancekit.nn.classifier import apply_changes, trained_changes
from stancekit.nn.frozen import FrozenLayers
from stancekit.nn.scorer import Pass
from stancekit.nn.tokenizer import Pair
from stancekit.text import statements
from stancekit.text.normalise import for_encoder

_STEPS, _TAGS_AT_A_TIME, _LABEL_WORD_LENGTH = 300, 200, 0.3
_LABEL_WORDS = {
    FAVOR: ("favor", "support", "positive"),
    AGAINST: ("against", "opposed", "negative"),
    NEUTRAL: ("neutral", "none", "unclear"),
}


def _prompts(examples: Sequence[Example]) -> list[Pair]:
    return [(for_encoder(e.post.text), statements.before_mask(e.target)) for e in examples]


def _label_words(labels: Sequence[str], features: Features) -> Tensor:
    """A label of the user's own stands for itself."""
    words = [word for label in labels for word in _LABEL_WORDS.get(label, [label] * 3)]
    vectors = features.of_words(words)
    # Backbones' word vectors differ in length tenfold, and all share one large direction.
    vectors = _LABEL_WORD_LENGTH * functional.normalize(vectors - vectors.mean(0))
    return vectors.view(len(labels), -1, vectors.shape[1])


def _graph(training: Training, options: LkesdOptions) -> Cooccurrence:
    """The dev posts stay out, so that they meet it as new posts will."""
    texts = [example.post.text for example in training.train]
    if options.unlabelled:
        corpus = corpora.read(options.unlabelled, progress=training.progress)
        if note := corpus.unreadable_note():
            raise InputError(
                f"The option unlabelled names a file that cannot be read whole. {note}"
            )
        texts += [post.text for block in corpus.blocks() for post in block.posts()]
    return Cooccurrence.of(dict.fromkeys(texts))


def _meanings(glossary: Glossary, graph: Cooccurrence | None, runtime: Runtime) -> Meanings:
    if runtime.glossary:
        glossary.update(Glossary.read(runtime.glossary))
    return Meanings(
        glossary, graph, LlmJudge(Llm(runtime, ""), runtime.llm) if runtime.llm else None
    )


def _check_targets(glossary: Glossary, training: Training) -> None:
    """Stances on other targets may be meant for later, but not if none serves the training rows."""
    ours = {example.target_name.casefold() for example in training.train}
    if (theirs := glossary.targets()) and not theirs & ours:
        raise InputError(
            f"The glossary gives stances on {listing(sorted(theirs))}, and the rows' targets are "
            f"{listing(sorted(ours))}.\nName the targets alike in both."
        )


def _write_glossary(meanings: Meanings, training: Training) -> bytes:
    tags = list(
        {t.key: t for e in training.examples[::-1] for t in hashtags_in(e.post.text)}.values()
    )
    failed = 0
    for start in range(0, len(tags), _TAGS_AT_A_TIME):
        training.progress("Describing hashtags", start, len(tags))
        failed += meanings.learn(tags[start : start + _TAGS_AT_A_TIME])
    if failed:
        raise StancekitError(
            f"The LLM's server failed on {counted(failed, 'hashtag')}.\n"
            "Run the command again to ask for those alone."
        )
    return meanings.glossary.to_csv()


def _settled(options: LkesdOptions, backbone: Backbone, layers: int, rows: int) -> LkesdOptions:
    return options.model_copy(
        update={
            "backbone": backbone.name,
            "layers": min(layers, options.layers or math.ceil(layers / 2)),
            "rank": options.rank or 0,
            "epochs": options.epochs_for(_STEPS, rows),
            "rate": options.rate or (5e-4 if options.rank else 5e-5),
        }
    )


class Lkesd(EncoderMethod):
    name = "lkesd"
    options_type = LkesdOptions
    uses = frozenset({"llm", "glossary", "language"})

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        options = self.options
        self._graph = Cooccurrence.from_files(contents.files) if options.graph else None
        self._meanings = None
        if llm := contents.manifest["llm"]:
            runtime.require_llm(f"This model had its hashtags explained by {llm}, and using it")
        if options.outside:
            self._meanings = _meanings(
                Glossary.from_csv(contents.files[GLOSSARY]), self._graph, runtime
            )

    @classmethod
    def fit(cls, training: Training, options: LkesdOptions, runtime: Runtime) -> Self:
        backbone, hardware = (
            routing.backbone_for(options.backbone, training, runtime),
            device.choose(runtime),
        )
        is_routed = not options.backbone
        tokenizer = loading.load_tokenizer(backbone)
        if tokenizer.mask_id is None:
            raise InputError(
                f"{backbone.name} has no mask token, so it is no masked language model.\n"
                "Give --backbone one such as google-bert/bert-base-uncased."
            )
        rows = tuning.whole_rows(tokenizer(_prompts(training.examples), masked=True), training)
        if runtime.glossary:
            _check_targets(Glossary.read(runtime.glossary), training)
        graph = _graph(training, options) if options.graph else None
        meanings = _meanings(Glossary(), graph, runtime) if options.outside else None
        files = graph.to_files() if graph else {}
        files |= {GLOSSARY: _write_glossary(meanings, training)} if meanings else {}
        if training.shelf:
            # The unlabelled posts or an LLM's words may differ from an interrupted run's.
            known = model_folder.digest(b"".join(files.values()))
            training = replace(training, shelf=training.shelf.within(known))

        encoder = loading.load_encoder(backbone)
        options = _settled(options, backbone, len(encoder.layers), len(training.train))
        depth = len(encoder.layers) - (options.layers or 0)
        features = Features(encoder.eval(), depth, tokenizer, hardware)
        with loop.seeded(training.seed):
            tuning.make_trainable(encoder, depth, options.rank or 0, hardware)
            head = Fusion(_label_words(training.labels, features), options).to(hardware.device)
        network = PromptReader(encoder, head, tokenizer.mask_id)
        hashtags = Hashtags(training.examples, features, meanings, graph, options.hops)
        frozen = FrozenLayers(encoder, rows, depth, tokenizer.pad_id, hardware)
        frozen.fill(options.cache_mb << 20, training.progress)

        def logits(places: list[int]) -> Tensor:
            out: Tensor = network(*frozen.token_states(places), hashtags.knowledge(places))
            return out

        steps = tuning.tune(
            network, rows, logits, training, options, hardware, new=(head, options.new_rate)
        )
        files[WEIGHTS] = save(trained_changes(network, {}))
        llm = runtime.llm if meanings else None
        manifest = cls.manifest(training, options, backbone=asdict(backbone), steps=steps, llm=llm)
        contents = Contents(manifest, files)
        return cls(routing.routed(contents, runtime) if is_routed else contents, runtime)

    def describe(self) -> dict[str, Any]:
        facts = super().describe()
        if self._meanings:
            facts["glossary"] = model_folder.digest(self._meanings.glossary.to_csv())
        return facts | ({"llm": Llm(self.runtime, "").describe()} if self.runtime.llm else {})

    def build(self) -> PromptReader:
        changes = load(self.contents.files[WEIGHTS])
        with loop.seeded(0):
            head = Fusion(changes["head.label_words"], self.options)
        network = PromptReader(
            loading.load_encoder(self.backbone), head, self.tokenizer.mask_id or 0
        )
        apply_changes(network, changes, self.hardware.dtype)
        return network

    @cached_property
    def _features(self) -> Features:
        encoder = self.network.encoder
        depth = len(encoder.layers) - (self.options.layers or 0)
        return Features(encoder, depth, self.tokenizer, self.hardware)

    def _hashtags(self, batch: Sequence[Example]) -> Hashtags:
        return Hashtags(batch, self._features, self._meanings, self._graph, self.options.hops)

    def pass_over(self, network: PromptReader, batch: Sequence[Example]) -> Pass:
        hashtags = self._hashtags(batch)

        def run(places: list[int], tokens: Batch) -> Tensor:
            out: Tensor = network(network.encoder.read(tokens), tokens, hashtags.knowledge(places))
            return out

        others = [(example.post.text, example.target) for example in batch]
        failures = dict.fromkeys(hashtags.failed, "the LLM's server failed on one of the hashtags")
        return Pass(self.tokenizer, _prompts(batch), run, others, masked=True, failures=failures)
