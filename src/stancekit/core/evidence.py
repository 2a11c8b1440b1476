"""What a model can show of why it gave an answer."""

from dataclasses import dataclass, field


@dataclass
class Evidence:
    #: How the pieces were weighed: gradient, weights, quote, paths, removal or members.
    kind: str
    #: Stretches of the post's own text, as start, end and how much they count for the answer.
    pieces: list[tuple[int, int, float]] = field(default_factory=list)
    #: Paths through the stance network, in words.
    paths: list[str] = field(default_factory=list)
    reason: str | None = None
    #: What an LLM says that it took from the post, rightly or not.
    quotes: list[str] = field(default_factory=list)
    error: str | None = None
