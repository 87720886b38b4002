"""Measurements that compare runs: masks off, tokens shuffled, more padding, gradients."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ..backends import tracing
from ..backends.backend import Backend
from ..backends.native import NativeBackend
from ..decoding import Ids
from ..errors import LabError
from ..probe import NO_PROBE
from ..store.checkpoint import Network
from ..teacher_forcing import Batch, batch_loss, make_batch
from ..trace import Attention, Trace
from ..transformer import PAD, causal_mask


def mask_parts(attention: Attention, causal: bool) -> tuple[np.ndarray, np.ndarray]:
    """The padding mask and the causal mask, each (Q, K). A key must pass both."""
    shape = attention.allowed.shape[1:]
    padding = np.broadcast_to([not key.padding for key in attention.keys], shape)
    earlier = causal_mask(torch.zeros(1, shape[1])).numpy() if causal else np.ones(shape, bool)
    return padding, earlier


def leaked_weight(masked: Attention, unmasked: Attention) -> np.ndarray:
    """For each head, the mean share of a real query's weight on keys that the masks had hidden."""
    real = [not query.padding for query in masked.queries]
    on_hidden_keys = np.where(masked.allowed[:, None], 0, unmasked.weights).sum(axis=-1)
    return on_hidden_keys[..., real].mean(axis=-1)  # (layers, heads)


def shuffled(source: Ids, seed: int) -> tuple[Ids, np.ndarray]:
    """The tokens in another order, the end token still last, and where each came from."""
    order = np.random.default_rng(seed).permutation(len(source) - 1)
    if (order == np.arange(len(order))).all():
        order = order[::-1]
    order = np.append(order, len(source) - 1)
    return tuple(source[i] for i in order), order


def permutation_gap(plain: Trace, mixed: Trace, order: np.ndarray) -> float:
    """The largest change in any token's encoder output, wherever the token has moved to."""
    before, after = plain.tensors["encoder.output"], mixed.tensors["encoder.output"]
    return float(abs(before[order] - after).max())


def padded_batch(
    backend: Backend, sources: Sequence[Ids], extra: int, keep: Sequence[str]
) -> list[Trace]:
    """Run the sources padded to `extra` positions past the longest, by adding a longer one."""
    longest = max(sources, key=len)
    filler = longest + longest[-1:] * min(extra, backend.info.max_tokens - len(longest))
    no_outputs = [()] * (len(sources) + 1)
    return tracing.record(backend, [*sources, filler], no_outputs, logits=False, keep=keep)[:-1]


@dataclass(frozen=True)
class Gradients:
    loss: float
    norms: dict[str, float]  # "embedding", "encoder.0", … → the length of that part's gradient


def gradient_norms(backend: Backend, source: Ids, output: Ids, epsilon: float) -> Gradients:
    """Backpropagate one pair's loss, through a twin that reads the shared model's weights.

    With no output, a lone decoder is scored on the source itself.
    """
    network = _our_network(backend)
    if backend.info.translates:
        batch = make_batch([source[:-1]], [output[:-1]])
    else:
        scored = (PAD,) * len(source) + output if output else source
        batch = Batch(None, torch.tensor([(source + output)[:-1]]), torch.tensor([scored[1:]]))
    same_numbers = {id(p): torch.nn.Parameter(p.detach()) for p in network.parameters()}
    twin = copy.deepcopy(network, same_numbers)
    with torch.enable_grad():
        loss = batch_loss(twin, batch, epsilon)
        gradients = torch.autograd.grad(loss, list(twin.parameters()))
    squares: dict[str, float] = {}
    for (name, _), gradient in zip(twin.named_parameters(), gradients, strict=True):
        stack, layer = name.split(".")[:2]
        part = f"{stack}.{layer}" if layer.isdigit() else stack
        squares[part] = squares.get(part, 0.0) + float(gradient.norm()) ** 2
    return Gradients(loss.item(), {part: total**0.5 for part, total in squares.items()})


def one_by_one_gap(backend: Backend, trace: Trace, stack: str, layer: int) -> float:
    """Run a feed-forward network on each token alone; the largest change from the real pass."""
    name, network = f"{stack}.{layer}", _our_network(backend)
    x = trace.tensors[f"{name}.ffn.{'normed' if backend.info.pre_norm else 'residual'}"]
    feed_forward = network.get_submodule(f"{name}.feed_forward")
    alone = torch.stack([feed_forward(token, NO_PROBE) for token in torch.tensor(x)])
    return float(abs(alone.numpy() - trace.tensors[f"{name}.ffn.update"]).max())


def _our_network(backend: Backend) -> Network:
    if not isinstance(backend, NativeBackend):
        raise LabError("this needs one of our own checkpoints")
    return backend.network
