"""From sentence pairs to padded batches for teacher forcing."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from ..teacher_forcing import Batch, make_batch
from ..text.cleaning import without_final_punctuation
from ..text.tokenizer import PieceTokenizer

# How often a source is shown as written, without its final punctuation, and lower-cased too.
_STYLE_SHARES = (0.6, 0.16, 0.24)
_NONE = -1  # in place of a sentence's number


def batches_of_like_length(
    rows: np.ndarray,
    lengths: np.ndarray,
    sizes: np.ndarray,
    batch_tokens: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Shuffled groups of rows whose `sizes` add up to about `batch_tokens`.

    Like lengths go together, to spare padding. The noise lets neighbouring lengths mix, so that
    a batch does not end all at one position.
    """
    order = np.argsort(lengths + rng.uniform(0, 1.5, len(rows)))
    group = np.cumsum(sizes[order]) // batch_tokens
    groups = np.split(rows[order], np.flatnonzero(np.diff(group)) + 1)
    return [groups[i] for i in rng.permutation(len(groups))]


class PairExamples:
    """A tokenised corpus in one flat array. Each pair is an example in both directions.

    Pairs with a sentence over `max_tokens`, its end token included, are left out.
    `weights` says how often an epoch has each pair. `join` is the share of examples that get a
    second sentence, since corpora hold single sentences and people type several.
    """

    def __init__(
        self,
        pairs: Sequence[tuple[str, str]],
        tokenizer: PieceTokenizer,
        max_tokens: int,
        weights: Sequence[float] | None = None,
        join: float = 0.0,
    ) -> None:
        self._ids, starts = array("i"), array("q", [0])
        self._join, self.max_tokens = join, max_tokens
        kept, complete = array("q"), array("b")
        for number, pair in enumerate(pairs):
            styled = [tokenizer.encode(text) for sentence in pair for text in _styles(sentence)]
            if max(map(len, styled)) >= max_tokens:
                continue
            kept.append(number)
            complete.append(all(without_final_punctuation(each) != each for each in pair))
            for ids in styled:
                self._ids.extend(ids)
                starts.append(len(self._ids))
        self.too_long = len(pairs) - len(kept)
        self._starts = np.array(starts)
        # These have a row for each sentence. Sentence i translates to its neighbour, i ^ 1.
        self.lengths = np.diff(self._starts).reshape(-1, len(_STYLE_SHARES)) + 1
        self.weights = np.ones(len(self)) if weights is None else np.array(weights)[kept].repeat(2)
        self._complete = np.array(complete, bool).repeat(2)  # it ends as a sentence does

    def __len__(self) -> int:
        return len(self.lengths)

    def epoch_tokens(self) -> int:
        return int((self.lengths[:, 0] * self.weights).sum())

    def epoch(self, batch_tokens: int, rng: np.random.Generator) -> list[np.ndarray]:
        """The rows of `draw`, in groups that each make a batch."""
        rows = self.draw(rng)
        sentences, styles, before = rows.T
        source = self.lengths[sentences, styles]
        target = self.lengths[sentences ^ 1, 0]
        joined = before != _NONE
        source[joined] += self.lengths[before[joined], 0] - 1
        target[joined] += self.lengths[before[joined] ^ 1, 0] - 1
        return batches_of_like_length(rows, np.maximum(source, target), target, batch_tokens, rng)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """An epoch's shuffled rows: a sentence, its style, and the sentence to put before it."""
        sentences = rng.permutation(self._repeated(rng))
        styles = rng.choice(len(_STYLE_SHARES), len(sentences), p=_STYLE_SHARES)
        return np.stack([sentences, styles, self._sentences_before(sentences, rng)], axis=1)

    def source_and_target(
        self, sentence: int, style: int, before: int
    ) -> tuple[Sequence[int], Sequence[int]]:
        source, target = self.tokens(sentence, style), self.tokens(sentence ^ 1, 0)
        if before == _NONE:
            return source, target
        return [*self.tokens(before, 0), *source], [*self.tokens(before ^ 1, 0), *target]

    def batch(self, rows: np.ndarray, device: str) -> Batch:
        sources, targets = zip(*(self.source_and_target(*row) for row in rows), strict=True)
        return make_batch(sources, targets, device)

    def stream(self, batch_tokens: int, seed: int) -> Iterator[np.ndarray]:
        """Epoch after epoch, the same for the same seed, so that a run can resume mid-way."""
        for number in count():
            yield from self.epoch(batch_tokens, np.random.default_rng([seed, number]))

    def _repeated(self, rng: np.random.Generator) -> np.ndarray:
        """A sentence of weight 2.5 is there twice, and in half of the epochs a third time."""
        times = self.weights.astype(int)
        fractional = np.flatnonzero(self.weights != times)
        times[fractional] += rng.binomial(1, self.weights[fractional] % 1)
        return np.arange(len(self)).repeat(times)

    def _sentences_before(self, sentences: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self._join == 0:
            return np.full(len(sentences), _NONE)
        other_pairs = rng.permutation(sentences) // 2
        before = 2 * other_pairs + sentences % 2  # in the same language
        longest = self.lengths.reshape(-1, 2 * len(_STYLE_SHARES)).max(axis=1)
        fits = longest[other_pairs] + longest[sentences // 2] <= self.max_tokens
        chosen = rng.random(len(sentences)) < self._join
        complete = self._complete[before] & self._complete[sentences]
        return np.where(chosen & fits & complete, before, _NONE)

    def tokens(self, sentence: int, style: int) -> Sequence[int]:
        index = sentence * len(_STYLE_SHARES) + style
        return self._ids[self._starts[index] : self._starts[index + 1]]


def _styles(sentence: str) -> tuple[str, str, str]:
    bare = without_final_punctuation(sentence)
    return sentence, bare, bare.lower()
