import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from stancekit.nn import loading
from stancekit.nn.backbone import Backbone
from stancekit.nn.batching import by_token_budget, shuffled

lengths = st.lists(st.integers(1, 80), max_size=40)


@given(lengths)
def test_batches_hold_each_row_once_within_the_budget(lengths):
    batches = list(by_token_budget(lengths, 64))
    assert all(len(b) == 1 or len(b) * max(lengths[p] for p in b) <= 64 for b in batches)
    for each in (batches, shuffled(lengths, 4, np.random.default_rng(0))):
        assert sorted(place for batch in each for place in batch) == list(range(len(lengths)))


def test_tokens_match_the_backbones_own(tiny_bert):
    ours, theirs = (
        loading.load_tokenizer(Backbone.find(str(tiny_bert))),
        AutoTokenizer.from_pretrained(tiny_bert),
    )
    pair, single = ours([("we love it", "trams"), ("we love it", None)])
    expected = theirs("we love it", "trams", return_token_type_ids=True)
    assert (list(pair.ids), list(pair.types)) == (expected["input_ids"], expected["token_type_ids"])
    assert list(single.ids) == theirs("we love it")["input_ids"]


def test_a_long_post_keeps_its_ends_and_the_target_stays_whole(tiny_deberta):
    tokenizer = loading.load_tokenizer(Backbone.find(str(tiny_deberta)))
    short, long, impossible = tokenizer(
        [("love hate", "new trams"), (f"love {'so ' * 9000}hate", "new trams"), ("a", "new " * 90)]
    )
    assert (len(long), long.cut, short.cut, impossible) == (96, True, False, None)
    assert (long.ids[:2], long.ids[-5:]) == (short.ids[:2], short.ids[-5:])


def test_a_post_cannot_spell_a_special_token(tiny_deberta):
    (row,) = loading.load_tokenizer(Backbone.find(str(tiny_deberta)))([("a [SEP] a", "trams")])
    assert row.ids.count(2) == 2
