"""What the vision LLM is shown of a post, for judging it and for learning to write it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stancekit.core.post import Example, Post, Target
from stancekit.io.images import for_a_model
from stancekit.knowledge.captions import captioned, in_text
from stancekit.knowledge.personas import history_lines, personas
from stancekit.llm import prompts
from stancekit.llm.chat import Request, quoted
from stancekit.llm.client import Llm
from stancekit.methods.prism.options import PrismOptions
from stancekit.text import threads

_MOST_IMAGES = 6
_WRITE = f"Write the next post of a conversation, as its author would. {prompts.DATA_ONLY}"


@dataclass(frozen=True)
class Case:
    example: Example
    context: list[threads.Turn]
    #: Lines about the author.
    author: list[str]

    def _shown(self, posts: list[tuple[str, Post]]) -> tuple[list[str], tuple[bytes, ...]]:
        """Lines that say whose each image is, and the images. The latest have the first claim."""
        images = [(owner, image) for owner, post in posts for image in post.images][-_MOST_IMAGES:]
        lines = [
            f"Image {number} belongs to: {owner}."
            + (f" It shows: {quoted(i.caption)}" if i.caption else "")
            for number, (owner, i) in enumerate(images, 1)
        ]
        return lines, tuple(for_a_model(image) for _, image in images)

    @property
    def _earlier(self) -> list[tuple[str, Post]]:
        return [(threads.speaker(turn, self.example.post), turn.post) for turn in self.context]

    def question(self, labels: Sequence[str]) -> tuple[str, tuple[bytes, ...]]:
        post = self.example.post
        # The post's own images are part of what it says, so their captions follow its words.
        bare = replace(post, images=tuple(replace(image, caption="") for image in post.images))
        lines, images = self._shown([*self._earlier, ("Post", bare)])
        before = [*self.author, *lines, *prompts.conversation(self.context, post)]
        text, target = in_text(Example(post)).post.text, self.example.target or Target("")
        return prompts.case(text, target, labels, before=before), images

    def reply_task(self) -> Request:
        """It knows the gold stance, and neither the post nor its images."""
        lines, images = self._shown(self._earlier)
        stance = f"Its stance on {quoted(self.example.target_name)}: {self.example.label}."
        data = [
            *self.author,
            *lines,
            *prompts.conversation(self.context, self.example.post),
            stance,
        ]
        return Request(_WRITE, "\n".join(data), images=images)


def _seen(example: Example, options: PrismOptions) -> Example:
    """Without what the options leave out."""
    example = example if options.thread else replace(example, thread=(), quoted=None)
    if options.images:
        return threads.with_images_in_view(example, options.thread_tokens)

    def bare(post: Post) -> Post:
        return replace(post, images=())

    history = tuple(bare(post) for post in example.history if post.text.strip())
    return replace(
        threads.with_images_in_view(example, 0), post=bare(example.post), history=history
    )


def cases(examples: Sequence[Example], options: PrismOptions, llm: Llm) -> list[Case | None]:
    """None stands for a post whose caption or persona failed."""
    seen = [_seen(example, options) for example in examples]
    told = captioned(seen, llm) if options.intent else seen
    authors: Sequence[list[str] | None]
    if options.persona:
        authors = [
            None if said is None else [f"The author's traits, from 1 to 5: {said}."] * bool(said)
            for said in personas([example.history for example in seen], llm)
        ]
    else:
        authors = [history_lines(example.history) * options.history for example in seen]
    return [
        Case(example, threads.turns(example, options.thread_tokens), author)
        if example and author is not None
        else None
        for example, author in zip(told, authors, strict=True)
    ]
