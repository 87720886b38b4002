"""Picks the heads and tokens that make a clear first example: a far link, or a mix of values."""

import numpy as np

from ..trace import AttentionMap


def strongest_far_link(attention: AttentionMap) -> tuple[int, int]:
    """The earlier and the later of two far words, between which some head has the most weight.

    Far is three quarters of the greatest distance between words. It needs two tokens or more.
    """
    is_word = np.array([not key.special and key.label[0].isalnum() for key in attention.keys])
    later, earlier = np.indices(attention.allowed.shape[1:])
    candidates = (earlier < later) & attention.allowed.any(axis=0)
    wishes = [is_word[earlier] & is_word[later]]
    if attention.following:  # a decoder's idle heads rest on its first token, whatever that is
        wishes.append(earlier > 0)
    for wish in wishes:
        if (candidates & wish).any():
            candidates &= wish
    distance = np.asarray(later - earlier)
    candidates &= 4 * distance >= 3 * distance[candidates].max()
    strongest = np.where(candidates, attention.weights.max(axis=(0, 1)), -1).argmax()
    return int(earlier.flat[strongest]), int(later.flat[strongest])


def strongest_head(attention: AttentionMap, query: int, key: int) -> tuple[int, int]:
    """The layer and the head in which this query gives this key the most weight."""
    return _best(attention.weights[:, :, query, key])


def mixing_head(attention: AttentionMap, query: int) -> tuple[int, int]:
    """The layer and the head in which this query takes much from two tokens, and not just one."""
    is_text = [not key.special for key in attention.keys]
    ranked = np.sort(attention.weights[:, :, query] * is_text, axis=-1)
    return _best(ranked[..., -2:].prod(axis=-1))


def _best(scores: np.ndarray) -> tuple[int, int]:
    layer, head = np.unravel_index(scores.argmax(), scores.shape)
    return int(layer), int(head)
