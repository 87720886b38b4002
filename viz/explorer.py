"""Every head in a grid, with one opened as a heatmap and as lines. `web/explorer.js` draws it."""

import functools
import uuid
from collections.abc import Mapping, Sequence

import numpy as np

from . import style
from .heatmaps import heatmap
from .payload import figure_json, pack

_THUMBNAIL = 40  # cells a side
_SEND_ALL = 600_000  # weights; past this the browser gets the chosen head alone


class Explorer:
    """`weights` is (layers, heads, queries, keys), and `allowed` is (layers, queries, keys)."""

    def __init__(
        self,
        weights: np.ndarray,
        allowed: np.ndarray,
        rows: Sequence[str],
        columns: Sequence[str],
        words: Mapping[str, str],
    ) -> None:
        self.weights, self.allowed = weights, allowed
        self.rows, self.columns = rows, columns
        figure = heatmap(
            weights[0, 0],
            rows,
            columns,
            allowed=allowed.any(axis=0),
            title=" ",
            row_title=words["queries"],
            column_title=words["keys"],
            height=450,
            colours=(style.QUERY, style.KEY),
        )
        figure.data[0].z = None  # the browser fills in the chosen head
        thumbnails = (_shrink(weights) * 254).round().astype(np.uint8)
        thumbnails[np.broadcast_to(~_shrink(allowed)[:, None], thumbnails.shape)] = 255
        self._thumbnails = thumbnails.tobytes()
        self._header = {
            "id": uuid.uuid4().hex,
            "shape": weights.shape,
            "thumbnail": thumbnails.shape[2:],
            "rows": list(rows),
            "columns": list(columns),
            "figure": figure_json(figure),
            "words": dict(words),
        }

    def payload(
        self,
        layer: int = 0,
        head: int = 0,
        *,
        whole: bool = False,
        scores: np.ndarray | None = None,
        sort: bool = False,
    ) -> bytes:
        """`scores`, (layers, heads), colour the grid and may sort it. `whole` sends every head."""
        whole = whole or self.weights.size <= _SEND_ALL
        weights = self.weights if whole else self.weights[layer, head]
        allowed = self.allowed[:, None] if whole else self.allowed[layer]
        # 65535 marks a masked cell, as 255 does in a thumbnail.
        cells = np.where(allowed, (weights * 65534).round().astype("<u2"), np.uint16(65535))
        header = self._header | {
            "chosen": [layer, head],
            "whole": whole,
            "scores": None if scores is None else scores.ravel().tolist(),
            "sort": sort,
        }
        return pack("explorer", header, cells.tobytes() + self._thumbnails)


def _shrink(maps: np.ndarray) -> np.ndarray:
    """Each cell of a thumbnail shows the largest of the cells that it covers."""
    for axis in (-2, -1):
        if (size := maps.shape[axis]) > _THUMBNAIL:
            starts = np.arange(_THUMBNAIL) * size // _THUMBNAIL
            widest = -(-size // _THUMBNAIL)
            ends = np.append(starts[1:], size) - 1
            slices = (maps.take(np.minimum(starts + i, ends), axis) for i in range(widest))
            maps = functools.reduce(np.maximum, slices)
    return maps
