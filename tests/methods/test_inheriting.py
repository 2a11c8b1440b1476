import numpy as np
import pytest

import stancekit
from stancekit import Example, Post, Target
from stancekit.core.answers import Answers
from stancekit.methods.inheriting import with_threads

ON_TRAMS = {"love": [0.9, 0.05, 0.05], "hate": [0.05, 0.9, 0.05]}
ON_PARENT = {"yes": [0.96, 0.02, 0.02], "no": [0.02, 0.96, 0.02], "hate": [0.96, 0.02, 0.02]}


def alone(batch):
    assert not any(example.thread or example.quoted for example in batch)
    shares = [
        (ON_TRAMS if e.target_name == "trams" else ON_PARENT).get(e.post.text, [0.1, 0.1, 0.8])
        for e in batch
    ]
    return Answers.from_probabilities(np.array(shares), "fake")


@pytest.mark.parametrize(
    ("texts", "stance"),
    [
        ("yes love", 0),
        ("no love", 1),
        ("no hate", 0),
        ("yes no love", 1),
        ("why love", 2),
        ("hate love", 1),
        ("yes why", 2),
        ("yes", 2),
    ],
)
def test_a_reply_takes_its_parents_side_only_if_it_agrees(texts, stance):
    post, *thread = (Post("", text) for text in texts.split())
    quoting = Example(Post("", "no"), Target("trams"), quoted=Post("", "love"))
    answers = with_threads(
        alone, [Example(post, Target("trams"), thread=tuple(thread)), quoting], 96
    )
    assert answers.chosen[0] == stance
    assert answers.chosen[1] == 1 and answers.probabilities.sum(1) == pytest.approx(1)


@pytest.mark.real_weights
def test_the_default_follows_agreement_and_never_hands_a_stance_to_disagreement():
    replies = ["Exactly this.", "So true", "Nonsense.", "You are completely wrong.", "I disagree"]
    for root, stance in (
        ("Nuclear power is great, build more!", "favor"),
        ("Nuclear power must be banned.", "against"),
    ):
        posts = [{"id": "root", "text": root}]
        posts += [{"id": reply, "text": reply, "parent_id": "root"} for reply in replies]
        found = stancekit.predict(posts, "nuclear power")["predicted_stance"].to_pylist()
        assert found[:3] == [stance] * 3 and stance not in found[3:]
