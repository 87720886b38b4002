"""What a page, a command or a notebook may ask of any model."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from .. import decoding
from ..analysis.ablation import edits_for
from ..analysis.embeddings import Embeddings
from ..decoding import Branch, Ids, NextLogits, Sampling
from ..errors import LabError
from ..probe import Probe
from ..text.tokens import Token, label_tokens
from ..trace import Attention, Trace, axes, site
from ..train.evaluation import length_limit
from .architecture import Architecture

Part = Literal["stack", "layer", "attention"]

MOST_CHARACTERS = 20_000  # past this a text is refused without being tokenised
_CONTINUATION = 16  # tokens that a decoder-only model adds to a text
_serial = itertools.count()


@dataclass(frozen=True)
class Generation:
    text: str
    ids: Ids
    finished: bool  # false if it was cut off at the length limit
    tree: tuple[Branch, ...] = ()  # all that beam search considered


@dataclass(frozen=True)
class Padded:
    ids: Tensor  # (B, n)
    real: Tensor  # (B, n), false on padding


class Backend(ABC):
    """A loaded model. It keeps no results, so threads may share it.

    `off` names heads or parts to switch off for that call: see `switches.py`.
    """

    name: str
    info: Architecture
    _start: Ids  # fed to the decoder of an encoder-decoder before any output
    _ends: frozenset[int]
    _pad: int

    def __init__(self, name: str) -> None:
        self.name = name
        self.serial = next(_serial)  # tells apart two models of one name

    def generate(
        self,
        text: str,
        *,
        beam: int = 1,
        sampling: Sampling | None = None,
        off: Collection[str] = (),
    ) -> Generation:
        """Translate or continue `text`: greedily, by beam search, or by sampling."""
        return self.search(self.encode(text), beam, sampling, off)

    def trace(self, text: str, target: str | None = None, *, off: Collection[str] = ()) -> Trace:
        """Record one pass over `text`.

        An encoder-decoder is fed `target`, or else its own greedy translation. A decoder-only
        model reads `target` after the text, and an encoder reads it as a second sentence.
        """
        source, output = self.prepare(text, target, off)
        return self.run([source], [output], off)[0]

    @cached_property
    def embeddings(self) -> Embeddings:
        table = self._embedding_table()
        spellings = [self._spelling(i, False) for i in range(len(table))]
        return Embeddings(table, spellings, lambda word: self.tokens(self._encode_word(word)))

    # The rest serves the lessons, and works on token ids.

    def encode(self, text: str, as_target: bool = False) -> Ids:
        """The ids that the model gets for `text`, special tokens included."""
        if len(text) > MOST_CHARACTERS:
            limit = self.info.max_tokens
            raise LabError(
                f"the text has {len(text)} characters, and this model takes up to {limit} tokens",
                "far_too_long",
                count=len(text),
                limit=limit,
            )
        ids = self._encode(text, as_target) if text.strip() else ()
        if not ids:
            raise LabError("the text is empty: type a sentence", "empty")
        return self._within_limit(ids)

    def prepare(
        self, text: str, target: str | None = None, off: Collection[str] = ()
    ) -> tuple[Ids, Ids]:
        """The source and the output that `trace` runs."""
        source = self.encode(text)
        if target is None or not target.strip():
            return source, self.search(source, off=off).ids if self.info.translates else ()
        output = self.encode(target, as_target=True)
        if self.info.translates:
            return source, output
        if self.info.has_decoder:  # the whole target is read, so none of it is left to predict
            return self._within_limit(source + output), ()
        return self._within_limit(self._encode_pair(text, target)), ()

    def tokens(self, ids: Iterable[int], as_target: bool = False) -> tuple[Token, ...]:
        ids = [int(i) for i in ids]
        return label_tokens(ids, [self._spelling(i, as_target) for i in ids])

    def label(self, token_id: int) -> str:
        """The label of one predicted token, out of context."""
        return self.tokens([token_id], as_target=True)[0].label

    def room(self, source: Ids) -> int:
        """How many tokens may be generated after `source`."""
        if self.info.translates:
            return length_limit(len(source), self.info.max_tokens)
        return min(_CONTINUATION, self.info.max_tokens + 1 - len(source))

    @torch.inference_mode()
    def search(
        self,
        source: Ids,
        beam: int = 1,
        sampling: Sampling | None = None,
        off: Collection[str] = (),
        start: Ids = (),
    ) -> Generation:
        """Generate an output that begins with the tokens `start`."""
        if not self.info.has_decoder:
            raise LabError(f"{self.name} has no decoder, so it cannot generate text", "no_decoder")
        if beam < 1 or (beam > 1 and sampling):
            raise LabError("choose a beam of at least 1, or sampling, but not both")
        probe, limit = Probe(edits=edits_for(self.info, off)), self.room(source)

        def afresh(outputs: Sequence[Ids]) -> np.ndarray:
            return self._next_logits(source, probe)(outputs)

        # Without the causal mask a new token changes the earlier ones, so nothing can be reused.
        causal = self.info.causal and "causal_mask" not in off
        next_logits = self._next_logits(source, probe) if causal else afresh
        tree: list[Branch] = []
        if sampling:
            ids = decoding.sample(next_logits, self._ends, limit, sampling, start)
        elif beam > 1:
            ids, tree = decoding.beam_search(next_logits, self._ends, limit, beam, start)
        else:
            ids = decoding.greedy(next_logits, self._ends, limit, start)
        return Generation(self._decode(ids), ids, ids[-1] in self._ends, tuple(tree))

    @torch.inference_mode()
    def run(
        self,
        sources: Sequence[Ids],
        outputs: Sequence[Ids],
        off: Collection[str] = (),
        dropout_seed: int | None = None,
        logits: bool = True,
    ) -> list[Trace]:
        """One teacher-forced pass over a padded batch; each trace keeps its padding.

        `logits=False` spares an encoder its output layer.
        """
        info = self.info
        fed = [
            (self._start if info.translates else source) + output[:-1]
            for source, output in zip(sources, outputs, strict=True)
        ]
        source_batch, target_batch = self._padded(sources), self._padded(fed)
        rng = None if dropout_seed is None else torch.Generator().manual_seed(dropout_seed)
        probe = Probe(record=True, edits=edits_for(info, off, target_batch.real), rng=rng)
        self._forward(source_batch, target_batch, probe, logits)
        traces = []
        for row, output in enumerate(outputs):
            tensors = {name: _row(name, tensor, row) for name, tensor in probe.tensors.items()}
            read = sources[row] if info.has_encoder else fed[row]
            source = self._labelled(
                read, False, (source_batch if info.has_encoder else target_batch)
            )
            target: tuple[Token, ...] = ()
            following: tuple[Token, ...] = ()
            if info.has_decoder:
                last = output[-1:] or (int(tensors["logits"][len(fed[row]) - 1].argmax()),)
                target = self._labelled(fed[row], True, target_batch)
                following = self.tokens(fed[row] + last, True)[1:] + target[len(fed[row]) :]
            traces.append(self._trace(tensors, source, target, following, output))
        return traces

    def translate_all(self, texts: Sequence[str]) -> list[str]:
        return [self.generate(text).text for text in texts]

    @abstractmethod
    def predict(self, hidden: np.ndarray) -> np.ndarray:
        """The logits that vectors from the last stack would give if no layer came after them."""

    @abstractmethod
    def output_projection(self, kind: str, layer: int) -> np.ndarray:
        """W^O, as each head's slice of it: (heads, d_k, d_model)."""

    @abstractmethod
    def position_table(self, length: int) -> np.ndarray | None:
        """The vector for each position, or the cosines of a rotary model's angles."""

    @abstractmethod
    def code(self, part: Part) -> list[Callable[..., object]]:
        """The very functions that run for a part of this model."""

    @property
    def mask_token(self) -> Token | None:
        return None

    @abstractmethod
    def _encode(self, text: str, as_target: bool) -> Ids:
        """Empty if nothing is left of the text but special tokens that were added to it."""

    def _encode_pair(self, first: str, second: str) -> Ids:
        return self._encode(first, False) + self._encode(second, False)

    @abstractmethod
    def _encode_word(self, word: str) -> Ids: ...

    @abstractmethod
    def _decode(self, ids: Ids) -> str: ...

    @abstractmethod
    def _spelling(self, token_id: int, as_target: bool) -> bytes | str: ...

    @abstractmethod
    def _embedding_table(self) -> np.ndarray: ...

    @abstractmethod
    def _forward(self, source: Padded, target: Padded, probe: Probe, logits: bool) -> None: ...

    @abstractmethod
    def _next_logits(self, source: Ids, probe: Probe) -> NextLogits: ...

    def _within_limit(self, ids: Ids) -> Ids:
        count, limit = len(ids), self.info.max_tokens
        if count > limit:
            message = f"the text has {count} tokens, and this model takes up to {limit}"
            raise LabError(message, "too_long", count=count, limit=limit)
        return ids

    def _padded(self, rows: Sequence[Ids]) -> Padded:
        width = max(map(len, rows))
        ids = torch.tensor([row + (self._pad,) * (width - len(row)) for row in rows])
        return Padded(ids, torch.arange(width) < torch.tensor([[len(row)] for row in rows]))

    def _labelled(self, ids: Ids, as_target: bool, batch: Padded) -> tuple[Token, ...]:
        padding = (Token(self._pad, "<pad>", special=True, padding=True),)
        return self.tokens(ids, as_target) + padding * (batch.ids.size(1) - len(ids))

    def _trace(
        self,
        tensors: dict[str, np.ndarray],
        source: tuple[Token, ...],
        target: tuple[Token, ...],
        following: tuple[Token, ...],
        output: Ids,
    ) -> Trace:
        attention = {
            kind: self._attention(tensors, kind, *axes(kind, source, target, following))
            for kind in self.info.shapes
        }
        return Trace(
            model=self.name,
            source=source,
            target=target,
            following=following,
            output=self._decode(output),
            finished=not output or output[-1] in self._ends,
            attention=MappingProxyType(attention),
            logits=tensors.pop("logits", np.empty((len(source), 0), np.float32)),
            tensors=MappingProxyType(tensors),
        )

    def _attention(
        self,
        tensors: dict[str, np.ndarray],
        kind: str,
        queries: tuple[Token, ...],
        keys: tuple[Token, ...],
        following: tuple[Token, ...],
    ) -> Attention:
        """Move one kind's tensors out of the recording, stacked by layer."""
        sites = [site(kind, layer) for layer in range(self.info.shapes[kind][0])]

        def take(name: str) -> list[np.ndarray]:
            return [tensors.pop(f"{s}.{name}") for s in sites if f"{s}.{name}" in tensors]

        masks = [np.broadcast_to(mask[0], (len(queries), len(keys))) for mask in take("mask")]
        weights, allowed, q, k, v = (
            _frozen(np.stack(part))
            for part in (take("weights"), masks, take("q"), take("k"), take("v"))
        )
        scale = tuple(map(float, take("scale"))) or (self.info.scale,) * len(sites)
        return Attention(
            weights, allowed, queries, keys, following, q, k, v, scale, tuple(take("bias"))
        )


def _row(name: str, tensor: Tensor, row: int) -> np.ndarray:
    """One sentence's share of a recorded tensor. Some are the same for the whole batch."""
    array = tensor.numpy()
    if array.ndim and not name.endswith(".positions"):
        array = array[min(row, len(array) - 1)]
    return _frozen(array)


def _frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array
