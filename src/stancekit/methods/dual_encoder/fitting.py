"""The dual encoder's loss: labels, alignment across languages, and steadiness under slips."""

import random
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from stancekit.core.runtime import Runtime
from stancekit.methods import routing, tuning
from stancekit.methods.base import Training
from stancekit.methods.dual_encoder.layers import DualNetwork, Reading
from stancekit.methods.dual_encoder.options import DualEncoderOptions
from stancekit.nn import loop, losses
from stancekit.nn.batching import Tokens, by_token_budget
from stancekit.nn.device import Hardware
from stancekit.nn.frozen import FrozenLayers
from stancekit.nn.tokenizer import PairTokenizer
from stancekit.text import statements
from stancekit.text.noise import noisy

# A mistyped copy cannot use the cache of frozen layers, so only some rows of a batch get one.
_ONE_NOISY_IN = 4
_NEW_RATE, _ROWS_TO_CENTRE = 1e-3, 32
_REFIT_ROWS, _MOST_REFITTED, _REFIT_DROPOUT, _REFIT_BALANCE = 38_000, 20_000, 0.5, 1


class Fitting:
    def __init__(
        self,
        network: DualNetwork,
        tokenizer: PairTokenizer,
        rewrite: Callable[[str], str],
        training: Training,
        options: DualEncoderOptions,
        hardware: Hardware,
        runtime: Runtime,
    ) -> None:
        self._network, self._tokenizer, self._rewrite = network, tokenizer, rewrite
        self._training, self._options, self._hardware = training, options, hardware
        self._posts = self._frozen([example.post.text for example in training.examples])
        names = [rewrite(statements.bare(example.target)) for example in training.examples]
        number_of = {name: number for number, name in enumerate(dict.fromkeys(names))}
        self._target_of = [number_of[name] for name in names]
        self._targets = FrozenLayers(
            network.target_encoder,
            self._tokens(list(number_of)),
            network.depth,
            tokenizer.pad_id,
            hardware,
        )
        targets = [self._targets.rows[number] for number in self._target_of]
        tuning.whole_rows([None if row.cut else row for row in targets], training)
        self._foreign = routing.are_foreign(training.train, runtime.language)
        self._labels = torch.from_numpy(training.classes(training.train))
        self._label_loss = tuning.label_loss(training, options.balance, hardware)

    def _tokens(self, texts: Sequence[str], statement: str | None = None) -> list[Tokens]:
        return [row for row in self._tokenizer([(text, statement) for text in texts]) if row]

    def _frozen(self, posts: Sequence[str]) -> FrozenLayers:
        rows, network = (
            self._tokens(list(map(self._rewrite, posts)), self._options.statement),
            self._network,
        )
        return FrozenLayers(
            network.encoder, rows, network.depth, self._tokenizer.pad_id, self._hardware
        )

    @staticmethod
    def _read(layers: FrozenLayers, places: Sequence[int]) -> Reading:
        return Reading.of(layers.encoder, *layers.token_states(places))

    def _targets_of(self, places: list[int]) -> Reading:
        numbers = [self._target_of[place] for place in places]
        distinct = list(dict.fromkeys(numbers))
        return self._read(self._targets, distinct).take(list(map(distinct.index, numbers)))

    def logits(self, places: list[int]) -> Tensor:
        out: Tensor = self._network.head(self._read(self._posts, places), self._targets_of(places))[
            0
        ]
        return out

    def _alignment(self, fused: Tensor, places: list[int]) -> Tensor:
        """Positives share a label, and differ in language wherever the batch allows that."""
        labels, foreign = self._labels[places], torch.tensor([self._foreign[p] for p in places])
        across = foreign[:, None] != foreign
        positives = (labels[:, None] == labels) & across
        positives |= (labels[:, None] == labels) & ~positives.any(1, keepdim=True)
        # Uncentred, the easiest way to lower this loss is to give every post the same vector.
        return losses.contrastive(
            fused - fused.mean(0), positives.to(fused.device), self._options.temperature
        )

    def _under_noise(self, places: list[int], targets: Reading, rng: random.Random) -> Tensor:
        layers = self._frozen([noisy(self._training.train[p].post.text, rng) for p in places])
        out: Tensor = self._network.head(self._read(layers, range(len(places))), targets)[0]
        return out

    def loss(self, places: list[int]) -> Tensor:
        options, targets = self._options, self._targets_of(places)
        # Languages differ in length, so each goes through the encoder with its own padding.
        groups = [
            rows
            for side in (False, True)
            if (rows := [n for n, place in enumerate(places) if self._foreign[place] == side])
        ]
        outputs = [
            self._network.head(
                self._read(self._posts, [places[n] for n in rows]), targets.take(rows)
            )
            for rows in groups
        ]
        order = torch.tensor([n for rows in groups for n in rows]).argsort()
        logits, fused = (torch.cat(parts)[order] for parts in zip(*outputs, strict=True))
        loss = self._label_loss(logits, places)
        if options.contrastive:
            loss = loss + options.contrastive * self._alignment(fused, places)
        if options.augment or options.robustness:
            # Drawn from torch, which the loop seeds at each step, so that a resumed run repeats it.
            rng = random.Random(int(torch.randint(2**31, ())))
            rows = rng.choice(groups)
            rows = rng.sample(rows, min(len(rows), -(-len(places) // _ONE_NOISY_IN)))
            chosen = [places[n] for n in rows]
            shaken = self._under_noise(chosen, targets.take(rows), rng)
            loss = loss + options.robustness * losses.disagreement(logits[rows], shaken)
            if options.augment:
                loss = loss + self._label_loss(shaken, chosen) * len(rows) / len(places)
        return loss

    def run(self) -> int:
        training, options = self._training, self._options
        self._targets.fill(options.cache_mb << 16, training.progress)
        self._posts.fill(options.cache_mb << 20, training.progress)
        sample = list(range(0, len(training.train), len(training.train) // _ROWS_TO_CENTRE + 1))
        with torch.no_grad():
            self._network.head.centre_on(self._read(self._posts, sample), self._targets_of(sample))
        steps = tuning.tune(
            self._network,
            self._posts.rows,
            self.logits,
            training,
            options,
            self._hardware,
            self.loss,
            new=(self._network.head, _NEW_RATE),
            groups=self._foreign,
        )
        if options.refit:
            self._refit()
        return steps

    @torch.no_grad()
    def _final_features(self, rows: list[int]) -> tuple[Tensor, Tensor | None]:
        lengths, found, order = [len(self._posts.rows[row]) for row in rows], [], list[int]()
        for own in by_token_budget(lengths, self._hardware.batch_tokens):
            self._training.progress("Encoding again", len(order), len(rows))
            places = [rows[place] for place in own]
            posts = self._read(self._posts, places)
            found.append(self._network.head.features(posts, self._targets_of(places)))
            order += own
        features, matches = zip(*found, strict=True)
        back = torch.tensor(order).argsort()
        return torch.cat(features)[back], None if matches[0] is None else torch.cat(matches)[back]

    def _refit(self) -> None:
        """The fusion is new and needs many steps, which cost little once the encoders are fixed."""
        head, training = self._network.head, self._training
        count = min(len(training.train), _MOST_REFITTED)
        rows = sorted(random.Random(training.seed).sample(range(len(training.train)), count))
        features, matches = self._final_features(rows)
        labels = self._labels[rows].to(features.device)
        sizes = torch.bincount(labels, minlength=len(training.labels)).clamp(min=1)
        weights = sizes.float() ** -_REFIT_BALANCE

        def loss(places: list[int]) -> Tensor:
            own = None if matches is None else matches[places]
            logits = head.classify(features[places], own, _REFIT_DROPOUT)[0]
            return functional.cross_entropy(logits, labels[places], weights)

        epochs = min(40, max(1, round(_REFIT_ROWS / count)))
        schedule = loop.Schedule(epochs, 2e-3, 64, training.seed, decay=1)
        loop.fit(head.requires_grad_(True), [1] * count, loss, schedule)
