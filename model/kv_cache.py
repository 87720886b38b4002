"""The KV cache: the keys and values of the tokens that a decoder has already read.

Under the causal mask a new token changes nothing before it. So each step of decoding needs to run
only the newest token, and can look up the keys and values of all the others.
"""

import torch
from torch import Tensor, nn


class KVCache:
    """Made for one output and passed down `forward`, as a probe is."""

    def __init__(self) -> None:
        self.kept: dict[nn.Module, tuple[Tensor, Tensor]] = {}  # k and v, by attention sublayer

    def extend(self, sublayer: nn.Module, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Add the new tokens' keys and values, and return those of all tokens so far."""
        if sublayer in self.kept:
            old_k, old_v = self.kept[sublayer]
            k = torch.cat([old_k, k], dim=2)  # (B, h, old + new tokens, d_k)
            v = torch.cat([old_v, v], dim=2)
        self.kept[sublayer] = k, v
        return k, v

    def select(self, rows: list[int]) -> None:
        """Go on with these rows of the batch only. Beam search may name a row more than once."""
        self.kept = {sublayer: (k[rows], v[rows]) for sublayer, (k, v) in self.kept.items()}


def cached_tokens(cache: KVCache | None) -> int:
    """How many tokens have been read, which is the length of the first sublayer's keys."""
    if cache is None or not cache.kept:
        return 0
    k, _ = next(iter(cache.kept.values()))
    return k.size(2)
