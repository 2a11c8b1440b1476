import pytest
import torch
from transformers import AutoModelForSequenceClassification

from stancekit.nn import deberta, loading
from stancekit.nn.backbone import Backbone
from stancekit.nn.batching import Batch, Tokens
from stancekit.nn.classifier import add_adapters, apply_changes, trained_changes


def batch_of(*lengths):
    generator = torch.Generator().manual_seed(0)
    rows = [
        Tokens(tuple(torch.randint(1, 20, (n,), generator=generator).tolist()), (0,) * n)
        for n in lengths
    ]
    return Batch.pad(rows, 0, torch.device("cpu"))


@pytest.mark.parametrize("lengths", [(2,), (7, 3, 5), (96, 40, 9)])
@pytest.mark.parametrize("compiled", [False, True])
@torch.no_grad()
def test_it_matches_transformers(tiny_deberta, lengths, compiled):
    ours, batch = loading.load_with_own_head(Backbone.find(str(tiny_deberta))), batch_of(*lengths)
    assert isinstance(ours.encoder, deberta.Deberta)
    if compiled:
        ours.encoder.compile_for_inference()
    theirs = AutoModelForSequenceClassification.from_pretrained(tiny_deberta).eval()
    expected = theirs(input_ids=batch.ids, attention_mask=batch.mask.long()).logits
    torch.testing.assert_close(ours(batch), expected, atol=1e-4, rtol=0)


def test_another_variant_is_left_to_transformers(tiny_deberta):
    assert not deberta.supports(Backbone.find(str(tiny_deberta)).config | {"conv_kernel_size": 3})


@pytest.mark.parametrize("folder", ["tiny_deberta", "tiny_bert"])
@pytest.mark.parametrize("depth", [0, 1, 2])
@torch.no_grad()
def test_two_halves_make_the_whole(request, folder, depth):
    encoder = loading.load_encoder(Backbone.find(str(request.getfixturevalue(folder))))
    batch = batch_of(9, 4)
    torch.testing.assert_close(
        encoder.upper(encoder.lower(batch, depth), batch, depth), encoder(batch)
    )


@torch.no_grad()
def test_stacked_adapters_merge_to_the_same_network(tiny_deberta):
    backbone, batch, changes = Backbone.find(str(tiny_deberta)), batch_of(9, 4), {}
    for _ in range(2):
        network = loading.load_with_own_head(backbone).requires_grad_(False)
        apply_changes(network, changes, torch.float32)
        add_adapters(network.encoder.layers[1], rank=2)
        for name, parameter in network.named_parameters():
            if name.endswith(".up"):
                parameter.normal_(std=0.3)
        changes = trained_changes(network, changes)
    merged = loading.load_with_own_head(backbone)
    assert not torch.allclose(merged(batch), network(batch), atol=1e-2)
    apply_changes(merged, changes, torch.float32)
    torch.testing.assert_close(merged(batch), network(batch), atol=1e-4, rtol=0)
