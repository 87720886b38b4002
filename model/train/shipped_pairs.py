"""Mixes the pairs in assets/pairs into a run that goes on from the bundled model.

A model that reads only new pairs forgets what it knew, and reading some old ones prevents that.
"""

import random
import re
from collections.abc import Sequence
from functools import cache
from statistics import median

from ..backends.loading import BUNDLED_FOLDER
from ..data.corpus import read_pairs
from ..store.checkpoint import VOCABULARY, Checkpoint
from ..text.cleaning import is_chinese, without_final_punctuation
from ..text.tokenizer import PieceTokenizer
from .settings import Data, Pairs

_FOLDER = BUNDLED_FOLDER.with_name("pairs")
_SCORED = 200  # pairs that are not mixed in, and so can tell what is forgotten
_LEAST_MIXED = 3000
_LEAST_IN_AN_EPOCH = 70  # or a handful of terms would fill most of each batch
_TERM_WEIGHT = 6  # a bare term is met once in an epoch, and a word in sentences several times
_WORD = re.compile(r"[^\W\d_]+")


def suit(earlier: Checkpoint, data: Data) -> bool:
    """Whether the model descends from the bundled one, and the data is English and Chinese."""
    first, second = _sides(data.pairs)
    english, chinese = (second, first) if is_chinese(first) else (first, second)
    return _has_bundled_pieces(earlier.tokenizer) and is_chinese(chinese) and _is_english(english)


def mixed_in(data: Data, dev: Pairs, seed: int) -> tuple[Data, Pairs]:
    """The data with shipped pairs added, and other shipped pairs to score the model on.

    An epoch has at least as many shipped pairs as new, drawn afresh from thousands. One that shares
    a sentence with a new pair would contradict it, and with a dev pair would give it away.
    """
    taken = {_bare(sentence) for pair in (*data.pairs, *dev) for sentence in pair}
    shipped = [pair for pair in _shipped() if taken.isdisjoint(map(_bare, pair))]
    if is_chinese(_sides(data.pairs)[0]):
        shipped = [(chinese, english) for english, chinese in shipped]
    random.Random(seed).shuffle(shipped)
    count = max(_LEAST_MIXED, 25 * len(data.pairs))
    scored, mixed = shipped[:_SCORED], shipped[_SCORED : _SCORED + count]
    weight = min(1, max(_LEAST_IN_AN_EPOCH, sum(data.weights)) / max(1, len(mixed)))
    own_weights = [
        given * _TERM_WEIGHT if _is_term(pair) else given
        for pair, given in zip(data.pairs, data.weights, strict=True)
    ]
    return Data([*data.pairs, *mixed], own_weights + [weight] * len(mixed)), scored


@cache
def _shipped() -> Pairs:
    files = sorted(_FOLDER.glob("*.tsv"))
    pairs = (pair for path in files for pair in read_pairs(path, None, "utf-8", (0, 1)).pairs)
    return list(dict.fromkeys(pairs))


def _is_term(pair: tuple[str, str]) -> bool:
    return all(each == without_final_punctuation(each) and each.count(" ") < 3 for each in pair)


def _bare(sentence: str) -> str:
    return without_final_punctuation(sentence).lower()


def _sides(pairs: Pairs) -> tuple[list[str], list[str]]:
    sample = pairs[:: 1 + len(pairs) // 1000]
    return [first for first, _ in sample], [second for _, second in sample]


def _has_bundled_pieces(tokenizer: PieceTokenizer) -> bool:
    """A vocabulary only ever grows, so a descendant's begins with its ancestor's."""
    bundled = PieceTokenizer((BUNDLED_FOLDER / VOCABULARY).read_bytes(), chinese=True)
    return len(tokenizer) >= len(bundled) and all(
        tokenizer.decode_piece(i) == bundled.decode_piece(i) for i in range(len(bundled))
    )


def _is_english(entries: Sequence[str]) -> bool:
    """English sentences are mostly of words that we know. Of terms, only the letters tell."""
    entry_words = [_WORD.findall(entry.lower()) for entry in entries]
    words = [word for each in entry_words for word in each]
    if median(map(len, entry_words)) <= 2:
        return sum(word.isascii() for word in words) > 0.95 * len(words)
    known = {word for english, _ in _shipped() for word in _WORD.findall(english.lower())}
    return sum(word in known for word in words) > 0.45 * len(words)
