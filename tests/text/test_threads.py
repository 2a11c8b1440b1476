from hypothesis import given
from hypothesis import strategies as st

from stancekit import Example, Post
from stancekit.text.threads import after_post, speaker, turns


def example(*thread, quoted=None):
    posts = tuple(Post("", text, author=f"user{n}") for n, text in enumerate(thread))
    return Example(Post("", "no", author="user0"), thread=posts, quoted=quoted and Post("", quoted))


def test_the_parent_quote_and_root_come_before_the_posts_between():
    long = example("parent", *(f"between{n} " * 40 for n in range(9)), "root", quoted="quote")
    found = turns(long, 60)
    assert [turn.role for turn in found] == ["root", "earlier", "earlier", "parent", "quoted"]
    assert found[2].text.startswith("between0") and found[2].text.endswith("…")
    assert speaker(found[3], long.post) == "Post replied to, by the same author"


def test_the_judged_post_stands_outside_the_quotes_and_a_deleted_one_is_passed_over():
    found = turns(example('say "no"', "", "root"), 60)
    assert (
        after_post("no", found) == """no (In reply to: "say 'no'" The thread began with: "root")"""
    )
    assert (
        after_post("no", turns(example(), 60)) == after_post("no", turns(example("a"), 0)) == "no"
    )


@given(st.lists(st.text("ab é核", max_size=300), max_size=12), st.integers(16, 200))
def test_the_turns_fit_the_budget_and_keep_the_parent(texts, budget):
    found = turns(example(*texts), budget)
    assert sum(len(turn.text.encode()) for turn in found) <= 4 * budget
    assert not (texts and texts[0].strip()) or found[-1].role == "parent"
