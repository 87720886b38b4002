"""Byte-pair encoding (Sennrich et al. 2016), one merge at a time: learning merges and using them.

A word starts as its characters or bytes. A merge joins two neighbouring pieces into one.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

_WORD = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class MergeRules:
    """All that a tokenizer has learnt. Pieces are given as token ids."""

    words: Callable[[str], list[list[int]]]  # a text's words, each in its smallest pieces
    merges: Mapping[tuple[int, int], tuple[int, int]]  # two pieces → their rank, and the new piece


@dataclass(frozen=True)
class Merge:
    word: int
    place: int  # of the left piece, in the word as it then is
    rank: int  # 0 is the merge that was learnt first
    pieces: tuple[int, ...]  # the word after this merge


def replay(words: Sequence[Sequence[int]], rules: MergeRules) -> list[Merge]:
    """Of all neighbours that can be joined, join those whose merge was learnt first. Repeat."""
    pieces = [list(word) for word in words]
    done: list[Merge] = []
    while True:
        possible = [
            (*rules.merges[pair], word, place)
            for word in range(len(pieces))
            for place, pair in enumerate(pairwise(pieces[word]))
            if pair in rules.merges
        ]
        if not possible:
            return done
        rank, joined, word, place = min(possible)
        pieces[word][place : place + 2] = [joined]
        done.append(Merge(word, place, rank, tuple(pieces[word])))


@dataclass(frozen=True)
class LearntMerge:
    left: str
    right: str
    count: int  # how often the text had these two side by side
    places: tuple[tuple[int, int], ...]  # (word, place), in the order in which they are joined


def word_counts(text: str) -> dict[str, int]:
    """The text's different words, commonest first."""
    return dict(Counter(_WORD.findall(text)).most_common())


def learn(counts: Mapping[str, int], most: int) -> list[LearntMerge]:
    """Join the two pieces that stand side by side most often. Repeat while any pair comes twice."""
    words = [list(word) for word in counts]
    learnt: list[LearntMerge] = []
    while len(learnt) < most:
        pairs: Counter[tuple[str, str]] = Counter()
        for pieces, times in zip(words, counts.values(), strict=True):
            for pair in pairwise(pieces):
                pairs[pair] += times
        if max(pairs.values(), default=0) < 2:
            break
        (left, right), count = pairs.most_common(1)[0]
        places = []
        for word, pieces in enumerate(words):
            for place in range(len(pieces) - 1):
                if pieces[place : place + 2] == [left, right]:
                    pieces[place : place + 2] = [left + right]
                    places.append((word, place))
        learnt.append(LearntMerge(left, right, count, tuple(places)))
    return learnt
