"""What users know about terms. It overrides what any model says."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from stancekit.core.errors import InputError, listing
from stancekit.core.labels import STANCES, canonical
from stancekit.io import corpus as corpora
from stancekit.io.model_folder import GLOSSARY
from stancekit.io.spreadsheet import unguarded
from stancekit.io.writers import csv_bytes
from stancekit.knowledge.entities import Entity, is_in_word, tags_in
from stancekit.text.normalise import without_tags

_MOST_WORDS = 6
_COLUMNS = ("term", "description", "target", "stance")
_SHAPE = "Give it the columns term and description, or term, target and stance, or all four."


@dataclass
class Glossary:
    """By entity key. `stances` goes on to the target's name in lower case."""

    names: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    stances: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Glossary:
        corpus, glossary = corpora.read(path, needs_text=False), cls()
        if note := corpus.unreadable_note():
            raise InputError(f"The glossary cannot be read whole. {note}")
        # A glossary may have begun as one that we wrote, with formulas kept from running.
        table = pa.table({name: pa.array(corpus.values(name), pa.string()) for name in _COLUMNS})
        columns = list(unguarded(table).to_pydict().values())
        if not any(columns[0]) or not any(columns[1] + columns[3]):
            raise InputError(f"{path} has the columns {listing(corpus.parts[0].types)}.\n{_SHAPE}")
        for row in zip(*columns, strict=True):
            glossary._add(path, *((cell or "").strip() for cell in row))
        return glossary

    @classmethod
    def from_csv(cls, data: bytes) -> Glossary:
        """What `to_csv` wrote, perhaps corrected in a spreadsheet since."""
        if len(data.strip().splitlines()) < 2:
            return cls()
        with TemporaryDirectory() as folder:
            (path := Path(folder) / GLOSSARY).write_bytes(data)
            try:
                return cls.read(path)
            except InputError as error:
                raise InputError(str(error).replace(str(path), f"The model's {GLOSSARY}")) from None

    def to_csv(self) -> bytes:
        rows = [
            (name, self.descriptions.get(key), *side)
            for key, name in sorted(self.names.items())
            for side in self.stances.get(key, {}).items() or [(None, None)]
        ]
        return csv_bytes(_COLUMNS, rows)

    def _add(self, where: Path, term: str, description: str, target: str, stance: str) -> None:
        key, said = Entity.named(term).key, f'{where} gives "{listing([term])}"'
        if not key or bool(target) != bool(stance) or (stance and canonical(stance) not in STANCES):
            raise InputError(
                f'{said} the target "{listing([target])}" and the stance "{listing([stance])}".\n'
                "A row needs a term, and with a target, the stance favor, against or neutral."
            )
        self.names.setdefault(key, term)
        if description:
            self.descriptions[key] = description
        if stance:
            first = self.stances.setdefault(key, {}).setdefault(
                target.casefold(), canonical(stance)
            )
            if first != canonical(stance):
                raise InputError(f'{said} two stances for "{listing([target])}". Keep one of them.')

    def update(self, newer: Glossary) -> None:
        self.names |= newer.names
        self.descriptions |= newer.descriptions
        for key, stances in newer.stances.items():
            self.stances[key] = self.stances.get(key, {}) | stances

    def targets(self) -> set[str]:
        return {target for stances in self.stances.values() for target in stances}

    def terms_in(self, text: str) -> list[Entity]:
        """A term need not be a name: "religion" is found if the glossary has it."""
        if not self.names:
            return []
        words = "".join(c if is_in_word(c) else " " for c in without_tags(text)).split()
        keys = [Entity.named(word).key for word in words]
        spans = (
            (s, e)
            for s in range(len(words))
            for e in range(s + 1, min(s + _MOST_WORDS, len(words)) + 1)
        )
        found = [
            Entity(key, " ".join(words[s:e]))
            for s, e in spans
            if (key := "".join(keys[s:e])) in self.names
        ]
        # "#WeCan" in the glossary must not match the words "we can", nor "US" the word "us".
        named = [
            entity
            for entity in found
            if (term := self.names[entity.key])[0] not in "#@"
            and (entity.name.isupper() or not (term.isupper() and len(term) < 6))
        ]
        return [tag for tag in tags_in(text) if tag.key in self.names] + named
