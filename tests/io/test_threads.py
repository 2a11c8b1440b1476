import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_csv

import stancekit


def ancestors(corpus):
    return {post.text: [p.text for p in corpus.threads.ancestors(post)] for post in corpus}


def row(id, parent, text=None):
    return {"id": id, "parent_id": parent, "text": id if text is None else text}


def test_a_parent_is_sought_in_its_own_file_first_and_then_in_others(tmp_path):
    first = write_csv(tmp_path / "a.csv", [row("1", "", "other"), row("7", "", "far")])
    second = write_csv(tmp_path / "b.csv", [row("2", "1.0"), row("1", "7", "own"), row("3", "404")])
    found = ancestors(stancekit.read([first, second]))
    assert (found["2"], found["3"]) == (["own", "far"], [])


def test_a_deleted_post_still_links_its_thread():
    assert ancestors(stancekit.read([row("c", "b"), row("b", "a", ""), row("a", None)]))["c"] == [
        "",
        "a",
    ]


def test_rounded_ids_link_nothing():
    with pytest.warns(UserWarning, match="rounded"):
        corpus = stancekit.read([row("1.79E+18", "", "a"), row("1.8E+18", "1.79E+18", "b")])
    assert ancestors(corpus)["b"] == []


@given(st.lists(st.integers(0, 14), min_size=1, max_size=12))
def test_any_links_give_a_finite_true_chain(parents):
    corpus = stancekit.read([row(str(id), str(parent)) for id, parent in enumerate(parents)])
    for post in corpus:
        chain = [post, *corpus.threads.ancestors(post, most=20)]
        assert len({p.id for p in chain}) == len(chain)
        assert [p.parent_id for p in chain[:-1]] == [p.id for p in chain[1:]]
        assert corpus.threads.roots[post.row] == chain[-1].row
        # The chain ends only at a missing parent, or where a cycle was opened.
        top, seen = chain[-1].row, []
        while top < len(parents) and top not in seen:
            seen.append(top)
            top = parents[top]
        assert len(seen) == 1 or top == chain[-1].row
