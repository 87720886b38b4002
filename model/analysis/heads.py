"""Which head does what: patterns in its weights, and what is lost without it."""

from collections.abc import Sequence

import numpy as np

from ..backends.backend import Backend
from ..decoding import Ids
from ..trace import AttentionMap, Trace, softmax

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


def _row_scores(attention: AttentionMap, score: str) -> np.ndarray:
    weights = attention.weights
    query, key = np.ogrid[: weights.shape[2], : weights.shape[3]]
    if score == "entropy":  # in bits
        return np.stack([-(w * np.log2(w.clip(1e-30))).sum(axis=-1) for w in weights])
    if score == "distance":  # in tokens
        return np.asarray(np.einsum("lhqk,qk->lhq", weights, abs(query - key).astype(np.float32)))
    if score == "alignment":
        return _alignment(attention)
    ids = np.array([token.id for token in attention.keys])
    query_ids = np.array([token.id for token in attention.queries])[:, None]
    wanted = {
        "previous": key == query - 1,
        "next": key == query + 1,
        "self": key == query,
        "first": (key == 0) & (query >= 0),
        "last": (key == len(ids) - 1) & (query >= 0),
        "repeated": (ids == query_ids) & (key < query),  # an earlier copy of this token
        "induction": (np.roll(ids, 1) == query_ids) & (key > 0) & (key <= query),  # and after it
    }[score]
    on_wanted = np.einsum("lhqk,qk->lhq", weights, wanted.astype(np.float32))
    return np.asarray(on_wanted[..., wanted.any(axis=1)])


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


def judged(backend: Backend, trace: Trace) -> list[int]:
    """The positions whose predictions count as the model's output."""
    if backend.info.translates:
        return list(range(len(trace.target)))
    if backend.info.has_decoder:  # each next token of the text, or the one after a lone token
        return list(range(max(1, len(trace.target) - 1)))
    mask = backend.mask_token
    return [i for i, token in enumerate(trace.source) if mask and token.id == mask.id]


def loss_against(backend: Backend, trace: Trace, intact: Trace) -> float:
    """Mean −log p, in `trace`, of the tokens that are right according to `intact`."""
    rows = judged(backend, intact)
    if intact.following:
        right = [intact.following[row].id for row in rows]
    else:
        right = intact.logits[rows].argmax(axis=-1).tolist()
    probabilities = softmax(trace.logits[rows].astype(np.float64))[range(len(rows)), right]
    return float(-np.log(probabilities.clip(1e-300)).mean())


def importance(backend: Backend, source: Ids, output: Ids, intact: Trace, head: str) -> float:
    """How much the loss rises when this head alone is switched off."""
    without = backend.run([source], [output], off=[head])[0]
    return loss_against(backend, without, intact) - loss_against(backend, intact, intact)
