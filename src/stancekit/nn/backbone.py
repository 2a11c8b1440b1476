"""Find a pretrained model's files, on the Hugging Face Hub or in a folder."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, hf_hub_download, try_to_load_from_cache

from stancekit.core.errors import InputError, StancekitError

ENGLISH = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
MULTILINGUAL = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
TAGGER = "dslim/bert-base-NER"
SENTENCES = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_SENTENCES = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
VISION = "HuggingFaceTB/SmolVLM-256M-Instruct"
_PINNED = {
    VISION: "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    ENGLISH: "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    MULTILINGUAL: "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c",
    TAGGER: "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    MULTILINGUAL_SENTENCES: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    SENTENCES: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
# The Hub's HTTP library overflows on a timeout of over 24 days, which some set to mean none.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


def _unavailable(name: str, error: BaseException) -> StancekitError:
    advice = "Check its name and your connection, or pass a folder that holds it to --backbone."
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return InputError(
            f"{name} is neither a folder nor a model that the Hub offers you.\n{advice}"
        )
    cause = type(error).__name__
    return StancekitError(
        f"The model {name} is not cached and could not be downloaded ({cause}).\n{advice}"
    )


def _fetch(name: str, revision: str | None, file: str) -> Path | None:
    """From the cache if it is there, so that a cached model needs no network at all."""
    try:
        if cached := try_to_load_from_cache(name, file, revision=revision):
            return Path(cached) if isinstance(cached, str) else None
        return Path(hf_hub_download(name, file, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # The Hub's client lets the errors of its HTTP library through.
        if isinstance(error, OSError) and error.errno and error.filename:
            raise
        raise _unavailable(name, error) from error


def _folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in (".json", ".safetensors", ".bin", ".model"):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@dataclass(frozen=True)
class Backbone:
    """A Hub model at one commit, or a folder with the digest of its files."""

    name: str
    revision: str

    @classmethod
    def find(cls, given: str) -> Backbone:
        """`given` is a folder, a Hub id, or ID@REVISION."""
        if (folder := Path(given).expanduser()).is_dir():
            return cls(str(folder.resolve()), _folder_digest(folder))
        name, _, revision = given.partition("@")
        if not revision and name in _PINNED:
            return cls(name, _PINNED[name])
        if config := _fetch(name, revision or None, "config.json"):
            return cls(name, config.parent.name)
        raise InputError(f"The Hub has no transformers model {given}. Check its name.")

    @classmethod
    def saved(cls, entry: Mapping[str, str]) -> Backbone:
        backbone = cls(entry["name"], entry["revision"])
        folder = Path(backbone.name)
        if backbone.is_local and not (folder.is_dir() and cls.find(backbone.name) == backbone):
            raise InputError(
                f"This model was built on the backbone in {folder}, which is gone or has changed.\n"
                "Put it back, or train the model again."
            )
        return backbone

    @property
    def is_local(self) -> bool:
        return Path(self.name).is_absolute()

    @property
    def reference(self) -> str:
        """The name by which `find` finds exactly this."""
        return self.name if self.is_local else f"{self.name}@{self.revision}"

    def file(self, name: str) -> Path | None:
        if self.is_local:
            return path if (path := Path(self.name) / name).is_file() else None
        return _fetch(self.name, self.revision, name)

    @cached_property
    def config(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.file("config.json") or Path()).read_bytes()))
        except OSError, ValueError:
            raise InputError(
                f"{self.name} has no readable config.json, so it is no transformers model.\n"
                "For a folder that stancekit train wrote, use --model."
            ) from None

    def _has_vocabulary(self) -> bool:
        names = ("tokenizer.json", "vocab.txt", "merges.txt", "spiece.model", "spm.model")
        return self.is_local or any(
            isinstance(try_to_load_from_cache(self.name, name, revision=self.revision), str)
            for name in names
        )

    def load(self, auto_class: str, **options: Any) -> Any:
        """Call transformers' `auto_class.from_pretrained`."""
        import transformers

        load = getattr(transformers, auto_class).from_pretrained
        revision = None if self.is_local else self.revision
        options |= {"revision": revision, "trust_remote_code": False}
        with _quiet(transformers.logging):
            # A cache that lacks only the vocabulary would give a tokenizer that knows no words.
            if auto_class.startswith("AutoModel") or self._has_vocabulary():
                try:
                    return load(self.name, local_files_only=True, **options)
                except OSError, ValueError:
                    pass
            try:
                return load(self.name, **options)
            except OSError as error:
                raise _unavailable(self.name, error) from error
            except ValueError as error:
                reason = str(error).splitlines()[0][:200]
                raise InputError(f"{self.name} cannot be used here: {reason}") from error


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """transformers reports each head that we drop on purpose."""
    before = logging.get_verbosity()
    hook = logging.set_tqdm_hook(
        lambda make, args, kwargs: make(*args, **kwargs | {"disable": True})
    )
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(before)
        logging.set_tqdm_hook(hook)
