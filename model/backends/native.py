"""The backend for our own checkpoints: the 2017 Transformer, and today's decoder."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import nn

from ..decoding import Ids, NextLogits
from ..modern import Block, GroupedQueryAttention, ModernTransformer, RMSNorm, SwiGLU
from ..probe import Probe
from ..store.checkpoint import Checkpoint, Network
from ..text.byte_pairs import MergeRules
from ..text.tokenizer import END, START
from ..trace import SITES, site
from ..transformer import (
    PAD,
    DecoderLayer,
    EncoderLayer,
    FeedForward,
    MultiHeadAttention,
    Transformer,
    attention,
    positional_encoding,
)
from . import merge_rules
from .architecture import Architecture
from .backend import Backend
from .base import Padded, Part
from .cached_decoding import CachedDecoder, greedy_all
from .tokenizer import BaseTokenizer
from .weights import NormWeights, Weights

_CODE_2017: dict[Part, list[Callable[..., object]]] = {
    "stack": [Transformer.embed, Transformer.encode, Transformer.decode, Transformer.unembed],
    "layer": [EncoderLayer.forward, DecoderLayer.forward],
    "attention": [attention, MultiHeadAttention.forward],
    "ffn": [FeedForward.forward],
}
_CODE_MODERN: dict[Part, list[Callable[..., object]]] = {
    "stack": [ModernTransformer.decode, ModernTransformer.unembed],
    "layer": [Block.forward],
    "attention": [attention, GroupedQueryAttention.forward],
    "ffn": [SwiGLU.forward],
}


class NativeBackend(Backend):
    network: Network
    pad_id = PAD
    end_ids = frozenset([END])

    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        super().__init__(name)
        self.checkpoint = checkpoint
        self.network = checkpoint.network
        self.training = checkpoint.training
        self.history = checkpoint.history
        self.info = describe(checkpoint)
        self.start_ids = (START,) if self.info.translates else ()
        self.tokenizer = NativeTokenizer(checkpoint, self.info)
        self.weights = NativeWeights(checkpoint.network, self.info)
        self.info = replace(self.info, tensors=self._tensor_names(END))

    def _forward(
        self,
        source: Padded,
        target: Padded,
        probe: Probe,
        position: int | None,
        first_layers: Mapping[str, int],
    ) -> None:
        network, config = self.network, self.network.config
        if isinstance(network, ModernTransformer):
            x = network.decode(target.ids, probe)
        else:
            if first_layers["encoder"] == config.layers:  # the probe has the encoder's output
                memory = probe("encoder.output", torch.empty(*source.ids.shape, config.d_model))
            else:
                memory = network.encode(source.ids, probe)
            x = network.decode(target.ids, memory, source.ids, probe)
        if probe.touches("logits"):
            probe("logits", self.network.unembed(x if position is None else x[:, [position]]))

    def cached_decoder(self, source: Ids, probe: Probe) -> NextLogits:
        return CachedDecoder(self.network, source, probe)

    def asks_for_translation(self, source: Ids) -> bool:
        return self.info.translates or (self.info.template is not None and source[-1] == END)

    def greedy_batch(
        self, sources: Sequence[Ids], limits: Sequence[int], probe: Probe
    ) -> list[Ids]:
        return greedy_all(self.network, sources, limits, probe)

    @torch.no_grad()
    def predict(self, hidden: np.ndarray) -> np.ndarray:
        return self.network.unembed(self.network.decoder_norm(torch.tensor(hidden))).numpy()

    def code(self, part: Part) -> list[Callable[..., object]]:
        return list((_CODE_2017 if self.info.translates else _CODE_MODERN)[part])


class NativeTokenizer(BaseTokenizer):
    """One vocabulary serves both languages.

    An encoder reads `text </s>`. A lone decoder reads `<s> text`, or `<s> text </s>` to translate.
    """

    def __init__(self, checkpoint: Checkpoint, info: Architecture) -> None:
        self._pieces = checkpoint.tokenizer
        self._info = info
        self.max_tokens = info.max_tokens

    @cached_property
    def merge_rules(self) -> MergeRules:
        return merge_rules.of_vocabulary(self._pieces)

    def decode(self, ids: Ids) -> str:
        return self._pieces.decode(ids)

    def decode_after(self, source: Ids, ids: Ids) -> str:
        """Read together, so that only a word that starts a sentence gets its capital back."""
        return self.decode(source + ids)[len(self.decode(source)) :]

    def encode_word(self, word: str) -> Ids:
        return tuple(self._pieces.encode(word))

    def spelling(self, token_id: int, as_target: bool = False) -> bytes | str:
        return self._pieces.spelling(token_id)

    def _encode(self, text: str, as_target: bool, templated: bool) -> Ids:
        ids = tuple(self._pieces.encode(text))
        if not ids:
            return ()
        if self._info.translates:
            return (*ids, END)
        if as_target:
            return ids
        return (START, *ids, END) if templated and self._info.template else (START, *ids)


class NativeWeights(Weights):
    def __init__(self, network: Network, info: Architecture) -> None:
        self._network, self._info = network, info

    def embedding_table(self) -> np.ndarray:
        return np.ascontiguousarray(self._array("embedding.weight"))

    def position_table(self, length: int) -> np.ndarray | None:
        if self._info.positions == "none":
            return None
        if self._info.positions == "rotary":
            return positional_encoding(length, self._info.d_k)[:, 1::2].numpy()
        return positional_encoding(length, self._info.d_model).numpy()

    def output_projection(self, kind: str, layer: int) -> np.ndarray:
        w_o = self._array(f"{site(kind, layer)}_attention.w_o.weight").T
        return w_o.reshape(-1, self._info.d_k, self._info.d_model)

    def output_bias(self, kind: str, layer: int) -> np.ndarray:
        if isinstance(self._network, ModernTransformer):
            return np.zeros(self._info.d_model, np.float32)
        return self._array(f"{site(kind, layer)}_attention.w_o.bias")

    def norm(self, name: str) -> NormWeights | None:
        layer, _, sublayer = name.rpartition(".")
        in_2017_layer = layer and isinstance(self._network, Transformer)
        path = f"{layer}.around_{sublayer}.norm" if in_2017_layer else f"{name}_norm"
        module = self._network.get_submodule(path)
        if not isinstance(module, nn.LayerNorm | RMSNorm):
            return None
        gain = self._array(f"{path}.weight")
        if isinstance(module, RMSNorm):
            return NormWeights(gain, np.zeros_like(gain), module.eps, centred=False)
        return NormWeights(gain, self._array(f"{path}.bias"), module.eps, centred=True)

    def unembedding(self) -> tuple[np.ndarray, np.ndarray]:
        table = self._array("embedding.weight")
        return table, np.zeros(len(table), table.dtype)

    def _array(self, name: str) -> np.ndarray:
        return self._network.get_parameter(name).detach().numpy()


def describe(checkpoint: Checkpoint) -> Architecture:
    network, config = checkpoint.network, checkpoint.network.config
    parameters: Counter[str] = Counter()
    for name, tensor in network.named_parameters():
        parameters[part_of(name)] += tensor.numel()
    d_k = config.d_model // config.heads
    as_in_2017 = Architecture(
        shapes=dict.fromkeys(SITES, (config.layers, config.heads)),
        kv_heads=config.heads,
        d_model=config.d_model,
        d_k=d_k,
        d_ff=config.d_ff,
        vocab_size=config.vocab_size,
        max_tokens=config.max_tokens,
        scale=d_k**-0.5,
        positions="sinusoidal" if config.positional else "none",
        norm_place="post",
        parameters=parameters,
        causal=config.causal,
        usual_tokens=checkpoint.training.get("usual_tokens"),
        dropout=config.dropout,
    )
    if isinstance(network, Transformer):
        return replace(as_in_2017, norm_place="pre" if network.config.pre_norm else "post")
    return replace(
        as_in_2017,
        shapes={"decoder": (config.layers, config.heads)},
        kv_heads=network.config.kv_heads,
        positions="rotary" if config.positional else "none",
        norm_place="pre",
        norm="rms",
        activation="silu",
        gated=True,
        template=None if checkpoint.training.get("plain_text") else "translation",
    )


def part_of(parameter_name: str) -> str:
    """Which part of the architecture a parameter belongs to."""
    if "norm" in parameter_name:
        return "norms"
    if "attention" in parameter_name:
        return "attention"
    if "feed_forward" in parameter_name:
        return "feed_forward"
    return "embeddings"
