"""The backend for our own checkpoints."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np
import torch

from ..analysis.ablation import edits_for
from ..decoding import Ids, NextLogits
from ..probe import Probe
from ..store.checkpoint import Checkpoint
from ..text.tokenizer import END, START
from ..trace import SITES
from ..train.evaluation import greedy_all
from ..transformer import (
    PAD,
    DecoderLayer,
    MultiHeadAttention,
    Transformer,
    attention,
    positional_encoding,
)
from .architecture import Architecture
from .backend import Backend, Generation, Padded, Part
from .kv_cache import ReusingDecoder


class NativeBackend(Backend):
    _start, _ends, _pad = (START,), frozenset([END]), PAD

    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        super().__init__(name)
        self.checkpoint = checkpoint
        self.network, self._tokenizer = checkpoint.network, checkpoint.tokenizer
        config = self.network.config
        parameters: Counter[str] = Counter()
        for path, tensor in self.network.named_parameters():
            parameters[part_of(path)] += tensor.numel()
        d_k = config.d_model // config.heads
        self.info = Architecture(
            shapes=dict.fromkeys(SITES, (config.layers, config.heads)),
            kv_heads=config.heads,
            d_model=config.d_model,
            d_k=d_k,
            d_ff=config.d_ff,
            vocab_size=config.vocab_size,
            max_tokens=config.max_tokens,
            scale=d_k**-0.5,
            positions="sinusoidal" if config.positional else "none",
            pre_norm=config.pre_norm,
            parameters=parameters,
            causal=config.causal,
            open_blocks=True,
            usual_tokens=checkpoint.training.get("usual_tokens"),
        )

    def translate_all(self, texts: Sequence[str]) -> list[str]:
        return [result.text for result in self.search_all(list(map(self.encode, texts)))]

    def search_all(self, sources: Sequence[Ids], off: Collection[str] = ()) -> list[Generation]:
        """What a greedy `search` gives for each source, in far less time."""
        if len(sources) == 1 or "padding_mask" in off or "causal_mask" in off:
            return [self.search(source, off=off) for source in sources]
        outputs = greedy_all(self.network, sources, Probe(edits=edits_for(self.info, off)))
        return [Generation(self._decode(ids), ids, ids[-1] == END) for ids in outputs]

    @torch.no_grad()
    def predict(self, hidden: np.ndarray) -> np.ndarray:
        return self.network.unembed(self.network.decoder_norm(torch.tensor(hidden))).numpy()

    def output_projection(self, kind: str, layer: int) -> np.ndarray:
        stack, sublayer = SITES[kind]
        w_o = self.network.get_parameter(f"{stack}.{layer}.{sublayer}_attention.w_o.weight")
        return w_o.numpy().T.reshape(-1, self.info.d_k, self.info.d_model)

    def position_table(self, length: int) -> np.ndarray | None:
        if self.info.positions == "none":
            return None
        return positional_encoding(length, self.info.d_model).numpy()

    def code(self, part: Part) -> list[Callable[..., object]]:
        if part == "stack":
            return [Transformer.forward, Transformer.embed, Transformer.encode, Transformer.decode]
        return (
            [DecoderLayer.forward] if part == "layer" else [attention, MultiHeadAttention.forward]
        )

    def gain_and_bias(self, stack: str, layer: int, sublayer: str) -> tuple[np.ndarray, np.ndarray]:
        """The learnt parameters of one sublayer's LayerNorm."""
        norm = f"{stack}.{layer}.around_{sublayer}.norm"
        gain, bias = (self.network.get_parameter(f"{norm}.{name}") for name in ("weight", "bias"))
        return gain.numpy(), bias.numpy()

    def _encode(self, text: str, as_target: bool) -> Ids:
        ids = self._tokenizer.encode(text)
        return (*ids, END) if ids else ()

    def _encode_word(self, word: str) -> Ids:
        return tuple(self._tokenizer.encode(word))

    def _decode(self, ids: Ids) -> str:
        return self._tokenizer.decode(ids)

    def _spelling(self, token_id: int, as_target: bool) -> bytes | str:
        return self._tokenizer.spelling(token_id)

    def _embedding_table(self) -> np.ndarray:
        return self.network.embedding.weight.numpy()

    def _forward(self, source: Padded, target: Padded, probe: Probe, logits: bool) -> None:
        self.network(source.ids, target.ids, probe)

    def _next_logits(self, source: Ids, probe: Probe) -> NextLogits:
        return ReusingDecoder(self.network, [source], probe)


def part_of(parameter_name: str) -> str:
    """Which part of the architecture a parameter belongs to."""
    for mark, part in ("norm", "norms"), ("attention", "attention"), ("feed", "feed_forward"):
        if mark in parameter_name:
            return part
    return "embeddings"
