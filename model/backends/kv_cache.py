"""Decoding that reuses keys and values, done with a probe so that the model needs no cache.

Under the causal mask a new token changes nothing before it. So each step feeds the decoder the
newest token alone, and the probe puts the earlier keys and values back in front of that token's.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..decoding import Ids, parent_rows
from ..probe import Probe
from ..text.tokenizer import START
from ..train.batches import pad
from ..transformer import PAD, Transformer, positional_encoding


class ReusingDecoder:
    """The decoder part-way through a batch of outputs. For one source it is a `NextLogits`."""

    def __init__(self, network: Transformer, sources: Sequence[Ids], probe: Probe) -> None:
        self._network, device = network, network.embedding.weight.device
        self._source = pad(sources).to(device)
        self._memory = network.encode(self._source, probe)  # once, however long the output grows
        config = network.config
        self._positions = positional_encoding(config.max_tokens, config.d_model).to(device)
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
        parents, self._previous = parent_rows(outputs, self._previous), outputs
        return self.step(outputs, parents or [0] * len(outputs), reuse=bool(parents)).numpy()

    def step(self, outputs: Sequence[Ids], parents: list[int], reuse: bool) -> Tensor:
        """Next-token logits. `parents` are the rows of the last step that they continue."""
        if parents != list(range(len(self._source))):  # beams moved, or sentences ended
            self._source, self._memory = self._source[parents], self._memory[parents]
            self._kept = {name: kept[parents] for name, kept in self._kept.items()}
        if reuse and not any(PAD in ids for ids in outputs):  # padding needs the whole mask
            self._first, fed = len(outputs[0]), [ids[-1:] for ids in outputs]
            memory = self._memory[:, :0]  # there are no new source tokens
        else:
            self._first, fed, memory = 0, [(START, *ids) for ids in outputs], self._memory
        x = self._network.decode(self._source.new_tensor(fed), memory, self._source, self._probe)
        return self._network.unembed(x[:, -1])

    def _after_kept(self, name: str, new: Tensor) -> Tensor:
        self._kept[name] = torch.cat([self._kept[name], new], dim=2) if self._first else new
        return self._kept[name]

    def _shifted(self, encoding: Tensor) -> Tensor:
        return self._positions[self._first : self._first + len(encoding)]
