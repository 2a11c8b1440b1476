"""Recognise copies of one post, so that none lands on both sides of a split."""

import hashlib
from collections.abc import Iterable

import numpy as np

from stancekit.core.answers import Array
from stancekit.core.post import Example
from stancekit.text.normalise import for_comparing


def content_digests(examples: Iterable[Example]) -> Array:
    """Equal for examples with the same text, thread and images, whatever their ids or case."""

    def digest(example: Example) -> bytes:
        posts = [example.post, *example.thread, *filter(None, [example.quoted])]
        texts = [for_comparing(post.text) for post in posts]
        texts += (image.digest for post in posts for image in post.images)
        return hashlib.blake2b("\0".join(texts).encode(), digest_size=8).digest()

    return np.frombuffer(b"".join(map(digest, examples)), "<u8")


def all_that_is_read(example: Example) -> str:
    """Equal for examples that every model answers alike."""
    post = example.post
    if not (example.thread or example.quoted or example.history or post.images):
        return f"{example.target_name}\0{post.text}"
    groups = [post], example.thread, filter(None, [example.quoted]), example.history
    said = [
        [(p.text, p.author == (post.author or False), [i.digest for i in p.images]) for p in own]
        for own in groups
    ]
    return f"{example.target_name}\0\0{said!r}"
