"""The Transformer of "Attention Is All You Need" (Vaswani et al. 2017), small parts first.

Section and equation numbers are the paper's. `probe("name", x)` returns x: it only lets a caller
look at that tensor or swap it, so read past it. In shapes, B is the batch, S the source length,
T the target length, n either of those, Q the number of queries and K the number of keys.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .kv_cache import KVCache, cached_tokens
from .probe import NO_PROBE, Probe

PAD = 0  # the token id that fills the short sentences of a batch


@dataclass(frozen=True)
class Config:
    vocab_size: int
    d_model: int = 256
    layers: int = 3  # N, in the encoder and again in the decoder
    heads: int = 8  # h
    d_ff: int = 512
    dropout: float = 0.1  # P_drop
    max_tokens: int = 128
    pre_norm: bool = False  # the paper is post-norm
    positional: bool = True  # these two are off only to show what then breaks
    causal: bool = True

    def __post_init__(self) -> None:
        if min(self.vocab_size, self.d_model, self.layers, self.heads, self.d_ff) < 1:
            raise ValueError("every size must be at least 1")
        if self.d_model % self.heads or self.d_model % 2:
            raise ValueError("d_model must be even and a multiple of the number of heads")
        if not 0 <= self.dropout < 1:
            raise ValueError("dropout must be at least 0 and below 1")


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, probe: Probe = NO_PROBE) -> Tensor:
    """§3.2.1, equation 1: softmax(Q Kᵀ / √d_k) V, over the keys where `mask` is true."""
    d_k = q.size(-1)
    scores = probe("scores", q @ k.transpose(-2, -1))  # (B, h, Q, K)
    scaled = probe("scaled", scores / math.sqrt(d_k))
    masked = probe("masked", scaled.masked_fill(~probe("mask", mask), -math.inf))
    weights = probe("weights", masked.softmax(dim=-1))  # each row sums to 1
    return weights @ v  # (B, h, Q, d_k)


def split_heads(x: Tensor, heads: int) -> Tensor:
    """Give each head its own slice of every token's features."""
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)  # (B, n, d_model) → (B, h, n, d_k)


class MultiHeadAttention(nn.Module):
    """§3.2.2: Concat(head_1, …, head_h) W^O. One matrix holds the projections of all h heads."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads = config.heads
        self.p_drop = config.dropout
        self.w_q = nn.Linear(config.d_model, config.d_model)
        self.w_k = nn.Linear(config.d_model, config.d_model)
        self.w_v = nn.Linear(config.d_model, config.d_model)
        self.w_o = nn.Linear(config.d_model, config.d_model)

    def forward(
        self,
        x: Tensor,
        mask: Tensor,
        probe: Probe,
        memory: Tensor | None = None,
        cache: KVCache | None = None,
    ) -> Tensor:
        """Queries come from `x`. Keys and values come from `memory` in cross attention."""
        if memory is None:  # self-attention
            memory = x
        q = probe("q", split_heads(self.w_q(probe("x", x)), self.heads))  # (B, h, Q, d_k)
        k = probe("k", split_heads(self.w_k(memory), self.heads))  # (B, h, K, d_k)
        v = probe("v", split_heads(self.w_v(memory), self.heads))  # (B, h, K, d_k)
        if cache is not None:
            k, v = cache.extend(self, k, v)
        heads = probe("heads", attention(q, k, v, mask, probe))  # (B, h, Q, d_k)
        concat = probe("concat", heads.transpose(1, 2).flatten(2))  # (B, Q, d_model)
        return probe("update", dropout(self.w_o(concat), self.p_drop, probe.rng))


def padding_mask(ids: Tensor) -> Tensor:
    """True for the keys that are real tokens."""
    return (ids != PAD)[:, None, None, :]  # (B, 1, 1, K): the same for every head and query


def causal_mask(ids: Tensor) -> Tensor:
    """§3.2.3: true where the key is not later than the query."""
    position = torch.arange(ids.size(1), device=ids.device)
    return position[None, :] <= position[:, None]  # (Q, K)


class FeedForward(nn.Module):
    """§3.3, equation 2: max(0, x W₁ + b₁) W₂ + b₂, for each position on its own."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.p_drop = config.dropout
        self.w_1 = nn.Linear(config.d_model, config.d_ff)
        self.w_2 = nn.Linear(config.d_ff, config.d_model)

    def forward(self, x: Tensor, probe: Probe) -> Tensor:
        hidden = probe("hidden", self.w_1(x).relu())  # (B, n, d_ff)
        return probe("update", dropout(self.w_2(hidden), self.p_drop, probe.rng))  # (B, n, d_model)


def positional_encoding(length: int, d_model: int, base: float = 10_000) -> Tensor:
    """§3.5: PE(pos, 2i) = sin(pos / base^(2i/d_model)), and PE(pos, 2i+1) is the cosine."""
    pos = torch.arange(length, dtype=torch.float64)[:, None]
    two_i = torch.arange(0, d_model, 2, dtype=torch.float64)
    angle = pos / base ** (two_i / d_model)  # (length, d_model / 2)
    return torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(1).float()  # (length, d_model)


def dropout(x: Tensor, p_drop: float, rng: torch.Generator | None) -> Tensor:
    """§5.4: in training, zero a random share of x and scale the rest up to keep the mean."""
    if rng is None or p_drop == 0:
        return x
    keep = torch.rand(x.shape, generator=rng, device=x.device) >= p_drop
    return x * (keep / (1 - p_drop))


class Norm(nn.Module):
    """The LayerNorm that goes with one sublayer. It runs either after the sum or before it.

    §3.1 is post-norm: LayerNorm(x + Sublayer(x)).
    Most later models are pre-norm: x + Sublayer(LayerNorm(x)).
    """

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.pre_norm = config.pre_norm
        self.norm = nn.LayerNorm(config.d_model)

    def before(self, x: Tensor, probe: Probe) -> Tensor:
        """What the sublayer reads. In the paper that is x itself."""
        if self.pre_norm:
            return probe("normed", self.norm(x))
        return x

    def after(self, total: Tensor, probe: Probe) -> Tensor:
        """What goes on to the next sublayer. In the paper that is the normalised sum."""
        total = probe("sum", total)
        if self.pre_norm:
            return total
        return probe("normed", self.norm(total))


class EncoderLayer(nn.Module):
    """§3.1: every source token looks at the whole source, then is worked on alone."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention(config)
        self.around_self = Norm(config)
        self.feed_forward = FeedForward(config)
        self.around_ffn = Norm(config)

    def forward(self, x: Tensor, mask: Tensor, probe: Probe = NO_PROBE) -> Tensor:
        x = probe("input", x)  # (B, S, d_model), here and after each Add & Norm

        at = probe.inside("self")
        update = self.self_attention(self.around_self.before(x, at), mask, at)
        x = self.around_self.after(at("residual", x) + update, at)  # Add & Norm

        at = probe.inside("ffn")
        update = self.feed_forward(self.around_ffn.before(x, at), at)
        x = self.around_ffn.after(at("residual", x) + update, at)  # Add & Norm

        return probe("output", x)


class DecoderLayer(nn.Module):
    """§3.1: every target token looks at the target so far, then at the encoder's output."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention(config)
        self.around_self = Norm(config)
        self.cross_attention = MultiHeadAttention(config)
        self.around_cross = Norm(config)
        self.feed_forward = FeedForward(config)
        self.around_ffn = Norm(config)

    def forward(
        self,
        x: Tensor,
        mask: Tensor,
        memory: Tensor,
        memory_mask: Tensor,
        probe: Probe = NO_PROBE,
        cache: KVCache | None = None,
    ) -> Tensor:
        x = probe("input", x)  # (B, T, d_model), here and after each Add & Norm

        at = probe.inside("self")
        update = self.self_attention(self.around_self.before(x, at), mask, at, cache=cache)
        x = self.around_self.after(at("residual", x) + update, at)  # Add & Norm

        at = probe.inside("cross")
        asking = self.around_cross.before(x, at)
        update = self.cross_attention(asking, memory_mask, at, memory, cache)
        x = self.around_cross.after(at("residual", x) + update, at)  # Add & Norm

        at = probe.inside("ffn")
        update = self.feed_forward(self.around_ffn.before(x, at), at)
        x = self.around_ffn.after(at("residual", x) + update, at)  # Add & Norm

        return probe("output", x)


class Transformer(nn.Module):
    """Figure 1: token ids of a source and of the target so far in, next-token logits out."""

    def __init__(self, config: Config, seed: int = 0) -> None:
        super().__init__()
        self.config = config
        # §3.4: one matrix embeds the source, embeds the target and scores the output.
        self.embedding = nn.Embedding(config.vocab_size, config.d_model)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.layers))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.layers))
        # A pre-norm stack never normalises its residual stream, so it needs a norm at its end.
        last_norm = nn.LayerNorm if config.pre_norm else nn.Identity
        self.encoder_norm = last_norm(config.d_model)
        self.decoder_norm = last_norm(config.d_model)
        self._initialise(torch.Generator().manual_seed(seed))

    def embed(self, ids: Tensor, probe: Probe, start: int = 0) -> Tensor:
        """§3.4 and §3.5: embedding × √d_model + positional encoding, from position `start` on."""
        d_model = self.config.d_model
        x = probe("embedding", self.embedding(ids[:, start:]))  # (B, n) → (B, n, d_model)
        x = probe("scaled", x * math.sqrt(d_model))
        if self.config.positional:
            x = x + probe("positions", positional_encoding(ids.size(1), d_model)[start:].to(x))
        return probe("input", dropout(x, self.config.dropout, probe.rng))

    def encode(self, source: Tensor, probe: Probe = NO_PROBE) -> Tensor:
        probe = probe.inside("encoder")
        mask = padding_mask(source)
        x = self.embed(source, probe)
        for number, layer in enumerate(self.encoder):
            x = layer(x, mask, probe.inside(number))
        memory = probe("output", self.encoder_norm(x))  # (B, S, d_model)
        probe.check_edits()
        return memory

    def decode(
        self,
        target: Tensor,
        memory: Tensor,
        source: Tensor,
        probe: Probe = NO_PROBE,
        cache: KVCache | None = None,
    ) -> Tensor:
        """With a cache, only the tokens that it has not seen are run."""
        probe, known = probe.inside("decoder"), cached_tokens(cache)
        if known:  # the first step put the keys and values of all the memory in the cache
            memory = memory[:, :0]
        memory_mask = padding_mask(source)
        mask = padding_mask(target)
        if self.config.causal:
            mask = mask & causal_mask(target)[known:]  # (B, 1, T, T), less the known rows
        x = self.embed(target, probe, start=known)
        for number, layer in enumerate(self.decoder):
            x = layer(x, mask, memory, memory_mask, probe.inside(number), cache)
        x = probe("output", self.decoder_norm(x))  # (B, T, d_model)
        probe.check_edits()
        return x

    def unembed(self, x: Tensor) -> Tensor:
        """§3.4: a token's logit is the dot product of x with that token's embedding."""
        return nn.functional.linear(x, self.embedding.weight)  # (…, d_model) → (…, vocab_size)

    def forward(self, source: Tensor, target: Tensor, probe: Probe = NO_PROBE) -> Tensor:
        memory = self.encode(source, probe)
        x = self.decode(target, memory, source, probe)
        logits = probe("logits", self.unembed(x))  # (B, T, vocab_size)
        probe.check_edits()
        return logits

    def _initialise(self, rng: torch.Generator) -> None:
        """Small weights keep each update small beside its residual, which post-norm needs."""
        for module in self.modules():
            if isinstance(module, nn.Linear):
                bound = module.in_features**-0.5
                nn.init.uniform_(module.weight, -bound, bound, generator=rng)
                nn.init.zeros_(module.bias)
        nn.init.normal_(self.embedding.weight, std=0.5 * self.config.d_model**-0.5, generator=rng)
