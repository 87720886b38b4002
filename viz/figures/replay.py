"""A training run, replayed from its snapshots. `web/figures/replay.js` plays it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from . import charts, style
from .arrays import as_labels, as_matrix
from .payload import Drawing

_HEIGHT = 470


@dataclass(frozen=True)
class Frame:
    """One snapshot. It has its own labels, since a later stage may cut a sentence differently."""

    step: int
    translation: str
    weights: ArrayLike  # one head's cross attention, (rows, columns)
    rows: Sequence[str]
    columns: Sequence[str]


def training_replay(
    frames: Sequence[Frame],
    losses: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    stages: Mapping[float, str] | None = None,
    frame: int = 0,
    layer: int,
    head: int,
    step_title: str,
    loss_title: str,
) -> Drawing:
    """`losses` maps a name to (steps, values), and `stages` a stage's first step to its name."""
    starts = {
        max(step, 1): name for step, name in (stages or {}).items()
    }  # the axis is logarithmic
    marks = dict.fromkeys(starts, "")
    curve = charts.lines(
        losses, x_title=step_title, y_title=loss_title, log="x", marks=marks, height=_HEIGHT - 80
    )
    # Later stages crowd the right end, so their names stand before their lines, one below another.
    curve["layout"]["annotations"] = [
        {
            "text": f"{style.plain(name)} →",
            "x": math.log10(step),
            "y": 1 - 0.09 * i,
            "yref": "paper",
            "xanchor": "right",
            "yanchor": "top",
            "showarrow": False,
        }
        for i, (step, name) in enumerate(starts.items())
    ]
    header = {
        "frames": [_frame_header(each) for each in frames],
        "frame": frame,
        "curve": curve,
        "marker": style.SERIES[2],
        "kind": "cross",
        "layer": layer,
        "head": head,
        "height": _HEIGHT,
    }
    return Drawing("replay", header)


def _frame_header(frame: Frame) -> dict[str, object]:
    weights = as_matrix(frame.weights)
    return {
        "step": frame.step,
        "translation": frame.translation,
        "weights": weights,
        "rows": as_labels(frame.rows, weights.shape[0], "row"),
        "columns": as_labels(frame.columns, weights.shape[1], "column"),
    }
