"""Drop factual sentences, with a filter that learns from answers where it is least sure."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from stancekit.core.answers import Array
from stancekit.core.errors import InputError, counted
from stancekit.core.post import Example, Post
from stancekit.core.progress import Progress
from stancekit.core.runtime import Runtime
from stancekit.io import label_sheet, store
from stancekit.io.label_sheet import LABEL, Row, Sheet
from stancekit.llm import prompts
from stancekit.llm.client import Llm
from stancekit.methods import routing
from stancekit.methods.base import Training
from stancekit.methods.subjectivity import LABELS, SUBJECTIVE, Subjectivity, SubjectivityOptions
from stancekit.nn.backbone import ENGLISH
from stancekit.stats.picking import least_certain
from stancekit.study.corpus.options import Asker, CorpusOptions
from stancekit.text.content import content_digests

_AT_A_TIME, _POOL = 512, 5_000
_BY, _ROUND, _SKIPPED = "labelled_by", "round", "skipped"


def _key(text: str) -> str:
    """It begins with a letter, so that no spreadsheet takes it for a number."""
    return "s" + hashlib.sha256(text.encode()).hexdigest()[:16]


def _examples(texts: Sequence[str]) -> list[Example]:
    return [Example(Post("", text)) for text in texts]


def open_sheet(path: Path) -> Sheet:
    sheet = label_sheet.read(path) if path.exists() else Sheet("training", LABELS, [])
    if sheet.choices != LABELS:
        raise InputError(f"{path} is a sheet for other labels. Give --label-sheet another name.")
    return sheet


@dataclass
class Teaching:
    """Where answers come from and go. With neither `ask` nor `llm`, people fill in the sheet."""

    path: Path
    sheet: Sheet
    ask: Asker | None
    llm: Llm | None
    notes: list[str] = field(default_factory=list)
    failed: int = 0

    @property
    def rounds(self) -> int:
        return len({row[_ROUND] for row in self.sheet.rows if row.get(_ROUND)})

    @property
    def waiting(self) -> list[Row]:
        rows = zip(self.sheet.rows, self.sheet.answers(), strict=True)
        return [row for row, answer in rows if not answer and row.get(_BY) != _SKIPPED]

    def answered(self) -> dict[str, tuple[str, str]]:
        """For each key, the sentence and its label."""
        rows = zip(self.sheet.rows, self.sheet.answers(), strict=True)
        return {row["key"]: (row["text"], answer) for row, answer in rows if answer}

    def add_round(self, texts: Sequence[str]) -> None:
        number = str(self.rounds + 1)
        rows = [
            {"text": text, LABEL: "", _BY: "", _ROUND: number, "key": _key(text)} for text in texts
        ]
        if not self.path.exists():
            self.sheet.rows += rows
            return self.sheet.write(self.path)
        with label_sheet.editing(self.path) as self.sheet:
            self.sheet.rows += rows
        return None

    def _record(self, answers: dict[str, Row]) -> None:
        with label_sheet.editing(self.path) as self.sheet:
            for row in self.waiting:
                row |= answers.get(row["key"], {})

    def gather(self) -> bool:
        """Take the answers that are due, and tell whether another round can follow."""
        if self.llm and (rows := self.waiting):
            replies = self.llm.ask([prompts.subjectivity(row["text"], LABELS) for row in rows])
            self._record(
                {
                    row["key"]: {LABEL: reply.text, _BY: f"model: {self.llm.name}"}
                    for row, reply in zip(rows, replies, strict=True)
                    if not reply.error
                }
            )
            if errors := [reply.error for reply in replies if reply.error]:
                self.failed = len(errors)
                self.notes.append(
                    f"The LLM gave no label for {counted(len(errors), 'sentence')}: {errors[0]}. "
                    "The same command asks again."
                )
            return not errors
        for row in self.waiting if self.ask else ():
            try:
                answer = self.ask and self.ask(row["text"])
            except EOFError:
                self.notes.append("Your answers are saved. The same command asks on.")
                return False
            if answer not in (*LABELS, None):
                raise InputError(f'ask gave "{answer}". Give {" or ".join(LABELS)}, or None.')
            self._record({row["key"]: {LABEL: answer or "", _BY: "" if answer else _SKIPPED}})
        # The sheet may have been sorted. By length first, so that 10 comes after 9.
        numbers = filter(None, (row.get(_ROUND) for row in self.sheet.rows))
        last = max(numbers, key=lambda number: (len(number), number), default=None)
        of_last = [row for row in self.sheet.rows if row.get(_ROUND) == last]
        return not of_last or sum(row.get(_ROUND) == last for row in self.waiting) < len(of_last)


class Filter:
    def __init__(
        self,
        texts: Sequence[str],
        backbone: str | None,
        cache: store.Shelf,
        runtime: Runtime,
        progress: Progress,
    ) -> None:
        self._texts, self._progress = texts, progress
        sample = Training(_examples(texts[:: len(texts) // _POOL + 1]))
        found = routing.backbone_for(backbone, sample, runtime)
        self._language = runtime.language if found.name == ENGLISH else "en"
        options = SubjectivityOptions(backbone=backbone)
        self.model = self._reader = Subjectivity.untrained(found, options, runtime)
        self._cache = cache.within(store.fingerprint(self._reader.describe())[:16])

    def _features(self, texts: Sequence[str], done: int = 0, total: int = 0) -> Array:
        keys = list(map(_key, texts))
        rows = list(map(self._cache.get, keys))
        missing = [place for place, row in enumerate(rows) if row is None]
        for start in range(0, len(missing), _AT_A_TIME):
            places = missing[start : start + _AT_A_TIME]
            self._progress("Weighing sentences", done + places[0], total or len(texts))
            found = self._reader.features(_examples([texts[place] for place in places]))
            for place, vector in zip(places, found, strict=True):
                rows[place] = vector.astype("<f2").tobytes()
            self._cache.put({keys[place]: rows[place] or b"" for place in places})
        return np.array([np.frombuffer(row or b"", "<f2") for row in rows], np.float32)

    def _learn(self, teaching: Teaching) -> None:
        if answered := teaching.answered():
            texts, labels = zip(*answered.values(), strict=True)
            self.model = self._reader.taught(self._features(texts), labels)
            self.model.remembering(np.unique(content_digests(_examples(texts))))

    def teach(self, teaching: Teaching, options: CorpusOptions) -> None:
        order = np.random.default_rng(options.seed).permutation(len(self._texts))[:_POOL]
        pool, features = [self._texts[place] for place in order], None
        while options.rounds and teaching.gather() and teaching.rounds < options.rounds:
            self._learn(teaching)
            asked = {row["key"] for row in teaching.sheet.rows}
            is_new = np.array([_key(text) not in asked for text in pool])
            places = np.flatnonzero(is_new)[: options.round_size]
            if not len(places):
                break
            if options.pick == "uncertain":
                features = self._features(pool) if features is None else features
                shares = self.model.answers_for(features).probabilities
                places = least_certain(shares, options.round_size, is_new)
            teaching.add_round([pool[place] for place in places])
        self._learn(teaching)

    def reasons(self, teaching: Teaching) -> list[str | None]:
        """Why each sentence goes, if it does. An answer about a sentence outranks the filter."""
        answered, reasons = teaching.answered(), list[str | None]()
        for start in range(0, len(self._texts), _AT_A_TIME):
            texts = self._texts[start : start + _AT_A_TIME]
            chosen = self.model.answers_for(self._features(texts, start, len(self._texts))).chosen
            foreign = routing.are_foreign(_examples(texts), self._language)
            for text, number, is_foreign in zip(texts, chosen, foreign, strict=True):
                _, label = answered.get(_key(text), (text, None))
                if not label and (is_foreign or number < 0):
                    reasons.append("not in English" if is_foreign else "the filter gave no score")
                else:
                    reasons.append(None if (label or LABELS[number]) == SUBJECTIVE else "factual")
        return reasons
