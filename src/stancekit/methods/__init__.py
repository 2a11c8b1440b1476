"""The table of methods. Each is imported only when it is used."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from stancekit.core.errors import InputError, listing
from stancekit.core.runtime import Runtime
from stancekit.io import model_folder
from stancekit.methods.base import Method, Options, Training

METHODS = {
    "nli": "stancekit.methods.nli:Nli",
    "finetune": "stancekit.methods.finetune:Finetune",
    "tfidf": "stancekit.methods.tfidf:Tfidf",
    "majority": "stancekit.methods.majority:Majority",
    "ensemble": "stancekit.methods.ensemble:Ensemble",
    "prompt": "stancekit.methods.prompt:Prompt",
    "mvsd-gcn": "stancekit.methods.mvsd_gcn.model:MvsdGcn",
    "mvsd-llm": "stancekit.methods.mvsd_llm:MvsdLlm",
    "lkesd": "stancekit.methods.lkesd.model:Lkesd",
    "dual-encoder": "stancekit.methods.dual_encoder.model:DualEncoder",
    "prism": "stancekit.methods.prism.model:Prism",
    "contrastive": "stancekit.methods.contrastive:Contrastive",
    "subjectivity": "stancekit.methods.subjectivity:Subjectivity",
    "student": "stancekit.methods.student:Student",
}


def method_named(name: str) -> type[Method]:
    if not (path := METHODS.get(name.strip().lower())):
        raise InputError(f'There is no method "{name}". The methods are: {listing(METHODS, 30)}.')
    module, _, attribute = path.partition(":")
    method: type[Method] = getattr(import_module(module), attribute)
    return method


@dataclass(frozen=True)
class Recipe:
    """A method with its options, checked and ready to fit."""

    method: type[Method]
    options: Options

    @property
    def name(self) -> str:
        return self.method.name

    @property
    def reads(self) -> frozenset[str]:
        return self.method.reads_with(self.options)

    @property
    def must_learn(self) -> bool:
        return self.method.needs_labels and not self.method.works_untrained

    def describe(self) -> dict[str, Any]:
        """A file that an option names counts by its last change."""
        paths = (value for _, value in self.options if isinstance(value, Path) and value.exists())
        changes = [path.stat().st_mtime_ns for path in paths]
        return {
            "method": self.name,
            "options": self.options.model_dump(mode="json"),
            "files": changes,
        }

    def fit(self, training: Training, runtime: Runtime) -> Method:
        self.method.check_fits(training, runtime)
        model = self.method.fit(training, self.options, runtime)
        return model.calibrated(training) if self.method.needs_labels and training.dev else model


def recipes(specs: Sequence[str], shared: Mapping[str, Any] | None = None) -> list[Recipe]:
    """Each spec is NAME or NAME:KEY=VALUE,KEY=VALUE. A shared option goes to those that have it."""
    shared = {key.replace("-", "_"): value for key, value in (shared or {}).items()}
    parsed = []
    for spec in specs:
        # Only the first colon parts a name from options: an ensemble's members have their own.
        name, *rest = re.split(r"[:,]\s*(?=[\w-]+=)", spec, maxsplit=1)
        pairs = re.split(r",\s*(?=[\w-]+=)", rest[0]) if rest else []
        parsed.append((method_named(name), dict(pair.split("=", 1) for pair in pairs)))
    taken = {key for key in shared if any(m.options_type.takes(key) for m, _ in parsed)}
    if len(parsed) > 1 and (unknown := sorted(shared.keys() - taken)):
        known = sorted({key for method, _ in parsed for key in method.options_type.model_fields})
        raise InputError(
            f'None of these methods has the option "{unknown[0]}". '
            f"Theirs are: {listing(known, 60) or 'none'}."
        )
    found = []
    for method, own in parsed:
        # An option that no method has is passed on, so that the method refuses it.
        given = {k: v for k, v in shared.items() if method.options_type.takes(k) or k not in taken}
        found.append(Recipe(method, method.options_type.parse(method.name, given | own)))
    return found


def recipe(spec: str, options: Mapping[str, Any] | None = None) -> Recipe:
    return recipes([spec], options)[0]


def from_contents(contents: model_folder.Contents, runtime: Runtime) -> Method:
    return method_named(contents.manifest["method"])(contents, runtime)


def load(folder: Path, runtime: Runtime) -> Method:
    return from_contents(model_folder.read(folder), runtime)
