import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stancekit.knowledge.cooccurrence import Cooccurrence

WORDS = ["tram", "park", "road", "town", "plan", "#one", "#two", "#six"]
POSTS = st.lists(
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(" ".join), max_size=25
)


def test_edges_count_shared_posts_and_a_term_of_one_post_is_left_out():
    graph = Cooccurrence.of(
        ["#Tram rails", "#tram the RAILS", "#tram noise", "#tram noise", "noise", "lone"]
    )
    assert graph.near("#tram") == ["rails", "noise"] and "lone" not in graph.terms
    assert graph.weights[graph.node_of["#tram"], :2] == pytest.approx([2 / 8**0.5, 2 / 12**0.5])
    assert Cooccurrence.from_files(graph.to_files()).near("rails") == ["#tram"]


@given(POSTS, st.integers(1, 3))
def test_a_neighbourhood_gives_what_two_dense_layers_give_on_the_subgraph(posts, hops):
    graph = Cooccurrence.of(posts)
    size = len(graph.terms)
    adjacency, features = np.eye(size), np.random.default_rng(0).normal(size=(size, 3))
    np.add.at(adjacency, (np.arange(size)[:, None], graph.neighbours), graph.weights)
    for centre, term in enumerate(graph.terms):
        inside = np.linalg.matrix_power(adjacency, hops)[centre] > 0
        own = adjacency[inside][:, inside]
        own = own / np.sqrt(np.outer(own.sum(1), own.sum(1)))
        expected = (own @ np.maximum(own @ features[inside], 0))[inside[:centre].sum()]
        nodes, weights = graph.neighbourhood(term, [], hops)
        sums = (weights[..., None] * features[nodes]).sum(1)
        np.testing.assert_allclose(weights[0] @ np.maximum(sums, 0), expected, atol=1e-5)


def test_an_unseen_hashtag_is_joined_to_the_words_of_its_post():
    graph = Cooccurrence.of(["tram rails", "tram rails"])
    nodes, weights = graph.neighbourhood("#new", ["tram", "unknown"], 2)
    assert nodes[0][weights[0] > 0].tolist() == [-1, graph.node_of["tram"]]
    nodes, weights = Cooccurrence.of([""]).neighbourhood("#new", [], 2)
    assert weights[0].sum() == 1
