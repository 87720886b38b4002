"""Decoding with a KV cache, for our own Transformer.

Under the causal mask a new token changes nothing before it. So the keys and values of earlier
tokens can be kept, and each step runs the decoder on the newest token alone.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ..decoding import Ids, length_limit, parent_rows
from ..probe import NO_PROBE, Probe
from ..text.tokenizer import END, START
from ..transformer import (
    PAD,
    DecoderLayer,
    MultiHeadAttention,
    Transformer,
    padding_mask,
    positional_encoding,
)

_BATCH = 64

_positions = cache(positional_encoding)


class CachedAttention:
    """`MultiHeadAttention` for one query in each row, with the keys and values that it has seen."""

    def __init__(self, sublayer: MultiHeadAttention, probe: Probe, rows: int) -> None:
        self.probe, self.heads = probe, sublayer.heads
        self.w_q, self.w_k = as_function(sublayer.w_q), as_function(sublayer.w_k)
        self.w_v, self.w_o = as_function(sublayer.w_v), as_function(sublayer.w_o)
        self.d_k = sublayer.w_q.out_features // self.heads
        self.k = self.v = sublayer.w_k.weight.new_empty(rows, self.heads, 0, self.d_k)

    def remember(self, x: Tensor) -> None:
        """Add the keys and values of more tokens. Here all rows' tokens are on one axis."""
        shape = len(self.k), -1, self.heads, self.d_k
        self.k = torch.cat([self.k, self.w_k(x).view(shape).transpose(1, 2)], dim=2)
        self.v = torch.cat([self.v, self.w_v(x).view(shape).transpose(1, 2)], dim=2)

    def attend(self, x: Tensor, mask: Tensor) -> Tensor:
        q = self.probe("q", self.w_q(x).view(-1, self.heads, 1, self.d_k))
        heads = self.probe("heads", scaled_dot_product_attention(q, self.k, self.v, mask))
        return self.w_o(heads.flatten(1))  # (B, d_model)


def as_function(linear: nn.Linear) -> Callable[[Tensor], Tensor]:
    """x W + b. For one token, calling a module would take as long as the arithmetic."""
    return partial(torch.addmm, linear.bias, mat2=linear.weight.T)


class KVCache:
    """The decoder part-way through a batch of outputs.

    Of a probe's edits it makes those in the encoder, and those that switch a part off.
    """

    def __init__(self, network: Transformer, source: Tensor, probe: Probe) -> None:
        config = network.config
        self.network, self.probe = network, probe.inside("decoder")
        memory = network.encode(source, probe)  # once, however long the output grows
        self.memory_mask = padding_mask(source)
        self.positions = _positions(config.max_tokens, config.d_model).to(memory)
        self.fed = source[:, :0]  # (B, tokens so far)
        self.layers: list[tuple[DecoderLayer, CachedAttention, CachedAttention, Probe]] = []
        for number, layer in enumerate(network.decoder):
            assert isinstance(layer, DecoderLayer)
            at = self.probe.inside(number)
            own = CachedAttention(layer.self_attention, at.inside("self"), len(source))
            cross = CachedAttention(layer.cross_attention, at.inside("cross"), len(source))
            cross.remember(memory.flatten(0, 1))
            self.layers.append((layer, own, cross, at.inside("ffn")))

    def step(self, newest: Tensor) -> Tensor:
        """From each row's newest token, (B, 1), to its next token's logits, (B, vocab_size)."""
        network, config = self.network, self.network.config
        x = self.probe("scaled", network.embedding(newest[:, 0]) * math.sqrt(config.d_model))
        if config.positional:
            x = x + self.positions[self.fed.size(1)]
        self.fed = torch.cat([self.fed, newest], dim=1)
        mask = padding_mask(self.fed)  # no causal mask: there is nothing later than the newest

        for layer, own, cross, ffn in self.layers:  # DecoderLayer.forward, for one position
            norm, at = layer.around_self, own.probe
            read = norm.before(x, at)
            own.remember(read)
            x = norm.after(at("residual", x) + own.attend(read, mask), at)

            norm, at = layer.around_cross, cross.probe
            update = cross.attend(norm.before(x, at), self.memory_mask)
            x = norm.after(at("residual", x) + update, at)

            norm, at = layer.around_ffn, ffn
            update = layer.feed_forward(norm.before(x, at), at)
            x = norm.after(at("residual", x) + update, at)
        return network.unembed(network.decoder_norm(x))

    def select(self, rows: list[int]) -> None:
        """Go on with these rows only. Beam search may name a row more than once."""
        if rows == list(range(len(self.fed))):
            return
        index = self.fed.new_tensor(rows)
        self.fed, self.memory_mask = self.fed[index], self.memory_mask[index]
        for _, own, cross, _ in self.layers:
            for kept in (own, cross):
                kept.k, kept.v = kept.k.index_select(0, index), kept.v.index_select(0, index)


class CachedDecoder:
    """A `NextLogits` for one source. Each call's outputs must extend those of the call before."""

    def __init__(self, network: Transformer, source: Ids, probe: Probe) -> None:
        self.cache = KVCache(network, torch.tensor([source]), probe)
        self.previous: Sequence[Ids] = ()

    def __call__(self, outputs: Sequence[Ids]) -> np.ndarray:
        parents = parent_rows(outputs, self.previous)
        self.previous = outputs
        if parents is None:  # the first call: the start token, and any forced tokens
            self.cache.select([0] * len(outputs))
            for column in torch.tensor([(START, *ids) for ids in outputs]).split(1, dim=1):
                logits = self.cache.step(column)
        else:
            self.cache.select(parents)
            logits = self.cache.step(torch.tensor([ids[-1:] for ids in outputs]))
        return logits.numpy()


@torch.inference_mode()
def greedy_all(network: Transformer, sources: Sequence[Ids], probe: Probe = NO_PROBE) -> list[Ids]:
    """Greedy outputs, made in batches of similar length so that little of a batch is padding."""
    order = sorted(range(len(sources)), key=lambda i: len(sources[i]))
    outputs: dict[int, Ids] = {}
    for start in range(0, len(order), _BATCH):
        members = order[start : start + _BATCH]
        found = _greedy_batch(network, [sources[i] for i in members], probe)
        outputs.update(zip(members, found, strict=True))
    return [outputs[i] for i in range(len(sources))]


def _greedy_batch(network: Transformer, sources: Sequence[Ids], probe: Probe) -> list[Ids]:
    width = max(len(ids) for ids in sources)
    padded = [ids + (PAD,) * (width - len(ids)) for ids in sources]
    source = torch.tensor(padded, device=network.embedding.weight.device)
    cache = KVCache(network, source, probe)
    limits = [length_limit(len(ids), network.config.max_tokens) for ids in sources]
    written: list[Ids] = [(START,)] * len(sources)
    unfinished = list(range(len(sources)))
    while unfinished:
        if network.config.causal:
            logits = cache.step(source.new_tensor([written[i][-1:] for i in unfinished]))
        else:  # a new token changes the earlier ones, so nothing can be kept
            target = source.new_tensor([written[i] for i in unfinished])
            logits = network(source[unfinished], target, probe)[:, -1]
        going_on = []
        for row, token in enumerate(logits.cpu().numpy().argmax(axis=-1).tolist()):
            i = unfinished[row]
            written[i] += (token,)
            if token != END and len(written[i]) <= limits[i]:
                going_on.append(row)
        cache.select(going_on)
        unfinished = [unfinished[row] for row in going_on]
    return [ids[1:] for ids in written]
