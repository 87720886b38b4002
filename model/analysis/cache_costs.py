"""What the KV cache saves in arithmetic, what it takes in memory, and what a window drops."""

from dataclasses import dataclass

import numpy as np
import torch

from ..backends.architecture import Architecture
from ..backends.backend import Backend
from ..backends.tracing import record
from ..decoding import Ids
from ..trace import Trace


@dataclass(frozen=True)
class CacheShape:
    layers: int
    heads: int
    kv_heads: int
    d_k: int

    @classmethod
    def of(cls, info: Architecture) -> "CacheShape":
        return cls(*info.shapes["decoder"], info.kv_heads, info.d_k)

    def numbers_for_a_token(self, grouped: bool = True) -> int:
        """A key and a value, in every layer, for every head that has its own."""
        return 2 * self.layers * (self.kv_heads if grouped else self.heads) * self.d_k


PUBLISHED = {
    "GPT-2": CacheShape(12, 12, 12, 64),
    "SmolLM2 135M": CacheShape(30, 9, 3, 64),
    "Llama 3.1 8B": CacheShape(32, 32, 8, 128),
    "Llama 3.1 70B": CacheShape(80, 64, 8, 128),
}


def multiplications(info: Architecture, length: int) -> tuple[np.ndarray, np.ndarray]:
    """In the layers, to write 1, 2, … `length` tokens: without the cache, and with it."""
    tokens = np.arange(1, length + 1, dtype=np.float64)
    between, alone = info.layer_cost(tokens)
    whole_pass = info.shapes["decoder"][0] * (between + alone)
    return whole_pass.cumsum(), (whole_pass / tokens).cumsum()


def through_window(backend: Backend, ids: Ids, size: int, keep_first: bool) -> Trace:
    """A pass in which each query sees only `size` keys: the latest, and perhaps the very first."""
    position = torch.arange(len(ids))
    visible = position[:, None] - position[None, :] < size - keep_first  # (Q, K)
    visible[:, 0] |= keep_first
    layers = range(backend.info.shapes["decoder"][0])
    edits = {f"decoder.{layer}.self.mask": visible.logical_and for layer in layers}
    return record(backend, [ids], [()], edits=edits, keep=())[0]
