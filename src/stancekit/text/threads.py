"""The one thread renderer: what surrounds a post, fitted into a budget, with the post marked."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from stancekit.core.post import Example, Post

PARENT, QUOTED, ROOT, EARLIER = "parent", "quoted", "root", "earlier"
_BYTES_PER_TOKEN, _LEAST_TOKENS = 4, 12
_LEADS = {
    PARENT: "In reply to",
    QUOTED: "Quoting",
    ROOT: "The thread began with",
    EARLIER: "Earlier",
}


class Turn(NamedTuple):
    role: str
    post: Post
    #: As much of the post's text as fits.
    text: str


def _tokens(text: str) -> int:
    """An estimate, so that every model and server gets the same thread."""
    return -(-len(text.encode()) // _BYTES_PER_TOKEN)


def within(text: str, tokens: int) -> str:
    text = " ".join(text[: 8 * _BYTES_PER_TOKEN * tokens].split())
    if _tokens(text) <= tokens:
        return text
    start = text.encode()[: tokens * _BYTES_PER_TOKEN - 3].decode(errors="ignore")
    whole_words = start.rpartition(" ")[0]
    return (whole_words if len(whole_words) > len(start) / 2 else start) + "…"


def turns(example: Example, budget: int, rewrite: Callable[[str], str] = str) -> list[Turn]:
    """The turns that fit, oldest first and any quoted post last.

    Room goes to the parent, the quoted post and the root, and then to the nearest other ancestors.
    """
    thread = example.thread
    if not (budget and (thread or example.quoted)):
        return []
    places = [0, -1, len(thread) - 1, *range(1, len(thread) - 1)] if thread else [-1]
    posts = {place: thread[place] if place >= 0 else example.quoted for place in places}
    wanted = [(n, post) for n, post in posts.items() if post and (post.text.strip() or post.images)]
    fitted: dict[int, Turn] = {}
    for number, (place, post) in enumerate(wanted, 1):
        if budget < _LEAST_TOKENS:
            break
        # Half of what is left, so that one long post does not crowd out the others.
        share = budget if number == len(wanted) else max(_LEAST_TOKENS, budget // 2)
        text = within(rewrite(within(post.text, 4 * share)), share)
        role = {len(thread) - 1: ROOT, 0: PARENT, -1: QUOTED}.get(place, EARLIER)
        fitted[place] = Turn(role, post, text)
        budget -= max(_LEAST_TOKENS // 2, _tokens(text))
    return [fitted[place] for place in sorted(fitted, reverse=True)]


def after_post(post: str, context: Sequence[Turn]) -> str:
    """For an encoder. The post comes first and unquoted, as when it stands alone."""
    others = (
        f'{_LEADS[t.role]}: "{t.text.replace(chr(34), chr(39))}"' for t in context[::-1] if t.text
    )
    return f"{post} ({said})" if (said := " ".join(others)) else post


def speaker(turn: Turn, judged: Post) -> str:
    """For an LLM, which is never told an author's name."""
    names = {
        PARENT: "Post replied to",
        QUOTED: "Quoted post",
        ROOT: "First post",
        EARLIER: "Earlier post",
    }
    is_same = judged.author and turn.post.author == judged.author
    return names[turn.role] + (", by the same author" if is_same else "")


def with_images_in_view(example: Example, budget: int) -> Example:
    """Without the images of the posts that do not fit, which are not worth a caption."""
    shown = {id(turn.post) for turn in turns(example, budget)}

    def bare(post: Post) -> Post:
        return replace(post, images=()) if post.images and id(post) not in shown else post

    thread, quoted = tuple(map(bare, example.thread)), example.quoted and bare(example.quoted)
    return replace(example, thread=thread, quoted=quoted)
