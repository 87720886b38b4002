"""Line and bar charts."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from . import style
from .style import Spec, plain

_LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}
# Series differ in these as well as in colour.
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_PATTERNS = ("", "/", ".", "x", "-", "|")
_STRIPES = {"fillmode": "overlay", "fgcolor": "#fff", "fgopacity": 0.35, "solidity": 0.2}


def _nth(options: Sequence[str], i: int) -> str:
    return options[i % len(options)]


def _chart(data: list[Spec], title: str, height: int, xaxis: Spec, yaxis: Spec) -> Spec:
    layout = style.layout(title, height, xaxis=xaxis, yaxis=yaxis)
    if len(data) > 1:
        layout |= {"showlegend": True, "legend": _LEGEND}
        layout["margin"]["t"] += 28
    return {"data": data, "layout": layout}


def lines(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    title: str = "",
    x_title: str = "",
    y_title: str = "",
    log: str = "",
    marks: Mapping[float, str] | None = None,
    x_range: tuple[float, float] | None = None,
    y_range: tuple[float, float] | None = None,
    height: int = 380,
) -> Spec:
    """`series` maps a name to (x, y). `log` holds "x", "y" or both. `marks` are upright lines."""
    data = [
        {
            "type": "scatter",
            "mode": "lines+markers" if np.size(x) <= 20 else "lines",
            "name": plain(name),
            "x": np.asarray(x, np.float32),
            "y": np.asarray(y, np.float32),
            "line": {"color": _nth(style.SERIES, i), "dash": _nth(_DASHES, i), "width": 2.5},
            "hovertemplate": "%{x:.4~g}, <b>%{y:.4~g}</b><extra></extra>",
        }
        for i, (name, (x, y)) in enumerate(series.items())
    ]
    xaxis, yaxis = (
        style.axis(text, range=span)
        | ({"type": "log", "dtick": 1, "exponentformat": "power"} if name in log else {})
        for name, text, span in (("x", x_title, x_range), ("y", y_title, y_range))
    )
    spec = _chart(data, title, height, xaxis, yaxis)
    spec["layout"]["shapes"] = [
        {
            "type": "line",
            **{"x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"},
            "line": {"color": style.MUTED, "dash": "dash", "width": 2},
            "label": {
                "text": plain(label),
                "textposition": "end",
                "textangle": 0,
                "xanchor": "left",
                "yanchor": "top",
            },
        }
        for x, label in (marks or {}).items()
    ]
    return spec


def bars(
    labels: Sequence[str],
    series: Mapping[str, ArrayLike],
    *,
    title: str = "",
    label_title: str = "",
    value_title: str = "",
    sideways: bool = False,
    value_format: str = ".2f",
    value_range: tuple[float, float] | None = None,
    numbers: bool = True,
    highlight: int | None = None,
    height: int = 360,
) -> Spec:
    """One bar for each label and series. Sideways, they read from the top down.

    The axis covers `value_range`, and grows to show any bar that lies outside it.
    """
    place, value = ("y", "x") if sideways else ("x", "y")
    picked = [style.SECOND if i == highlight else style.MAIN for i in range(len(labels))]
    striped = [_PATTERNS[i == highlight] for i in range(len(labels))]
    data: list[Spec] = [
        {
            "type": "bar",
            "name": plain(name),
            "orientation": "h" if sideways else "v",
            place: list(range(len(labels))),
            value: np.asarray(values, np.float32),
            "marker": {
                "color": _nth(style.SERIES, i) if highlight is None else picked,
                "pattern": {
                    "shape": _nth(_PATTERNS, i) if highlight is None else striped,
                    **_STRIPES,
                },
            },
            "texttemplate": f"%{{{value}:{value_format}}}" if numbers and len(labels) <= 20 else "",
            "textangle": 0,
            "constraintext": "none",  # or Plotly shrinks the numbers to fit their bars
            "cliponaxis": False,
            "hovertemplate": f"%{{{place}}}<br><b>%{{{value}:{value_format}}}</b><extra></extra>",
        }
        for i, (name, values) in enumerate(series.items())
    ]
    ticks: Spec = {"tickvals": list(range(len(labels))), "ticktext": list(map(plain, labels))}
    places = style.axis(label_title, **ticks, showgrid=False, zeroline=False, tickfont={"size": 15})
    values = style.axis(value_title, range=_covering(value_range, series))
    if value_format.endswith("%"):
        values["tickformat"] = ".3~%"
    if sideways:
        places |= {"range": (len(labels) - 0.5, -0.5), "ticklabelstandoff": 4}
        return _chart(data, title, max(height, 22 * len(labels) + 80), values, places)
    spec = _chart(data, title, height, places, values)
    spec["layout"]["meta"] = {"minWidth": 60 + 18 * len(labels)}
    return spec


def _covering(
    span: tuple[float, float] | None, series: Mapping[str, ArrayLike]
) -> tuple[float, float] | None:
    """`span`, widened where a bar would be cut off, with room for the number at its end."""
    if span is None:
        return None
    values = np.concatenate([np.ravel(each) for each in series.values()])
    low, high = span
    least, most = np.nanmin(np.append(values, low)), np.nanmax(np.append(values, high))
    room = 0.15 * (most - least)
    return float(least - room if least < low else low), float(most + room if most > high else high)
