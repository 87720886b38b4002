"""Decoding that reuses keys and values, done with a probe so that the model needs no cache.

Under the causal mask a new token changes nothing before it. So each step feeds the decoder the
newest token alone, and the probe puts the earlier keys and values back in front of that token's.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from .decoding import Ids, parent_rows
from .probe import Probe
from .tokenizer import START
from .transformer import PAD, Transformer, positional_encoding


class ReusingDecoder:
    """A `NextLogits` function for one source sentence."""

    def __init__(self, network: Transformer, source: Ids, probe: Probe) -> None:
        self._network, self._source = network, torch.tensor([source])
        self._memory = network.encode(self._source, probe)  # once, however long the output grows
        self._positions = positional_encoding(network.config.max_tokens, network.config.d_model)
        self._kept: dict[str, Tensor] = {}  # by probe name: (outputs, h, tokens so far, d_k)
        self._previous: Sequence[Ids] = ()
        self._first = 0  # the position of the first token that is fed
        names = [
            f"decoder.{layer}.{sublayer}.{name}"
            for layer in range(network.config.layers)
            for sublayer in ("self", "cross")
            for name in "kv"
        ]
        edits = {name: partial(self._after_kept, name) for name in names}
        self._probe = probe.with_edits({**edits, "decoder.positions": self._shifted})

    def __call__(self, outputs: Sequence[Ids]) -> np.ndarray:
        parents = parent_rows(outputs, self._previous)
        if parents is None or any(PAD in ids for ids in outputs):  # padding needs the whole mask
            self._kept, self._first = {}, 0
            fed = torch.tensor([(START, *ids) for ids in outputs])
            memory = self._memory.expand(len(outputs), -1, -1)
        else:
            if parents != list(range(len(self._previous))):  # beams have changed places
                self._kept = {name: kept[parents] for name, kept in self._kept.items()}
            self._first = len(outputs[0])
            fed = torch.tensor([ids[-1:] for ids in outputs])
            memory = self._memory[:, :0].expand(len(outputs), -1, -1)  # no new source tokens
        self._previous = outputs
        x = self._network.decode(fed, memory, self._source, self._probe)
        return self._network.unembed(x[:, -1]).numpy()

    def _after_kept(self, name: str, new: Tensor) -> Tensor:
        self._kept[name] = torch.cat([self._kept[name], new], dim=2) if self._first else new
        return self._kept[name]

    def _shifted(self, encoding: Tensor) -> Tensor:
        return self._positions[self._first : self._first + len(encoding)]
