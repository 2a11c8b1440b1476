"""How far each token of a post moves an answer: the length of the gradient at its word vector."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from stancekit.nn.device import Hardware
from stancekit.nn.scorer import Pass


def _margins(logits: Tensor, classes: Tensor) -> Tensor:
    """Unlike a probability, the lead over the other classes does not go flat in a sure answer."""
    if logits.shape[1] == 1:
        return logits[:, 0]
    others = logits.scatter(1, classes[:, None], -torch.inf).logsumexp(1)
    return logits.gather(1, classes[:, None])[:, 0] - others


@torch.inference_mode(False)
@torch.enable_grad()
def saliency(
    reading: Pass, entrance: nn.Module, classes: Sequence[int], hardware: Hardware
) -> list[list[tuple[int, int, float]]]:
    """For each pair, its post's tokens as start, end and weight."""
    caught: list[Tensor] = []

    def catch(module: nn.Module, inputs: object, vectors: Tensor) -> Tensor:
        caught.append(vectors.detach().requires_grad_())
        # Some models add to their word vectors in place.
        return caught[-1].clone()

    pieces: list[list[tuple[int, int, float]]] = [[] for _ in reading.pairs]
    for places, batch in reading.batches(list(range(len(pieces))), hardware):
        caught.clear()
        with entrance.register_forward_hook(catch):
            logits = reading.run(places, batch)
        wanted = torch.tensor([classes[place] for place in places], device=logits.device)
        (gradient,) = torch.autograd.grad(_margins(logits, wanted).sum(), caught[0])
        for place, lengths in zip(places, gradient.float().norm(dim=2).tolist(), strict=True):
            spans = reading.tokenizer.spans(reading.pairs[place], reading.masked)
            pieces[place] = [(start, end, lengths[token]) for token, (start, end) in spans.items()]
    return pieces
