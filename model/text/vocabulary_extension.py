"""Grows a vocabulary for new text, by going on with byte-pair encoding where it stopped.

Every old piece keeps its id, so a model that was trained with them still reads them.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sentencepiece import sentencepiece_model_pb2

from .cleaning import AS_WRITTEN, CLEANING, starts_wide
from .tokenizer import PieceTokenizer
from .words import cut_words, spaced

_LEAST_COUNT = 3  # a piece that is rarer than this cannot be learned
_WHOLE_WORD_COUNT = 10**9
# A Chinese character means something alone, so joining two gains less than joining letters.
_WIDE_DISCOUNT = 3


def grow_tokenizer(
    old: PieceTokenizer,
    groups: Sequence[Sequence[str]],
    weights: Sequence[float],
    size: int,
    whole_words: Sequence[str] = (),
    cleaning: int = CLEANING,
) -> PieceTokenizer:
    """Add the new characters, then the most frequent joins of two pieces, up to `size` pieces.

    Each group of sentences, such as a pair, has a weight.
    """
    old = PieceTokenizer(old.vocabulary, old.chinese, cleaning)
    counts = _word_counts(groups, weights, old.chinese, cleaning)
    for word in whole_words:
        counts[spaced(word)] = _WHOLE_WORD_COUNT
    tokenizer = _with_pieces(old, iter(_new_characters(old, counts)), size)
    return _with_pieces(tokenizer, _merges(tokenizer, counts), size)


def _word_counts(
    groups: Sequence[Sequence[str]], weights: Sequence[float], chinese: bool, cleaning: int
) -> dict[str, float]:
    counts: dict[str, float] = defaultdict(float)
    for group, weight in zip(groups, weights, strict=True):
        for sentence in group:
            for word in cut_words(sentence, chinese, cleaning):
                counts[word] += weight
    if cleaning == AS_WRITTEN:
        return counts
    # "Memory" needs no piece of its own: the tokenizer reads it as "memory".
    for word in list(counts):
        if word.istitle() and counts.get(word.lower(), 0) >= counts[word]:
            counts[word.lower()] += counts.pop(word)
    return counts


def _new_characters(tokenizer: PieceTokenizer, counts: dict[str, float]) -> list[str]:
    characters: Counter[str] = Counter()
    for word, count in counts.items():
        for character in word:
            characters[character] += round(count)
    return [
        character
        for character, count in characters.most_common()
        if count >= _LEAST_COUNT and not tokenizer.has_piece(character)
    ]


def _merges(tokenizer: PieceTokenizer, counts: dict[str, float]) -> Iterator[str]:
    """Byte-pair encoding: join the most frequent two neighbouring pieces, again and again."""
    spellings = {
        word: tokenizer.pieces(word)
        for word in counts
        if all(tokenizer.has_piece(each) and not each.isdigit() for each in word)
    }
    frequency: dict[str, float] = defaultdict(float)
    found_in: dict[str, set[str]] = defaultdict(set)
    queue: list[tuple[float, str]] = []  # most frequent first; stale entries are passed over

    def tally(word: str, sign: int) -> None:
        count = counts[word] / _WIDE_DISCOUNT if starts_wide(word) else counts[word]
        for left, right in pairwise(spellings[word]):
            joined = left + right
            frequency[joined] += sign * count
            found_in[joined].add(word)
            heapq.heappush(queue, (-frequency[joined], joined))

    for word in spellings:
        tally(word, +1)
    while queue:
        negated, joined = heapq.heappop(queue)
        if -negated != frequency[joined] or frequency[joined] < _LEAST_COUNT:
            continue
        for word in sorted(found_in.pop(joined)):
            tally(word, -1)
            spellings[word] = _join(spellings[word], joined)
            tally(word, +1)
        yield joined


def _join(pieces: list[str], joined: str) -> list[str]:
    result: list[str] = []
    for piece in pieces:
        if result and result[-1] + piece == joined:
            result[-1] = joined
        else:
            result.append(piece)
    return result


def _with_pieces(tokenizer: PieceTokenizer, new: Iterator[str], size: int) -> PieceTokenizer:
    """SentencePiece joins in order of score, so the new pieces get the lowest scores."""
    model = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
    model.ParseFromString(tokenizer.vocabulary)
    known = {entry.piece for entry in model.pieces}
    score = min(entry.score for entry in model.pieces)
    for text in new:
        if len(known) >= size:
            break
        piece = text.replace(" ", "▁")
        if piece not in known:
            known.add(piece)
            score -= 1
            model.pieces.add(piece=piece, score=score)
    return PieceTokenizer(model.SerializeToString(), tokenizer.chinese, tokenizer.cleaning)
