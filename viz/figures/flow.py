"""The flow: Figure 1 of the paper, filled with one sentence's numbers. `web/flow/` plays it."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
    outputs: Sequence[float] = ()  # in place of the logits, where no softmax is taken


# How far the computation has got: a block, and the share of it that is done. The blocks are
# "input", "0.self", "0.self.add", "0.cross", "0.cross.add", "0.ffn", "0.ffn.add", …, and "top".
Height = tuple[str, float]


@dataclass(frozen=True)
class Beat:
    """One motion of the film, with its caption. What is None stays as the beat before left it."""

    name: str  # of the moment, for `at=` in the URL
    caption: str  # a key in assets/text/*/flow.toml
    seconds: float
    stack: str
    step: int = 0  # which run of the decoder
    begin: Height | None = None
    reach: Height | None = None
    blanks: Mapping[str, object] = field(default_factory=dict)  # what fills the caption
    act: str | None = None  # a motion outside the blocks, such as "handover"
    only: int | None = None  # the one token that moves
    done: int | None = None  # a token that has moved already
    unfold: int | None = None  # the layer that is drawn large; -1 for the input
    close_up: bool | None = None  # whether the encoder has the stage to itself
    chapter: str | None = None  # that begins here
    quick: bool = False  # it does not wait for its caption to be read


def flow(
    arrays: Mapping[str, np.ndarray],
    tokens: Mapping[str, Sequence[str]],
    bars: Sequence[Bars],
    script: Sequence[Beat],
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
        "script": [
            {name: value for name, value in vars(beat).items() if value is not None}
            for beat in script
        ],
        "facts": dict(facts),
        "words": dict(words),
        "opening": dict(opening),
    }
    return Drawing("flow", header, bytes(body))
