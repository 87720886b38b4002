"""Measurements of the parts in which today's block differs from that of 2017."""

import numpy as np
import torch

from ..backends.backend import Backend
from ..backends.tracing import record
from ..modern import RMSNorm
from ..trace import AttentionMap, softmax


def prompt_corner(attention: AttentionMap, prompt: int) -> AttentionMap:
    """The rows that write the output and the columns of the prompt: a decoder's cross attention."""
    rows, columns = slice(prompt - 1, None), slice(prompt)
    return AttentionMap(
        attention.weights[:, :, rows, columns],
        attention.allowed[:, rows, columns],
        attention.queries[rows],
        attention.keys[columns],
        attention.following[rows],
    )


@torch.no_grad()
def both_norms(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """LayerNorm and RMSNorm of one vector, before their learnt gains."""
    vector = torch.tensor(x)
    return torch.layer_norm(vector, vector.shape).numpy(), RMSNorm(len(x))(vector).numpy()


def at_every_position(
    backend: Backend, query_id: int, key_id: int, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """One token's q and another's k in the first layer, each (heads, length, d_k).

    The model reads each token over and over, so that nothing but the position differs.
    """
    rows = [(query_id,) * length, (key_id,) * length]
    asking, offering = record(backend, rows, [(), ()], keep=())
    return asking.attention["decoder"].q[0], offering.attention["decoder"].k[0]


def turning_pairs(q: np.ndarray, count: int) -> list[tuple[int, int]]:
    """The first features that RoPE turns together, found in q: (heads, positions, d_k).

    Some models pair neighbours, and some pair the two halves of a head. Either way, a pair keeps
    its length as it turns.
    """
    squares = np.square(q, dtype=np.float64)
    pairs: list[tuple[int, int]] = []
    left = list(range(q.shape[-1]))
    while len(pairs) < count and len(left) > 1:
        first = left.pop(0)
        wobble = (squares[..., [first]] + squares[..., left]).std(axis=1).sum(axis=0)
        pairs.append((first, left.pop(int(wobble.argmin()))))
    return pairs


def untrained_router(x: np.ndarray, experts: int) -> np.ndarray:
    """The logits, (tokens, experts), of a router whose matrix is still random."""
    d_model = x.shape[-1]
    return x @ np.random.default_rng(0).normal(0, d_model**-0.5, (d_model, experts))


def route(logits: np.ndarray, used: int) -> tuple[np.ndarray, np.ndarray]:
    """Each token's softmax over the experts, and the `used` likeliest, which are all that run."""
    return softmax(logits), np.argsort(-logits, axis=-1)[:, :used]
