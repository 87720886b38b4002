"""The backend for our own checkpoints."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import nn

from ..decoding import Ids, NextLogits, length_limit
from ..probe import Probe
from ..store.checkpoint import Checkpoint
from ..text.tokenizer import END, START
from ..trace import SITES, site
from ..transformer import (
    PAD,
    DecoderLayer,
    MultiHeadAttention,
    Transformer,
    attention,
    positional_encoding,
)
from .architecture import Architecture
from .backend import Backend, Padded, Part
from .cached_decoding import CachedDecoder, greedy_all
from .tokenizer import Tokenizer
from .weights import Norm, Weights


class NativeBackend(Backend):
    network: Transformer
    pad_id = PAD
    start_ids = (START,)
    end_ids = frozenset([END])

    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        super().__init__(name)
        self.checkpoint = checkpoint
        self.network = checkpoint.network
        self.training = checkpoint.training
        self.history = checkpoint.history
        self.info = describe(checkpoint)
        self.tokenizer = NativeTokenizer(checkpoint)
        self.weights = NativeWeights(checkpoint.network)

    def _forward(
        self,
        source: Padded,
        target: Padded,
        probe: Probe,
        position: int | None,
        first_layers: Mapping[str, int],
    ) -> None:
        config = self.network.config
        if first_layers["encoder"] == config.layers:  # the probe has the encoder's output
            memory = probe("encoder.output", torch.empty(*source.ids.shape, config.d_model))
        else:
            memory = self.network.encode(source.ids, probe)
        x = self.network.decode(target.ids, memory, source.ids, probe)
        if probe.touches("logits"):
            probe("logits", self.network.unembed(x if position is None else x[:, [position]]))

    def cached_decoder(self, source: Ids, probe: Probe) -> NextLogits:
        return CachedDecoder(self.network, source, probe)

    def greedy_batch(self, sources: Sequence[Ids], probe: Probe) -> list[Ids]:
        limits = [length_limit(len(ids), self.info.max_tokens) for ids in sources]
        return greedy_all(self.network, sources, limits, probe)

    @torch.no_grad()
    def predict(self, hidden: np.ndarray) -> np.ndarray:
        return self.network.unembed(self.network.decoder_norm(torch.tensor(hidden))).numpy()

    def code(self, part: Part) -> list[Callable[..., object]]:
        if part == "stack":
            return [Transformer.embed, Transformer.encode, Transformer.decode, Transformer.unembed]
        if part == "layer":
            return [DecoderLayer.forward]
        return [attention, MultiHeadAttention.forward]


class NativeTokenizer(Tokenizer):
    """One vocabulary serves both languages, and every sentence ends with the end token."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._pieces = checkpoint.tokenizer
        self.max_tokens = checkpoint.network.config.max_tokens

    def decode(self, ids: Ids) -> str:
        return self._pieces.decode(ids)

    def encode_word(self, word: str) -> Ids:
        return tuple(self._pieces.encode(word))

    def spelling(self, token_id: int, as_target: bool = False) -> bytes | str:
        return self._pieces.spelling(token_id)

    def _encode(self, text: str, as_target: bool, chat: bool) -> Ids:
        ids = self._pieces.encode(text)
        return (*ids, END) if ids else ()


class NativeWeights(Weights):
    def __init__(self, network: Transformer) -> None:
        self._network = network

    def embedding_table(self) -> np.ndarray:
        return np.ascontiguousarray(self._array("embedding.weight"))

    def position_table(self, length: int) -> np.ndarray | None:
        config = self._network.config
        return positional_encoding(length, config.d_model).numpy() if config.positional else None

    def output_projection(self, kind: str, layer: int) -> np.ndarray:
        config = self._network.config
        w_o = self._array(f"{site(kind, layer)}_attention.w_o.weight").T
        return w_o.reshape(config.heads, -1, config.d_model)

    def output_bias(self, kind: str, layer: int) -> np.ndarray:
        return self._array(f"{site(kind, layer)}_attention.w_o.bias")

    def norm(self, name: str) -> Norm | None:
        layer, _, sublayer = name.rpartition(".")
        path = f"{layer}.around_{sublayer}.norm" if layer else f"{name}_norm"
        module = self._network.get_submodule(path)
        if not isinstance(module, nn.LayerNorm):
            return None
        gain, bias = self._array(f"{path}.weight"), self._array(f"{path}.bias")
        return Norm(gain, bias, module.eps, centred=True)

    def unembedding(self) -> tuple[np.ndarray, np.ndarray]:
        table = self._array("embedding.weight")
        return table, np.zeros(len(table), table.dtype)

    def _array(self, name: str) -> np.ndarray:
        return self._network.get_parameter(name).detach().numpy()


def describe(checkpoint: Checkpoint) -> Architecture:
    config = checkpoint.network.config
    parameters: Counter[str] = Counter()
    for name, tensor in checkpoint.network.named_parameters():
        parameters[part_of(name)] += tensor.numel()
    d_k = config.d_model // config.heads
    return Architecture(
        shapes=dict.fromkeys(SITES, (config.layers, config.heads)),
        kv_heads=config.heads,
        d_model=config.d_model,
        d_k=d_k,
        d_ff=config.d_ff,
        vocab_size=config.vocab_size,
        max_tokens=config.max_tokens,
        scale=d_k**-0.5,
        positions="sinusoidal" if config.positional else "none",
        norm_place="pre" if config.pre_norm else "post",
        parameters=parameters,
        causal=config.causal,
        open_blocks=True,
        usual_tokens=checkpoint.training.get("usual_tokens"),
        dropout=config.dropout,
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
