"""Teacher forcing: a batch that holds the right answers, and the loss of one pass over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from .modern import ModernTransformer
from .probe import Probe
from .text.tokenizer import END, START
from .transformer import PAD, Transformer


def pad(rows: Sequence[Sequence[int]]) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[PAD] * (width - len(row))] for row in rows])


@dataclass(frozen=True)
class Batch:
    source: Tensor | None  # x1 … xm </s>; a decoder-only model has none
    decoder_input: Tensor  # <s> y1 … yn
    expected: Tensor  # y1 … yn </s>


def make_batch(
    sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]], device: str = "cpu"
) -> Batch:
    """Teacher forcing: the decoder is fed the right answer, shifted by one position."""
    return Batch(
        source=pad([[*ids, END] for ids in sources]).to(device),
        decoder_input=pad([[START, *ids] for ids in targets]).to(device),
        expected=pad([[*ids, END] for ids in targets]).to(device),
    )


def smoothed_loss(logits: Tensor, expected: Tensor, epsilon: float) -> Tensor:
    """§5.4: mean cross-entropy against 1 − ε on the right token, plus ε spread over all tokens."""
    return nn.functional.cross_entropy(
        logits.flatten(0, -2), expected.flatten(), ignore_index=PAD, label_smoothing=epsilon
    )


class _LossInBfloat16(torch.autograd.Function):
    """`smoothed_loss` with its gradient by hand: the probabilities minus the smoothed target.

    The logits are by far a step's largest tensor. Autograd would make five float32 copies of
    them, which takes as long as the rest of the step.
    """

    @staticmethod
    def forward(context: Any, logits: Tensor, expected: Tensor, epsilon: float) -> Tensor:
        right = torch.arange(len(expected), device=expected.device), expected
        with torch.autocast(logits.device.type, enabled=False):
            gradient = logits.softmax(dim=-1)
            losses = -gradient[right].float().clamp(min=1e-30).log()
            if epsilon:
                losses += epsilon * (logits[right].float() - logits.mean(dim=-1).float())
                gradient -= epsilon / logits.size(-1)
        gradient[right] -= 1 - epsilon
        context.gradient = gradient
        return losses.mean()

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor, None, None]:
        return context.gradient.mul_(outer.item() / len(context.gradient)), None, None


def batch_loss(
    network: Transformer | ModernTransformer,
    batch: Batch,
    epsilon: float,
    rng: torch.Generator | None = None,
) -> Tensor:
    """One pass predicts every position of every target. Padding is never scored."""
    probe = Probe(rng=rng)
    if isinstance(network, ModernTransformer):
        x = network.decode(batch.decoder_input, probe)
    else:
        assert batch.source is not None
        memory = network.encode(batch.source, probe)
        x = network.decode(batch.decoder_input, memory, batch.source, probe)
    real = batch.expected != PAD
    logits, expected = network.unembed(x[real]), batch.expected[real]
    if logits.dtype == torch.bfloat16:
        return _LossInBfloat16.apply(logits, expected, epsilon)  # type: ignore[no-untyped-call]
    return smoothed_loss(logits, expected, epsilon)
