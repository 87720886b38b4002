"""A matrix as a Plotly figure, which a notebook can show, change and save."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from plotly.graph_objects import Figure

from . import style
from .arrays import as_labels, as_matrix, as_visible
from .matrix import Scale, colour_range
from .style import Spec, plain

_MOST_LABELS = 130  # past this, only every n-th row or column is labelled
_MOST_NUMBERS = 12  # rows or columns in which a number still fits


def heatmap(
    values: ArrayLike,
    rows: Iterable[object] | None = None,
    columns: Iterable[object] | None = None,
    *,
    scale: Scale = "weight",
    allowed: ArrayLike | None = None,
    title: str = "",
    title_colour: str | None = None,
    row_title: str = "",
    column_title: str = "",
    limit: float | None = None,
    text: Sequence[Sequence[str]] | bool = True,
    height: int | None = None,
    colour_bar: bool = True,
    colours: tuple[str | None, str | None] = (None, None),
) -> Figure:
    """Draw a matrix. Rows or columns without labels are numbered.

    Args:
        scale: "weight" runs from 0 to 1, "signed" from −limit to limit, "positive" from 0 to limit.
        allowed: false on the cells to draw as masked.
        limit: by default the largest magnitude.
        text: what to write in the cells; True writes the values, if they fit.
        colours: of the row labels and of the column labels.
    """
    z = as_matrix(values).astype(np.float32)
    rows, columns = as_labels(rows, z.shape[0], "row"), as_labels(columns, z.shape[1], "column")
    visible = as_visible(allowed, z.shape)
    minus_infinity = np.isneginf(z)
    z[~visible | minus_infinity] = np.nan
    stops, low, limit = colour_range(scale, z[np.isfinite(z)], limit)
    cells: Spec = {
        "type": "heatmap",
        "z": z,
        "zmin": low,
        "zmax": limit,
        "colorscale": [[i / (len(stops) - 1), colour] for i, colour in enumerate(stops)],
        "showscale": colour_bar and scale != "mask",
        "colorbar": {"thickness": 10, "outlinewidth": 0, "xpad": 4, "tickfont": {"size": 12}},
        "hoverongaps": False,
        "hovertemplate": "%{y}<br>%{x}<br><b>%{z:.3f}</b><extra></extra>",
        "xgap": int(z.shape[1] <= (40 if columns else 16)),
        "ygap": int(z.shape[0] <= (40 if rows else 16)),
    }
    small = max(z.shape) <= _MOST_NUMBERS
    worded = not isinstance(text, bool)
    if text is True and small and scale != "mask":
        text = [[_number(value, limit) for value in row] for row in z.tolist()]
    if not isinstance(text, bool):
        cells |= {
            "text": [[plain(str(word)) for word in row] for row in text],
            "texttemplate": "%{text}",
        }
    data = [cells]
    if not visible.all():
        data.append(_hatching(visible))
    if minus_infinity.any() and small:
        y, x = np.nonzero(minus_infinity)
        data.append(
            {
                "type": "scatter",
                "mode": "text",
                "x": x.tolist(),
                "y": y.tolist(),
                "text": "−∞",
                "textfont": {"size": 12},
                "hoverinfo": "skip",
            }
        )

    shown_rows, shown_columns = (min(len(x or ()), _MOST_LABELS) for x in (rows, columns))
    needed = 16 * shown_rows + 120
    height = max(height or min(440, 130 + 40 * len(z)), needed if shown_rows > 8 else 0)
    cell_width = 70 if worded else 15
    label_room = 60 + 8 * max(map(len, rows or [""]))
    layout = style.layout(
        title,
        height,
        xaxis=_axis(columns, z.shape[1], column_title, colours[1], (-0.5, z.shape[1] - 0.5)),
        yaxis=_axis(rows, len(z), row_title, colours[0], (len(z) - 0.5, -0.5)),
        meta={"minWidth": label_room + cell_width * shown_columns},
    )
    if title_colour:
        layout["title"]["font"]["color"] = title_colour
    layout["xaxis"]["autotickangles"] = [0, -50, -90] if z.shape[1] <= 10 else [0, -90]
    return Figure({"data": data, "layout": layout})


def _number(value: float, limit: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:z.{2 if limit < 10 else 1 if limit < 100 else 0}f}".replace("-", "−")


def _axis(
    labels: Sequence[str] | None,
    count: int,
    title: str,
    colour: str | None,
    span: tuple[float, float],
) -> Spec:
    """Cells sit at whole numbers. As categories, repeated labels would merge into one."""
    spec = style.axis(title, colour, range=span, showgrid=False, zeroline=False, type="linear")
    if labels is None:
        return spec | {"visible": count > 1} | ({"dtick": 1} if count <= 8 else {})
    every = -(-count // _MOST_LABELS) if count > _MOST_LABELS else 1
    ticks = {
        "tickvals": list(range(0, count, every)),
        "ticktext": list(map(plain, labels[::every])),
    }
    return spec | ticks | {"tickfont": {"size": 15 if count <= 16 else 12}}


def _hatching(visible: np.ndarray) -> Spec:
    """One rectangle for each run of masked cells in a row."""
    edges = np.diff(np.pad(~visible, ((0, 0), (1, 1))).astype(int))
    x: list[float | None] = []
    y: list[float | None] = []
    starts, ends = np.argwhere(edges > 0).tolist(), np.argwhere(edges < 0).tolist()
    for (row, start), (_, end) in zip(starts, ends, strict=True):
        left, right, top, bottom = start - 0.5, end - 0.5, row - 0.5, row + 0.5
        x += [left, right, right, left, left, None]
        y += [top, top, bottom, bottom, top, None]
    pattern = {"shape": "/", "fgcolor": "#8a909c", "bgcolor": "rgba(138,144,156,0.12)", "size": 7}
    return {
        "type": "scatter",
        "name": "masked",
        "mode": "none",
        "x": x,
        "y": y,
        "fill": "toself",
        "fillpattern": pattern | {"solidity": 0.14},
        "hoverinfo": "skip",
    }
