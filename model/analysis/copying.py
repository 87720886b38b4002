"""How a decoder copies from its context: induction heads (Olsson et al. 2022).

On "A B … A", a previous-token head has told B that A came before it. An induction head then looks
from the second A to the token that knows this, and so predicts B.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..backends.backend import Backend
from ..backends.tracing import record
from ..decoding import Ids
from ..errors import LabError
from ..progress import Slices
from ..trace import Trace
from .heads import head_scores

WORDS = 120  # in all the lists together
# Long lists tell heads apart better, but a model that has read only sentences needs short ones.
_SHORT_LIST, _LONG_LIST = 10, 30
_STRONG = 0.5  # a head with this score gives at least half of its weight to that one token

Head = tuple[int, int]  # layer, head


@dataclass(frozen=True)
class Circuit:
    previous: list[Head]  # the strongest first
    induction: list[Head]
    copied: dict[str, float]  # the share predicted with "none", "previous" or "induction" off


def head_names(heads: Collection[Head]) -> frozenset[str]:
    return frozenset(f"decoder.{layer}.{head}" for layer, head in heads)


def could_be_copied(trace: Trace) -> np.ndarray:
    """For each row but the last, whether its token was followed by the same next one before."""
    pairs = [(a.id, b.id) for a, b in zip(trace.target[:-1], trace.following, strict=False)]
    return np.array([pair in pairs[:place] for place, pair in enumerate(pairs)], bool)


def repeated_lists(backend: Backend) -> list[Ids]:
    """Random words, each list twice over. No knowledge of a language helps to predict them."""
    tokenizer = backend.tokenizer
    spellings = ((i, tokenizer.spelling(i)) for i in range(backend.info.vocab_size))
    words = [i for i, s in spellings if isinstance(s, bytes) and s[:1] == b" " and s[1:].isalpha()]
    info = backend.info
    length = _SHORT_LIST if info.usual_tokens or info.max_tokens <= 2 * _LONG_LIST else _LONG_LIST
    if len(words) < length:
        raise LabError("this model has too few whole words", "needs_words")
    opening = tokenizer.encode("a", chat=False)[:-1]  # any start token
    rng = np.random.default_rng(0)
    return [
        opening + 2 * tuple(rng.choice(words, length, replace=False).tolist())
        for _ in range(WORDS // length)
    ]


def find_circuit(backend: Backend) -> Slices[Circuit]:
    """Finds both kinds of head by where they look, and then tests them by switching them off."""
    lists = repeated_lists(backend)
    yield 0.0
    intact = record(backend, lists, [()] * len(lists), keep=())
    maps = [trace.attention["decoder"] for trace in intact]
    induction = _strongest(head_scores(maps, "induction"))
    earlier_layers = max(1, induction[0][0])  # a head can only read what came before its layer
    previous = _strongest(head_scores(maps, "previous")[:earlier_layers])
    copied = {"none": _share_copied(intact)}
    for kind, heads in ("previous", previous), ("induction", induction):
        yield len(copied) / 3
        traces = record(backend, lists, [()] * len(lists), off=head_names(heads), keep=())
        copied[kind] = _share_copied(traces)
    return Circuit(previous, induction, copied)


def _strongest(scores: np.ndarray) -> list[Head]:
    """All the strong heads, since one may stand in for another; or else the best one."""
    order = np.argsort(-scores, axis=None)[: max(1, (scores >= _STRONG).sum())]
    return [divmod(int(place), scores.shape[1]) for place in order]


def _share_copied(traces: Collection[Trace]) -> float:
    right = []
    for trace in traces:
        hits = trace.logits.argmax(axis=-1) == [token.id for token in trace.following]
        right += hits[:-1][could_be_copied(trace)].tolist()
    return float(np.mean(right))
