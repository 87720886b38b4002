"""A query and a key as arrows in the plane of two features, which RoPE turns."""

import numpy as np

from . import style
from .style import Spec, plain


def turning(
    q: np.ndarray, k: np.ndarray, *, reach: float, title: str, axes: tuple[str, str], height: int
) -> Spec:
    """`q` and `k` are points. Each is drawn with the circle that it moves on."""
    data: list[Spec] = []
    circles: list[Spec] = []
    for name, point, colour in ("q", q, style.QUERY), ("k", k, style.KEY):
        radius = float(np.linalg.norm(point))
        corners = {"x0": -radius, "y0": -radius, "x1": radius, "y1": radius}
        circles.append({"type": "circle", **corners, "line": {"color": colour, "dash": "dot"}})
        data.append(
            {
                "type": "scatter",
                "mode": "lines+markers+text",
                "name": plain(name),
                "x": [0, float(point[0])],
                "y": [0, float(point[1])],
                "text": ["", name],
                "textposition": "top center" if point[1] > 0 else "bottom center",
                "textfont": {"size": 22},
                "line": {"color": colour, "width": 4},
                "marker": {"symbol": "arrow", "angleref": "previous", "size": 18},
                "hovertemplate": "%{x:.2f}, %{y:.2f}<extra></extra>",
            }
        )
    span: Spec = {"range": (-reach, reach), "constrain": "domain"}
    xaxis, yaxis = style.axis(axes[0], **span), style.axis(axes[1], **span, scaleanchor="x")
    layout = style.layout(title, height, xaxis=xaxis, yaxis=yaxis, shapes=circles)
    return {"data": data, "layout": layout}
