"""Today's Transformer: a decoder alone, built as Llama is (Touvron et al. 2023), small parts first.

Read it after `transformer.py`, whose `attention` and masks it uses unchanged. Each part here says
what it replaces. In shapes, B is the batch, n the number of tokens, h the number of query heads
and g the smaller number of key/value heads.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .kv_cache import KVCache, cached_tokens
from .probe import NO_PROBE, Probe
from .transformer import (
    attention,
    causal_mask,
    dropout,
    padding_mask,
    positional_encoding,
    split_heads,
)


@dataclass(frozen=True)
class ModernConfig:
    vocab_size: int
    d_model: int = 256
    layers: int = 6
    heads: int = 8  # h
    kv_heads: int = 2  # g
    d_ff: int = 640
    dropout: float = 0.0
    max_tokens: int = 128
    positional: bool = True  # these two are off only to show what then breaks
    causal: bool = True

    def __post_init__(self) -> None:
        sizes = self.vocab_size, self.d_model, self.layers, self.heads, self.kv_heads, self.d_ff
        if min(sizes) < 1:
            raise ValueError("every size must be at least 1")
        if self.d_model % (2 * self.heads):
            raise ValueError("d_model must be a multiple of twice the number of heads")
        if self.heads % self.kv_heads:
            raise ValueError("the number of heads must be a multiple of the key/value heads")
        if not 0 <= self.dropout < 1:
            raise ValueError("dropout must be at least 0 and below 1")

    @property
    def d_k(self) -> int:
        return self.d_model // self.heads


class RMSNorm(nn.Module):
    """In place of LayerNorm (Zhang and Sennrich 2019): no mean is subtracted and no bias added."""

    eps = 1e-6

    def __init__(self, d_model: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(d_model))

    def forward(self, x: Tensor) -> Tensor:
        return self.weight * x * torch.rsqrt(x.square().mean(dim=-1, keepdim=True) + self.eps)


def rotate(x: Tensor, positions: Tensor) -> Tensor:
    """RoPE (Su et al. 2021): turn each pair of features by an angle that grows with the position.

    The angles are those of the 2017 encoding, and `positions` holds their sines and cosines. When
    q and k are both turned, q·k depends on how far apart they are, and not on where they stand.
    """
    sin, cos = positions[:, 0::2], positions[:, 1::2]  # (n, d_k / 2)
    a, b = x[..., 0::2], x[..., 1::2]  # (B, h, n, d_k / 2)
    return torch.stack([a * cos - b * sin, a * sin + b * cos], dim=-1).flatten(-2)


class GroupedQueryAttention(nn.Module):
    """In place of multi-head attention (Ainslie et al. 2023): h heads share g sets of k and v."""

    def __init__(self, config: ModernConfig) -> None:
        super().__init__()
        self.heads, self.kv_heads = config.heads, config.kv_heads
        self.p_drop = config.dropout
        self.w_q = nn.Linear(config.d_model, config.heads * config.d_k, bias=False)
        self.w_k = nn.Linear(config.d_model, config.kv_heads * config.d_k, bias=False)
        self.w_v = nn.Linear(config.d_model, config.kv_heads * config.d_k, bias=False)
        self.w_o = nn.Linear(config.heads * config.d_k, config.d_model, bias=False)

    def forward(
        self, x: Tensor, mask: Tensor, positions: Tensor | None, probe: Probe, cache: KVCache | None
    ) -> Tensor:
        x = probe("x", x)
        q = probe("unrotated_q", split_heads(self.w_q(x), self.heads))  # (B, h, n, d_k)
        k = probe("unrotated_k", split_heads(self.w_k(x), self.kv_heads))  # (B, g, n, d_k)
        v = split_heads(self.w_v(x), self.kv_heads)  # (B, g, n, d_k)
        if positions is not None:
            q, k = rotate(q, positions.to(q)), rotate(k, positions.to(k))
        if cache is not None:  # it keeps g heads and not h, which is the point of the grouping
            k, v = cache.extend(self, k, v)
        group = self.heads // self.kv_heads
        k = probe("k", k.repeat_interleave(group, dim=1))  # (B, h, n, d_k)
        v = probe("v", v.repeat_interleave(group, dim=1))  # (B, h, n, d_k)
        heads = probe("heads", attention(probe("q", q), k, v, mask, probe))  # (B, h, n, d_k)
        concat = probe("concat", heads.transpose(1, 2).flatten(2))  # (B, n, d_model)
        return probe("update", dropout(self.w_o(concat), self.p_drop, probe.rng))


class SwiGLU(nn.Module):
    """In place of the ReLU network (Shazeer 2020): (SiLU(x W_gate) ⊙ x W_up) W_down."""

    def __init__(self, config: ModernConfig) -> None:
        super().__init__()
        self.p_drop = config.dropout
        self.w_gate = nn.Linear(config.d_model, config.d_ff, bias=False)
        self.w_up = nn.Linear(config.d_model, config.d_ff, bias=False)
        self.w_down = nn.Linear(config.d_ff, config.d_model, bias=False)

    def forward(self, x: Tensor, probe: Probe) -> Tensor:
        gate = probe("gate", nn.functional.silu(self.w_gate(x)))  # (B, n, d_ff)
        hidden = probe("hidden", gate * probe("up", self.w_up(x)))  # (B, n, d_ff)
        return probe("update", dropout(self.w_down(hidden), self.p_drop, probe.rng))


class Block(nn.Module):
    """In place of the decoder layer: no cross attention, and each norm before its sublayer."""

    def __init__(self, config: ModernConfig) -> None:
        super().__init__()
        self.self_norm = RMSNorm(config.d_model)
        self.self_attention = GroupedQueryAttention(config)
        self.ffn_norm = RMSNorm(config.d_model)
        self.feed_forward = SwiGLU(config)

    def forward(
        self, x: Tensor, mask: Tensor, positions: Tensor | None, probe: Probe, cache: KVCache | None
    ) -> Tensor:
        x = probe("input", x)  # (B, n, d_model), here and after each sum

        at = probe.inside("self")
        update = self.self_attention(at("normed", self.self_norm(x)), mask, positions, at, cache)
        x = at("sum", at("residual", x) + update)

        at = probe.inside("ffn")
        update = self.feed_forward(at("normed", self.ffn_norm(x)), at)
        x = at("sum", at("residual", x) + update)

        return probe("output", x)


class ModernTransformer(nn.Module):
    """Token ids of a text in, the logits of each position's next token out."""

    def __init__(self, config: ModernConfig, seed: int = 0) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocab_size, config.d_model)  # it also scores tokens
        self.decoder = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.decoder_norm = RMSNorm(config.d_model)
        self._initialise(torch.Generator().manual_seed(seed))

    def decode(self, ids: Tensor, probe: Probe = NO_PROBE, cache: KVCache | None = None) -> Tensor:
        """With a cache, only the tokens that it has not seen are run."""
        probe, known = probe.inside("decoder"), cached_tokens(cache)
        mask = padding_mask(ids)
        if self.config.causal:
            mask = mask & causal_mask(ids)[known:]  # (B, 1, new tokens, all tokens)
        x = probe("embedding", self.embedding(ids[:, known:]))  # (B, n, d_model)
        x = probe("input", dropout(x, self.config.dropout, probe.rng))  # no position is added
        positions = None
        if self.config.positional:
            positions = positional_encoding(ids.size(1), self.config.d_k)[known:]  # (n, d_k)
            positions = probe("rotation", positions)
        for number, block in enumerate(self.decoder):
            x = block(x, mask, positions, probe.inside(number), cache)
        x = probe("output", self.decoder_norm(x))  # (B, n, d_model)
        probe.check_edits()
        return x

    def unembed(self, x: Tensor) -> Tensor:
        """As in 2017, a token's logit is the dot product of x with that token's embedding."""
        return nn.functional.linear(x, self.embedding.weight)  # (…, d_model) → (…, vocab_size)

    def forward(self, ids: Tensor, probe: Probe = NO_PROBE, cache: KVCache | None = None) -> Tensor:
        logits = probe("logits", self.unembed(self.decode(ids, probe, cache)))  # (B, n, vocab_size)
        probe.check_edits()
        return logits

    def _initialise(self, rng: torch.Generator) -> None:
        """Each sublayer's last matrix starts at 0, so a new block passes its input on unchanged."""
        for name, module in self.named_modules():
            if name.endswith(("w_o", "w_down")):
                nn.init.zeros_(module.get_parameter("weight"))
            elif isinstance(module, nn.Linear):
                bound = module.in_features**-0.5
                nn.init.uniform_(module.weight, -bound, bound, generator=rng)
        nn.init.normal_(self.embedding.weight, std=2 * self.config.d_model**-0.5, generator=rng)
        nn.init.constant_(self.decoder_norm.weight, 0.125)  # so that the first logits are small
