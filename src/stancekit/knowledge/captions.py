"""Put an image into words in two steps: what it shows, and then what it means in its thread."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stancekit.core.post import Example, Image, Post
from stancekit.io.images import for_a_model
from stancekit.llm import prompts
from stancekit.llm.chat import Request, quoted
from stancekit.llm.client import Llm
from stancekit.text import threads

_DESCRIBE = "What does this image say or show? Be brief."
_INTERPRET = (
    "Say in one short sentence what the author of the post means by this image. "
    f"{prompts.DATA_ONLY}"
)
_MOST_TOKENS, _THREAD_TOKENS = 40, 160

#: An image's digest, and its post with the path from the root, in words.
_Sighting = tuple[str, str]


def _paths(example: Example) -> Iterator[Example]:
    """Each post of the example with its own ancestors alone, so that no reply shapes a caption."""
    yield Example(example.post, thread=example.thread)
    for place, post in enumerate(example.thread, 1):
        yield Example(post, thread=example.thread[place:])
    if example.quoted:
        yield Example(example.quoted)


def _in_words(path: Example) -> str:
    context = prompts.conversation(threads.turns(path, _THREAD_TOKENS), path.post)
    return "\n".join([*context, f"Post: {quoted(threads.within(path.post.text, _THREAD_TOKENS))}"])


def _captions(images: dict[_Sighting, Image], llm: Llm) -> dict[_Sighting, str | None]:
    """None where the server failed, and empty where the LLM would not say."""
    pictures = {
        digest: (for_a_model(image),)
        for digest, image in {i.digest: i for i in images.values()}.items()
    }
    requests = [
        Request(_DESCRIBE, "", max_tokens=_MOST_TOKENS, images=own) for own in pictures.values()
    ]
    shown = dict(zip(pictures, llm.ask(requests), strict=True))
    # A dry run has no descriptions, and counts the second calls too.
    asked = [(digest, path) for digest, path in images if llm.is_dry or not shown[digest].error]
    requests = [
        Request(
            _INTERPRET,
            f"The image: {quoted(shown[digest].text)}\n{path}",
            max_tokens=_MOST_TOKENS,
            images=pictures[digest],
        )
        for digest, path in asked
    ]
    meant = dict(zip(asked, llm.ask(requests), strict=True))

    def caption(sighting: _Sighting) -> str | None:
        replies = [shown[sighting[0]], meant.get(sighting, shown[sighting[0]])]
        if any(reply.is_servers_fault for reply in replies):
            return None
        # A small model often answers the second question with the first answer.
        said = {re.sub(r"\W", "", r.text.casefold()): r.text for r in replies if not r.error}
        longest = max(said, key=len, default="")
        new = (text for key, text in said.items() if key == longest or key not in longest)
        return " ".join(" ".join(new).split()) or "unknown" * llm.is_dry

    return {sighting: caption(sighting) for sighting in images}


def captioned(examples: Sequence[Example], llm: Llm) -> list[Example | None]:
    """The examples with a caption on each image, or None where the server failed on one."""
    paths = [
        [(path.post, _in_words(path) if path.post.images else "") for path in _paths(e)]
        for e in examples
    ]
    images = {(i.digest, words): i for own in paths for post, words in own for i in post.images}
    captions = _captions(images, llm) if images else {}

    def done(example: Example, own: list[tuple[Post, str]]) -> Example | None:
        if any(captions[i.digest, words] is None for post, words in own for i in post.images):
            return None
        post, *others = (
            replace(
                post,
                images=tuple(
                    replace(i, caption=captions[i.digest, words] or "") for i in post.images
                ),
            )
            for post, words in own
        )
        quoted = others.pop() if example.quoted else None
        return replace(example, post=post, thread=tuple(others), quoted=quoted)

    return list(map(done, examples, paths, strict=True))


def in_text(example: Example) -> Example:
    """For a method that reads only text: the captions follow their posts' own words."""

    def told(post: Post) -> Post:
        captions = "".join(f" [Image: {i.caption}]" for i in post.images if i.caption)
        return replace(post, text=post.text + captions) if captions else post

    thread, quoted = tuple(map(told, example.thread)), example.quoted and told(example.quoted)
    return replace(example, post=told(example.post), thread=thread, quoted=quoted)
