"""Makes a drawing complete without a server, and its numbers quick to compress."""

from dataclasses import replace

import numpy as np

from ..figures.payload import Drawing
from ..lessons.common.lesson import Lesson

_MOST_WRITTEN = 200  # a larger matrix shows a number only when pointed at, with three decimals
_LEAST_RANGE = 0.25  # of its colours; below this, thousandths would show as bands


def prepared(drawing: Drawing, lesson: Lesson) -> Drawing:
    if drawing.view == "explorer" and not drawing.header["whole"]:
        return _with_every_head(drawing, lesson)
    if drawing.view == "matrix":
        values = drawing.header["values"]
        if values.size > _MOST_WRITTEN and drawing.header["high"] >= _LEAST_RANGE:
            return replace(drawing, header={**drawing.header, "values": _three_decimals(values)})
    return drawing


def byte_planes(content: bytes) -> bytes:
    """The first byte of every four, then the second, and so on. Like bytes then stand together."""
    return b"".join(content[start::4] for start in range(4))


def _three_decimals(values: np.ndarray) -> np.ndarray:
    """The nearest multiples of 1/1024, which read the same and whose last bits are all 0."""
    return np.round(np.round(values.astype(np.float64), 3) * 1024) / 1024


def _with_every_head(drawing: Drawing, lesson: Lesson) -> Drawing:
    """In the app, a large explorer fetches each head when it is clicked."""
    cells = lesson.files[drawing.header["id"]]
    made = (cells(layer, head) for layer, head in np.ndindex(drawing.header["shape"][:2]))
    heads = [head for head in made if isinstance(head, bytes)]
    thumbnails = drawing.body[len(heads[0]) :]
    return Drawing("explorer", {**drawing.header, "whole": True}, b"".join(heads) + thumbnails)
