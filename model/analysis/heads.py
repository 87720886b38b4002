"""Which head does what: simple patterns in its weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backends.backend import Backend
from ..backends.generation import search
from ..backends.tracing import record
from ..decoding import Ids
from ..progress import Slices
from ..text.tokens import Token
from ..trace import AttentionMap

SELF_SCORES = (
    "previous", "next", "self", "first", "last", "repeated", "induction", "entropy", "distance",
)  # fmt: skip
CROSS_SCORES = ("alignment", "first", "last", "entropy")


def head_scores(maps: Sequence[AttentionMap], score: str) -> np.ndarray:
    """One number for each head, (layers, heads): a mean over the rows to which it applies.

    NaN if it applies to none, as for `repeated` when no token occurs twice.
    """
    rows = np.concatenate([_row_scores(attention, score) for attention in maps], axis=-1)
    return rows.mean(axis=-1) if rows.size else np.full(rows.shape[:2], np.nan)


def score_names(kind: str) -> tuple[str, ...]:
    if kind == "cross":
        return CROSS_SCORES
    if kind == "decoder":  # it never reads an end token
        return tuple(name for name in SELF_SCORES if name != "last")
    return SELF_SCORES


def survey(backend: Backend, sources: Sequence[Ids]) -> Slices[dict[str, dict[str, np.ndarray]]]:
    """Every score of every head on each sentence: [kind][score] is (sentences, layers, heads)."""
    found: dict[str, dict[str, list[np.ndarray]]] = {
        kind: {score: [] for score in score_names(kind)} for kind in backend.info.shapes
    }
    for done, source in enumerate(sources):
        yield done / len(sources)
        output = search(backend, source).ids if backend.info.translates else ()
        trace = record(backend, [source], [output], keep=(), logits=False)[0]
        for kind, scores in found.items():
            for score, so_far in scores.items():
                so_far.append(head_scores([trace.attention[kind]], score))
    return {
        kind: {score: np.stack(rows) for score, rows in scores.items()}
        for kind, scores in found.items()
    }


def mean_and_spread(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation over the first axis: the sentences that have a score."""
    applies = ~np.isnan(scores).any(axis=(1, 2))
    if not applies.any():
        return scores[0], scores[0]
    return scores[applies].mean(axis=0), scores[applies].std(axis=0)


def _row_scores(attention: AttentionMap, score: str) -> np.ndarray:
    """(layers, heads, rows), for the rows to which the score applies."""
    if score == "alignment":
        return _alignment(attention)
    weights = attention.weights
    query, key = np.ogrid[: weights.shape[2], : weights.shape[3]]
    # A decoder's first row can see only one key, so its weight says nothing about the head.
    has_choice = attention.allowed.any(axis=0).sum(axis=1) > 1
    if score == "entropy":  # in bits
        bits = np.stack([-(w * np.log2(w.clip(1e-30))).sum(axis=-1) for w in weights])
        return bits[..., has_choice]
    if score == "distance":  # in tokens
        distances = np.einsum("lhqk,qk->lhq", weights, abs(query - key).astype(np.float32))
        return np.asarray(distances[..., has_choice])
    ids = np.array([token.id for token in attention.keys])
    query_ids = np.array([token.id for token in attention.queries])[:, None]
    ends = key == len(ids) - 1
    if attention.keys[-1].special:  # a pair of sentences has one after each
        ends = (ids == ids[-1]) & ((key > 0) | ends)
    wanted = {
        "previous": key == query - 1,
        "next": key == query + 1,
        "self": key == query,
        "first": (key == 0) & (query >= 0),
        "last": ends & (query >= 0),
        "repeated": (ids == query_ids) & (key < query),  # an earlier copy of this token
        "induction": (np.roll(ids, 1) == query_ids) & (key > 0) & (key <= query),  # and after it
    }[score]
    on_wanted = np.einsum("lhqk,qk->lhq", weights, wanted.astype(np.float32))
    return np.asarray(on_wanted[..., wanted.any(axis=1) & has_choice])


def _alignment(cross: AttentionMap) -> np.ndarray:
    """For each source word, the most weight that any row which predicts a word gives it.

    A head that aligns visits every word in turn. One that stares at a single token scores low.
    """
    rows, words = (
        [i for i, token in enumerate(tokens) if not token.special and token.label[0].isalnum()]
        or list(range(len(tokens)))
        for tokens in (cross.following, cross.keys)
    )
    return np.asarray(cross.weights[:, :, rows].max(axis=2)[..., words])


def best_head(maps: Sequence[AttentionMap], score: str = "alignment") -> tuple[int, int]:
    scores = np.nan_to_num(head_scores(maps, score))
    layer, head = np.unravel_index(scores.argmax(), scores.shape)
    return int(layer), int(head)


def aligning_head(sentence: dict[str, Any]) -> tuple[int, int]:
    """The layer and head that best align one sentence of a training run's snapshot."""
    weights = np.array(sentence.get("cross") or sentence["decoder"])
    source, expected = (
        tuple(Token(0, label) for label in sentence[n]) for n in ("source", "expected")
    )
    return best_head([AttentionMap(weights, weights[:, 0] >= 0, expected, source, expected)])
