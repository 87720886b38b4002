"""Vectors in a plane: word arithmetic as arrows, and a shift in position as a rotation."""

from collections.abc import Sequence

import numpy as np

from . import style
from .style import Spec, plain


def _arrow(start: np.ndarray, end: np.ndarray, colour: str) -> Spec:
    ends = {"ax": start[0], "ay": start[1], "x": end[0], "y": end[1]}
    return {
        **{name: float(value) for name, value in ends.items()},
        **{"axref": "x", "ayref": "y", "text": "", "standoff": 5, "startstandoff": 5},
        **{"arrowcolor": colour, "arrowhead": 2, "arrowwidth": 2.5},
    }


def _points(points: np.ndarray, labels: Sequence[str], colour: str, **options: object) -> Spec:
    return {
        "type": "scatter",
        "mode": "markers+text",
        "x": points[:, 0].tolist(),
        "y": points[:, 1].tolist(),
        "text": list(map(plain, labels)),
        "textposition": "top center",
        "textfont": {"size": 17},
        "marker": {"color": colour, "size": 11},
        "hovertemplate": "%{text}<extra></extra>",
        "cliponaxis": False,
        **options,
    }


def _clear_sides(points: np.ndarray) -> list[str]:
    """For each label, the side of its point that faces away from the nearest other point."""
    gaps = points[:, None] - points[None]
    distances = np.linalg.norm(gaps, axis=-1) + np.diag(np.full(len(points), np.inf))
    away = gaps[range(len(points)), distances.argmin(axis=1)]
    return [
        ("top center" if dy >= 0 else "bottom center")
        if abs(dy) >= abs(dx) / 2
        else ("middle right" if dx > 0 else "middle left")
        for dx, dy in away
    ]


def arrows(
    words: Sequence[str],
    points: np.ndarray,
    total: np.ndarray,
    moves: Sequence[tuple[np.ndarray, np.ndarray]],
    *,
    title: str,
    total_label: str,
    height: int = 400,
) -> Spec:
    """Words in a plane, the point that a sum reaches, and arrows from start to end."""
    everything = np.vstack([points, total])
    sides = _clear_sides(everything)
    star = {"color": style.SECOND, "size": 17, "symbol": "star"}
    data = [
        _points(points, words, style.MAIN, textposition=sides[:-1]),
        _points(total[None], [total_label], style.SECOND, textposition=sides[-1], marker=star),
    ]
    low, high = everything.min(axis=0), everything.max(axis=0)
    room = 0.2 * (high - low).max() + 1e-6
    xaxis, yaxis = (
        style.axis(range=(a - room, b + room), showticklabels=False, zeroline=False)
        for a, b in zip(low.tolist(), high.tolist(), strict=True)
    )
    notes = [_arrow(start, end, style.SECOND) for start, end in moves]
    layout = style.layout(title, height, xaxis=xaxis, yaxis=yaxis, annotations=notes)
    return {"data": data, "layout": layout}


def rotations(
    starts: np.ndarray,
    ends: np.ndarray,
    labels: Sequence[str],
    *,
    title: str,
    x_title: str,
    y_title: str,
) -> Spec:
    """Pairs of points on the unit circle, each with its wedge and with a label at its start."""
    turn = np.linspace(0, 2 * np.pi, 100)
    circle = {"x": np.sin(turn), "y": np.cos(turn), "line": {"color": "#8886"}, "hoverinfo": "skip"}
    data: list[Spec] = [{"type": "scatter", "mode": "lines", **circle}]
    notes = []
    for i, (start, end) in enumerate(zip(starts, ends, strict=True)):
        colour, pair = style.SERIES[i], np.array([start, end])
        wedge = {"x": [0, *pair[:, 0].tolist(), 0], "y": [0, *pair[:, 1].tolist(), 0]}
        fill = {"fill": "toself", "fillcolor": colour, "opacity": 0.25, "hoverinfo": "skip"}
        data.append({"type": "scatter", "mode": "none", **wedge, **fill})
        data.append(
            _points(pair, ["", ""], colour, hovertemplate="%{x:.3f}, %{y:.3f}<extra></extra>")
        )
        outwards = "top" if start[1] > 0 else "bottom"
        outwards += " center" if abs(start[0]) < 0.3 else " right" if start[0] > 0 else " left"
        text = {"mode": "text", "textposition": outwards, "textfont": {"size": 17}}
        two_lines = plain(labels[i]).replace(" ", "<br>", 1 if len(labels[i]) > 9 else 0)
        data.append(_points(1.08 * start[None], [], colour, text=[two_lines], **text))
        notes.append(_arrow(start, end, colour))
    xaxis = style.axis(x_title, range=(-1.7, 1.7), constrain="domain")
    yaxis = style.axis(y_title, range=(-1.2, 1.45), constrain="domain", scaleanchor="x")
    layout = style.layout(title, 430, xaxis=xaxis, yaxis=yaxis, annotations=notes)
    return {"data": data, "layout": layout}
