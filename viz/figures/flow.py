"""Figure 1 of the paper, filled with one sentence's numbers. `flow.js` draws and plays it."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .payload import Drawing

SPEEDS = (0.5, 1, 2, 4)

# These are printed as numbers that may be large. Half precision is enough for the rest.
_EXACT = ("scores", "scale", "bias")
_LARGEST_HALF = float(np.finfo(np.float16).max)


@dataclass(frozen=True)
class Bars:
    """The candidates for one position, likeliest first."""

    position: int
    ids: Sequence[int]
    labels: Sequence[str]
    logits: Sequence[float]
    log_totals: Sequence[float]  # the softmax's log-denominator at each temperature
    chosen: int  # an index into the candidates
    text: str  # what the chosen one adds to the output


def flow(
    arrays: Mapping[str, np.ndarray],
    tokens: Mapping[str, Sequence[str]],
    bars: Sequence[Bars],
    *,
    facts: Mapping[str, Any],
    words: Mapping[str, str],
    opening: Mapping[str, Any],
) -> Drawing:
    """`tokens` has the labels of each stack, and `facts` describes the model and this pass.

    `opening` holds the choices that the picture starts from, by their names in the URL.
    """
    body, places = bytearray(), {}
    for name, array in arrays.items():
        if name.endswith(_EXACT):
            numbers = array.astype("<f4")
        else:
            numbers = (
                np.asarray(array, np.float32).clip(-_LARGEST_HALF, _LARGEST_HALF).astype("<f2")
            )
        places[name] = {"offset": len(body), "bytes": numbers.itemsize, "shape": array.shape}
        body += numbers.tobytes()
    header = {
        "id": zlib.crc32(body + repr(bars).encode()),
        "height": 560,
        "speeds": SPEEDS,
        "arrays": places,
        "tokens": {stack: list(labels) for stack, labels in tokens.items()},
        "bars": [vars(each) for each in bars],
        "facts": dict(facts),
        "words": dict(words),
        "opening": dict(opening),
    }
    return Drawing("flow", header, bytes(body))
