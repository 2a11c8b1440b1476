"""A small model that imitates another on given targets. It reads a post without its target."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field
from safetensors.torch import load, save
from scipy import sparse
from sklearn.linear_model import Ridge
from torch import Tensor, nn
from torch.nn import functional

from stancekit.core.answers import Answers, Array
from stancekit.core.errors import InputError
from stancekit.core.post import Example
from stancekit.core.runtime import Runtime
from stancekit.io.model_folder import Contents
from stancekit.methods import routing, tuning
from stancekit.methods.base import WEIGHTS, Training
from stancekit.methods.encoded import EncoderMethod
from stancekit.nn import device, loading, loop
from stancekit.nn.backbone import MULTILINGUAL_SENTENCES, SENTENCES, Backbone
from stancekit.nn.batching import Batch, Tokens, masked_mean
from stancekit.nn.classifier import apply_changes, trained_changes
from stancekit.nn.frozen import FrozenLayers
from stancekit.nn.scorer import Pass, Scores
from stancekit.stats.picking import margins
from stancekit.text.normalise import for_encoder

MOST_TARGETS = 50
_BUCKETS, _RIDGE = 2**19, 0.5
_STEPS, _RATE, _HEAD_RATE = 450, 2e-4, 2e-3
_LEAST_SHARE = 0.01
_ROWS_AT_A_TIME = 512
_UNTAUGHT = "this student was not taught the target"


class StudentOptions(tuning.TuningOptions):
    batch_size: int = Field(32, ge=1)
    #: The share of an answer that comes from a linear model of tokens and their pairs.
    linear: float = Field(0.3, ge=0, le=1)
    #: The share of rows, its surest, that this model answers alone, and so far sooner.
    shortcut: float = Field(0.6, ge=0, le=1)


def scores_to_imitate(answers: Answers) -> Array:
    """Centred log probabilities. An answer that has none counts as nearly certain."""
    certain = np.eye(answers.probabilities.shape[1])[answers.chosen]
    logs = np.log(
        np.where(np.isnan(answers.probabilities), certain, answers.probabilities) + _LEAST_SHARE
    )
    return np.asarray(logs - logs.mean(1, keepdims=True), np.float32)


def _terms(batch: Batch, owners: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's tokens and pairs of them, hashed for its target, and which are no padding."""
    ids = batch.ids
    terms = torch.cat([ids, (ids[:, :-1] + 1) * 300_007 + ids[:, 1:]], 1)
    hashed = (terms * 1_000_003 + owners[:, None] * 7_919_993) % 2_147_483_647 % _BUCKETS
    return hashed, torch.cat([batch.mask, batch.mask[:, 1:]], 1)


class _Linear(nn.Module):
    """Ridge regression on TF-IDF. The table's first column is the IDF, and the rest are weights."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(_BUCKETS, 1 + classes), requires_grad=False)

    def _values(self, batch: Batch, owners: Tensor) -> tuple[Tensor, Tensor]:
        terms, real = _terms(batch, owners)
        return terms, functional.normalize(self.table[terms, 0] * real)

    def forward(self, batch: Batch, owners: Tensor) -> Tensor:
        terms, values = self._values(batch, owners)
        return (self.table[terms, 1:] * values[..., None]).sum(1)

    def fit(self, rows: Sequence[Tokens], owners: Tensor, wanted: Array) -> None:
        def matrix() -> sparse.csr_matrix:
            parts = []
            for start in range(0, len(rows), _ROWS_AT_A_TIME):
                own = slice(start, start + _ROWS_AT_A_TIME)
                terms, values = self._values(Batch.pad(rows[own], 0, owners.device), owners[own])
                places = np.indices(terms.shape)[0].ravel(), terms.ravel()
                parts.append(sparse.csr_matrix((values.ravel(), places), (len(terms), _BUCKETS)))
                parts[-1].eliminate_zeros()
            return sparse.vstack(parts, "csr")

        self.table[:, 0], self.table[:, 1:] = 1, 0
        holders = matrix().getnnz(0)
        self.table[:, 0] = torch.tensor(np.log((1 + len(rows)) / (1 + holders)) + 1)
        used = np.flatnonzero(holders)
        weights = Ridge(_RIDGE, fit_intercept=False).fit(matrix()[:, used], wanted).coef_
        self.table[used, 1:] = torch.tensor(weights.T, dtype=torch.float32)

    def lead_of(
        self, share: float, rows: Sequence[Tokens], owners: Tensor, wanted: Array
    ) -> float | None:
        """The lead in logits that this share of new rows would reach."""
        if not share or not (held := min(len(rows) // 5, _ROWS_AT_A_TIME)):
            return None
        order = np.random.default_rng(0).permutation(len(rows)).tolist()
        seen, new = order[held:], order[:held]
        self.fit([rows[place] for place in seen], owners[seen], wanted[seen])
        logits = self(Batch.pad([rows[place] for place in new], 0, owners.device), owners[new])
        return round(float(np.quantile(margins(logits.numpy()), 1 - share)), 4)


class _Network(nn.Module):
    def __init__(self, backbone: Backbone, targets: int, classes: int, share: float) -> None:
        super().__init__()
        self.encoder, self.linear = loading.load_encoder(backbone), _Linear(classes)
        self.head = nn.Linear(self.encoder.width, targets * classes)
        self._shape, self._share = (targets, classes), share

    def own_logits(self, vectors: Tensor, owners: Tensor) -> Tensor:
        logits: Tensor = self.head(vectors).unflatten(1, self._shape)
        return logits[torch.arange(len(owners)), owners]

    def forward(self, batch: Batch) -> Tensor:
        """The logits for every target, side by side."""
        logits = self.head(masked_mean(self.encoder.read(batch), batch.mask))
        return torch.lerp(logits, self.linear_logits(batch), self._share)

    def linear_logits(self, batch: Batch) -> Tensor:
        owners = torch.arange(self._shape[0], device=batch.ids.device)[:, None]
        return torch.cat([self.linear(batch, own) for own in owners.expand(-1, len(batch.ids))], 1)


class Student(EncoderMethod):
    name = "student"
    options_type = StudentOptions

    def __init__(self, contents: Contents, runtime: Runtime) -> None:
        super().__init__(contents, runtime)
        targets = contents.manifest["targets"]
        trusted = contents.manifest.get("trusted", targets)
        self._shape = len(targets), len(self.labels)
        self._place_of = {name: targets.index(name) for name in trusted}
        self._careful = list(map(targets.index, contents.manifest.get("careful", ())))
        self.known_targets = tuple(trusted) if self.needs_target else None
        self.chunk_size *= 6

    @classmethod
    def fit(cls, training: Training, options: StudentOptions, runtime: Runtime) -> Self:
        certain = np.eye(len(training.labels))[training.classes(training.train)]
        wanted = scores_to_imitate(Answers.from_probabilities(certain, ""))
        return cls.imitating(training, wanted, options, runtime)

    @classmethod
    def imitating(
        cls, training: Training, wanted: Array, options: StudentOptions, runtime: Runtime
    ) -> Self:
        targets = list(dict.fromkeys(e.target_name.casefold() for e in training.train))
        if len(targets) > MOST_TARGETS:
            raise InputError(
                f"These rows have {len(targets):,} targets, and a student learns up to "
                f"{MOST_TARGETS}.\nUse finetune."
            )
        usual = MULTILINGUAL_SENTENCES if routing.is_multilingual(training, runtime) else SENTENCES
        backbone, hardware = Backbone.find(options.backbone or usual), device.choose(runtime)
        tokenizer, english_only = loading.load_tokenizer(backbone), backbone.name == SENTENCES
        texts = [(for_encoder(example.post.text), None) for example in training.train]
        rows = tuning.whole_rows(tokenizer(texts), training)
        owners = torch.tensor([targets.index(e.target_name.casefold()) for e in training.train])
        epochs, rate = options.epochs_for(_STEPS, len(rows)), options.rate or _RATE
        settled = {"epochs": epochs, "rate": rate, "backbone": backbone.name}
        options = options.model_copy(update=settled)
        with loop.seeded(training.seed):
            network = _Network(backbone, len(targets), len(training.labels), options.linear)
            tuning.make_trainable(network.encoder, 0, options.rank or 0, hardware)
        lead = network.linear.lead_of(options.shortcut, rows, owners, wanted)
        network.linear.fit(rows, owners, wanted)
        network.head.to(hardware.device)
        layers = FrozenLayers(network.encoder, rows, 0, tokenizer.pad_id, hardware)
        goals, owners = torch.from_numpy(wanted).to(hardware.device), owners.to(hardware.device)

        def loss(places: list[int]) -> Tensor:
            states, batch = layers.token_states(places)
            logits = network.own_logits(masked_mean(states, batch.mask), owners[places])
            return functional.mse_loss(logits, goals[places])

        schedule = loop.Schedule(epochs, rate, options.batch_size, training.seed)
        lengths, head = list(map(len, rows)), (network.head, _HEAD_RATE)
        loop.fit(network, lengths, loss, schedule, None, training.shelf, training.progress, head)
        changes = trained_changes(network, {"linear.table": network.linear.table.data})
        facts = {"backbone": asdict(backbone), "targets": targets, "sure_lead": lead}
        manifest = cls.manifest(
            training, options, **facts, **{routing.OTHERS: None} if english_only else {}
        )
        return cls(Contents(manifest, {WEIGHTS: save(changes)}), runtime)

    def limited_to(self, targets: Iterable[str], **facts: Any) -> Self:
        """This student, refusing its other targets."""
        manifest = (
            self.contents.manifest | facts | {"trusted": sorted({t.casefold() for t in targets})}
        )
        return type(self)(Contents(manifest, self.contents.files), self.runtime)

    def careful_with(self, targets: Iterable[str]) -> Self:
        """This student, unshifted, and with no shortcut for these targets."""
        manifest = self.contents.manifest | {"careful": sorted({t.casefold() for t in targets})}
        manifest.pop("shifts", None)
        return type(self)(Contents(manifest, self.contents.files), self.runtime)

    def build(self) -> nn.Module:
        network = _Network(self.backbone, *self._shape, self.options.linear)
        apply_changes(network, load(self.contents.files[WEIGHTS]), self.hardware.dtype)
        return network

    def _owners(self, batch: Sequence[Example]) -> list[int]:
        names = (e.target_name.casefold() if self.needs_target else "" for e in batch)
        return [self._place_of.get(name, -1) for name in names]

    def _reading(self, network: Any, batch: Sequence[Example]) -> Pass:
        rewritten = {text: (for_encoder(text), None) for text in {e.post.text for e in batch}}
        return Pass(
            self.tokenizer, [rewritten[e.post.text] for e in batch], lambda _, t: network(t)
        )

    def pass_over(self, network: Any, batch: Sequence[Example]) -> Pass:
        reading, owners = self._reading(network, batch), self._owners(batch)

        def run(places: list[int], tokens: Batch) -> Tensor:
            logits: Tensor = network(tokens).unflatten(1, (-1, len(self.labels)))
            return logits[torch.arange(len(places)), [owners[place] for place in places]]

        return Pass(self.tokenizer, reading.pairs, run, owners)

    @torch.inference_mode()
    def scores(self, batch: Sequence[Example]) -> Scores:
        """A post is encoded once for all its targets, and only if the linear model is unsure."""
        owners, shape = np.array(self._owners(batch), int), self._shape
        reading, network = self._reading(self.network, batch), self.network

        def logits_of(own: Pass, rows: Array) -> Array:
            every = own.scores(shape[0] * shape[1], self.hardware).logits.reshape(-1, *shape)
            return np.asarray(every[np.arange(len(rows)), owners[rows]])

        quick = replace(reading, run=lambda _, tokens: network.linear_logits(tokens))
        logits, lead = logits_of(quick, np.arange(len(batch))), self.contents.manifest["sure_lead"]
        is_careful = np.isin(owners, self._careful) | (lead is None)
        if len(unsure := np.flatnonzero(is_careful | (margins(logits) < (lead or 0)))):
            rest = replace(reading, pairs=[reading.pairs[row] for row in unsure.tolist()])
            logits[unsure] = logits_of(rest, unsure)
        logits += np.array(self.contents.manifest.get("shifts", np.zeros(shape)))[owners]
        cut = np.array([row is not None and row.cut for row in quick.rows], bool)
        return Scores(logits, cut, dict.fromkeys(np.flatnonzero(owners < 0).tolist(), _UNTAUGHT))
