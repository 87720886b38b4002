"""Decoding with a KV cache, for our own Transformer.

Under the causal mask a new token changes nothing before it. So the keys and values of earlier
tokens can be kept, and each step runs the decoder on the newest token alone.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ..decoding import Ids, length_limit, parent_rows
from ..probe import NO_PROBE, Probe
from ..text.tokenizer import END, START
from ..transformer import (
    PAD,
    MultiHeadAttention,
    Transformer,
    padding_mask,
    positional_encoding,
    split_heads,
)

_BATCH = 64


class KVCache:
    """The decoder part-way through a batch of outputs. Of a probe's edits it makes the encoder's,
    and those by which `analysis/ablation.py` switches a part off."""

    def __init__(self, network: Transformer, source: Tensor, probe: Probe) -> None:
        config = network.config
        self.network, self.probe = network, probe.inside("decoder")
        memory = network.encode(source, probe)  # once, however long the output grows
        self.memory_mask = padding_mask(source)
        self.positions = positional_encoding(config.max_tokens, config.d_model).to(memory)
        self.fed = source[:, :0]  # (B, tokens so far)
        # For each layer, its keys and values as one tensor: (2, B, h, K, d_k).
        self.cross = [keys_and_values(layer.cross_attention, memory) for layer in network.decoder]
        self.past = [cross[:, :, :, :0] for cross in self.cross]

    def step(self, newest: Tensor) -> Tensor:
        """From each row's newest token, (B, 1), to its next token's logits, (B, vocab_size)."""
        network, config = self.network, self.network.config
        x = self.probe("scaled", network.embedding(newest) * math.sqrt(config.d_model))
        if config.positional:
            x = x + self.positions[self.fed.size(1)]
        self.fed = torch.cat([self.fed, newest], dim=1)
        mask = padding_mask(self.fed)  # no causal mask: there is nothing later than the newest

        for n, layer in enumerate(network.decoder):  # DecoderLayer.forward, for one position
            at = self.probe.inside(f"{n}.self")
            read = layer.around_self.before(x, at)
            new = keys_and_values(layer.self_attention, read)
            self.past[n] = torch.cat([self.past[n], new], dim=3)
            update = attend(layer.self_attention, read, self.past[n], mask, at)
            x = layer.around_self.after(at("residual", x) + update, at)

            at = self.probe.inside(f"{n}.cross")
            read = layer.around_cross.before(x, at)
            update = attend(layer.cross_attention, read, self.cross[n], self.memory_mask, at)
            x = layer.around_cross.after(at("residual", x) + update, at)

            at = self.probe.inside(f"{n}.ffn")
            update = layer.feed_forward(layer.around_ffn.before(x, at), at)
            x = layer.around_ffn.after(at("residual", x) + update, at)
        return network.unembed(network.decoder_norm(x[:, 0]))

    def select(self, rows: list[int]) -> None:
        """Go on with these rows only. Beam search may name a row more than once."""
        if rows != list(range(len(self.fed))):
            self.fed, self.memory_mask = self.fed[rows], self.memory_mask[rows]
            self.past = [kept[:, rows] for kept in self.past]
            self.cross = [kept[:, rows] for kept in self.cross]


def keys_and_values(sublayer: MultiHeadAttention, x: Tensor) -> Tensor:
    k = split_heads(sublayer.w_k(x), sublayer.heads)
    v = split_heads(sublayer.w_v(x), sublayer.heads)
    return torch.stack([k, v])


def attend(
    sublayer: MultiHeadAttention, x: Tensor, kept: Tensor, mask: Tensor, at: Probe
) -> Tensor:
    q = at("q", split_heads(sublayer.w_q(x), sublayer.heads))
    heads = at("heads", nn.functional.scaled_dot_product_attention(q, kept[0], kept[1], mask))
    return sublayer.w_o(heads.transpose(1, 2).flatten(2))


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
        for row, token in enumerate(logits.argmax(dim=-1).tolist()):
            i = unfinished[row]
            written[i] += (token,)
            if token != END and len(written[i]) <= limits[i]:
                going_on.append(row)
        cache.select(going_on)
        unfinished = [unfinished[row] for row in going_on]
    return [ids[1:] for ids in written]
