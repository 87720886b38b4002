"""From sentence pairs to padded batches for teacher forcing."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
from torch import Tensor

from ..text.cleaning import without_final_punctuation
from ..text.tokenizer import END, START, Tokenizer
from ..transformer import PAD

# How often a source is shown as written, without its final punctuation, and lower-cased too.
_STYLE_SHARES = (0.6, 0.16, 0.24)


def pad(rows: Sequence[Sequence[int]]) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[PAD] * (width - len(row))] for row in rows])


@dataclass(frozen=True)
class Batch:
    source: Tensor  # x1 … xm </s>
    decoder_input: Tensor  # <s> y1 … yn
    expected: Tensor  # y1 … yn </s>


def make_batch(
    sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]], device: str = "cpu"
) -> Batch:
    """Teacher forcing: the decoder is fed the right answer, shifted by one position."""
    return Batch(
        source=pad([[*ids, END] for ids in sources]).to(device),
        decoder_input=pad([[START, *ids] for ids in targets]).to(device),
        expected=pad([[*ids, END] for ids in targets]).to(device),
    )


class Examples:
    """A tokenised corpus in one flat array. Each pair is an example in both directions."""

    def __init__(
        self, pairs: Sequence[tuple[str, str]], tokenizer: Tokenizer, max_tokens: int
    ) -> None:
        self._ids, starts = array("i"), array("q", [0])
        self.too_long = 0
        for pair in pairs:
            styled = [tokenizer.encode(text) for sentence in pair for text in _styles(sentence)]
            if max(map(len, styled)) >= max_tokens:
                self.too_long += 1
                continue
            for ids in styled:
                self._ids.extend(ids)
                starts.append(len(self._ids))
        self._starts = np.array(starts)
        # (sentence, style). Sentence i translates to sentence i ^ 1, its neighbour in the pair.
        self.lengths = np.diff(self._starts).reshape(-1, len(_STYLE_SHARES)) + 1

    def __len__(self) -> int:
        return len(self.lengths)

    def epoch(self, batch_tokens: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Shuffled groups of (sentence, style) rows. Like lengths go together, to spare padding."""
        sentences = rng.permutation(len(self))
        styles = rng.choice(len(_STYLE_SHARES), len(self), p=_STYLE_SHARES)
        source, target = self.lengths[sentences, styles], self.lengths[sentences ^ 1, 0]
        # The noise lets neighbouring lengths mix, so that a batch does not end all at one position.
        order = np.argsort(np.maximum(source, target) + rng.uniform(0, 1.5, len(self)))
        group = np.cumsum(target[order]) // batch_tokens
        rows = np.stack([sentences, styles], axis=1)[order]
        groups = np.split(rows, np.flatnonzero(np.diff(group)) + 1)
        return [groups[i] for i in rng.permutation(len(groups))]

    def batch(self, rows: np.ndarray, device: str) -> Batch:
        sources = [self._tokens(sentence, style) for sentence, style in rows]
        return make_batch(sources, [self._tokens(sentence ^ 1, 0) for sentence, _ in rows], device)

    def stream(self, batch_tokens: int, seed: int) -> Iterator[np.ndarray]:
        """Epoch after epoch, the same for the same seed, so that a run can resume mid-way."""
        for number in count():
            yield from self.epoch(batch_tokens, np.random.default_rng([seed, number]))

    def _tokens(self, sentence: int, style: int) -> Sequence[int]:
        index = sentence * len(_STYLE_SHARES) + style
        return self._ids[self._starts[index] : self._starts[index + 1]]


def _styles(sentence: str) -> tuple[str, str, str]:
    bare = without_final_punctuation(sentence)
    return sentence, bare, bare.lower()
