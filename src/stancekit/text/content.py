"""Recognise copies of one post, so that none lands on both sides of a split."""

import hashlib
from collections.abc import Iterable

import numpy as np

from stancekit.core.answers import Array
from stancekit.core.post import Example
from stancekit.text.normalise import for_comparing


def content_digests(examples: Iterable[Example]) -> Array:
    """Equal for examples with the same text and thread, whatever their ids, case or target."""

    def digest(example: Example) -> bytes:
        texts = (for_comparing(post.text) for post in (example.post, *example.thread))
        return hashlib.blake2b("\0".join(texts).encode(), digest_size=8).digest()

    return np.frombuffer(b"".join(map(digest, examples)), "<u8")
