"""What a model is given on this occasion. None of it is saved with the model."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from stancekit.core.errors import InputError, counted, listing


@dataclass
class Usage:
    """The LLM calls of one run: made or, in a dry run, foreseen. Cached ones cost nothing."""

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __str__(self) -> str:
        return (
            f"{counted(self.calls, 'LLM call')}, about {self.input_tokens:,} tokens in and "
            f"{self.output_tokens:,} out; {self.cached:,} more answered by the cache."
        )


def _language_code(given: str) -> str | None:
    name = given.strip().lower()
    if name == "auto":
        return None
    if not (code := re.fullmatch(r"(en)g(?:lish)?|([a-z]{2,3})(?:[-_]\w+)*", name)):
        raise InputError(
            f'--language was given "{listing([given])}". Give a code such as en, ar or de, or auto.'
        )
    return code[1] or code[2]


@dataclass(frozen=True)
class Runtime:
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    network: Path | None = None
    glossary: Path | None = None
    #: The language of every post, where it is not to be detected.
    language: str | None = None
    llm: str | None = None
    # A URL can hold a password.
    llm_url: str | None = field(default=None, repr=False)
    llm_concurrency: int = 8
    llm_rate: float | None = None
    llm_timeout: float = 120.0
    #: Whether the LLM describes images for a text-only method. None leaves that to what is known.
    captions: bool | None = None
    max_calls: int | None = None
    dry_run: bool = False
    usage: Usage = field(default_factory=Usage, compare=False)

    def __post_init__(self) -> None:
        if self.language:
            object.__setattr__(self, "language", _language_code(self.language))
        if self.llm_url and not self.llm:
            raise InputError("--llm-url needs the name of the server's model too. Give --llm NAME.")
        for name in ("llm_concurrency", "llm_rate", "llm_timeout"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"--{name.replace('_', '-')} was given {value}. Give more than 0.")

    def require_llm(self, needed_by: str) -> str:
        if not self.llm:
            raise InputError(
                f"{needed_by} needs an LLM.\n"
                "Give --llm with a Hub id or a folder, or --llm NAME --llm-url URL for a server."
            )
        return self.llm

    def identity(self) -> list[Any]:
        """The part that can change an answer, for a digest. Paths count by their last change."""
        files = [
            p for given in (self.network, self.glossary) if given for p in (given, *given.glob("*"))
        ]
        changes = [(p.name, p.stat().st_mtime_ns) for p in sorted(files) if p.is_file()]
        return [self.device, self.precision, self.language, self.llm, self.llm_url, changes]
