"""Turn the hashtags of posts into the vectors that the fusion layer takes."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stancekit.core.post import Example
from stancekit.knowledge.cooccurrence import Cooccurrence, Neighbourhood, terms_of
from stancekit.knowledge.entities import Entity, hashtags_in
from stancekit.knowledge.hashtags import Meanings
from stancekit.methods.lkesd.layers import Knowledge
from stancekit.nn.batching import masked_mean, standardised
from stancekit.nn.device import Hardware
from stancekit.nn.encoder import Encoder
from stancekit.nn.scorer import Pass
from stancekit.nn.tokenizer import PairTokenizer
from stancekit.text.tags import dictionary_words_of

#: How many of the backbone's frozen layers read a description. Each one slows prediction.
DESCRIPTION_LAYERS = 2
_MOST_REMEMBERED = 50_000


class Features:
    """Vectors of descriptions and of nodes, from parts of the backbone that never learn."""

    def __init__(
        self, encoder: Encoder, depth: int, tokenizer: PairTokenizer, hardware: Hardware
    ) -> None:
        self._encoder, self._depth = encoder, min(depth, DESCRIPTION_LAYERS)
        self._tokenizer, self.hardware = tokenizer, hardware
        self._descriptions: dict[str, Tensor] = {}
        self._terms: dict[str, Tensor] = {}

    @torch.no_grad()
    def of_words(self, texts: Sequence[str]) -> Tensor:
        """The mean of each text's word vectors."""
        ids = self._tokenizer.bare([f" {text}" for text in texts])
        flat = torch.tensor(list(chain.from_iterable(ids)), dtype=torch.long)
        lengths = torch.tensor(list(map(len, ids)), dtype=torch.long)
        vectors = self._encoder.word_vectors(flat).float().cpu()
        return torch.segment_reduce(vectors, "mean", lengths=lengths, initial=0)

    def of_terms(self, terms: Sequence[str]) -> Tensor:
        if len(self._terms) > _MOST_REMEMBERED:
            self._terms.clear()
        if new := [term for term in dict.fromkeys(terms) if term not in self._terms]:
            words = [dictionary_words_of(term) if term[0] == "#" else term for term in new]
            self._terms |= zip(new, standardised(self.of_words(words)), strict=True)
        return torch.stack([self._terms[term] for term in terms])

    @torch.no_grad()
    def of_descriptions(self, texts: Sequence[str]) -> Tensor:
        if len(self._descriptions) > _MOST_REMEMBERED:
            self._descriptions.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in self._descriptions]:
            self._descriptions |= zip(new, standardised(self._read(new)), strict=True)
        return torch.stack([self._descriptions[text] for text in texts])

    def _read(self, texts: list[str]) -> Tensor:
        if not self._depth:
            return self.of_words(texts)
        reading = Pass(
            self._tokenizer,
            [(text, None) for text in texts],
            lambda _, batch: masked_mean(self._encoder.lower(batch, self._depth), batch.mask),
        )
        return torch.from_numpy(reading.scores(self._encoder.width, self.hardware).logits).float()


class Hashtags:
    """The hashtags of some examples. Those that could not be described are `failed`."""

    def __init__(
        self,
        examples: Sequence[Example],
        features: Features,
        meanings: Meanings | None,
        graph: Cooccurrence | None,
        hops: int,
    ) -> None:
        self._features, self._graph, self._hops = features, graph, hops
        self._texts = [example.post.text for example in examples]
        self.tags = list(map(hashtags_in, self._texts))
        self._near: dict[tuple[str, str], Neighbourhood] = {}
        self.failed: list[int] = []
        self.descriptions: list[list[str]] = [[] for _ in examples]
        self._vectors: Sequence[Tensor] = ()
        if meanings:
            self._describe(examples, meanings)

    def _describe(self, examples: Sequence[Example], meanings: Meanings) -> None:
        said = meanings.describe(chain.from_iterable(self.tags))
        self.failed = [n for n, own in enumerate(self.tags) if any(said[t] is None for t in own)]
        self.descriptions = [
            [meanings.with_side(tag, said[tag] or "", example.target) for tag in own]
            for example, own in zip(examples, self.tags, strict=True)
        ]
        if texts := list(chain.from_iterable(self.descriptions)):
            self._vectors = self._features.of_descriptions(texts).split(list(map(len, self.tags)))

    def _neighbourhood(self, graph: Cooccurrence, tag: Entity, text: str) -> Neighbourhood:
        term = f"#{tag.key}"
        key = term, "" if term in graph.node_of else text
        if key not in self._near:
            self._near[key] = graph.neighbourhood(term, terms_of(key[1]), self._hops)
        return self._near[key]

    def _sums(self, graph: Cooccurrence, places: list[int]) -> tuple[Tensor, Tensor]:
        tags = [(tag, self._texts[place]) for place in places for tag in self.tags[place]]
        near = [self._neighbourhood(graph, *tag) for tag in tags]
        nodes, weights = map(np.stack, zip(*near, strict=True))
        # A hashtag that the graph lacks gets a number of its own, past the graph's.
        nodes = np.where(nodes < 0, len(graph.terms) + np.arange(len(tags))[:, None, None], nodes)
        used, rows = np.unique(nodes, return_inverse=True)
        size = len(graph.terms)
        terms = [graph.terms[n] if n < size else f"#{tags[n - size][0].key}" for n in used.tolist()]
        sums = functional.embedding_bag(
            torch.from_numpy(rows.reshape(-1, nodes.shape[2])),
            self._features.of_terms(terms),
            mode="sum",
            per_sample_weights=torch.from_numpy(weights).flatten(0, 1),
        )
        return sums.unflatten(0, nodes.shape[:2]), torch.from_numpy(weights[:, 0])

    def knowledge(self, places: list[int]) -> Knowledge:
        counts = torch.tensor([len(self.tags[place]) for place in places])
        # With a root, several hashtags say more than one, and a long list does not drown the post.
        shares = torch.diag(counts.clamp(min=1).rsqrt()).repeat_interleave(counts, 1)
        descriptions = sums = weights = None
        if counts.any() and self._vectors:
            descriptions = torch.cat([self._vectors[place] for place in places])
        if counts.any() and self._graph:
            sums, weights = self._sums(self._graph, places)
        device = self._features.hardware.device
        others = (None if t is None else t.to(device) for t in (descriptions, sums, weights))
        return Knowledge(shares.to(device), *others)
