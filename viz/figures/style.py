"""Colours and layout that every figure shares."""

import html
import unicodedata
from typing import Any

QUERY, KEY, VALUE = "#d9730d", "#0f9488", "#9b59d0"
MAIN, SECOND, MUTED = "#3b6fe0", "#d6456b", "#8a909c"
SERIES = (MAIN, SECOND, "#b8930a", MUTED, "#2aa4cf", "#6d9a2b")

# Both vary in lightness, and neither sets red against green.
SEQUENTIAL = ("#f4f7fd", "#b5ccf5", "#6b98e8", "#2f5fcb", "#14246e")
DIVERGING = ("#1d5fa8", "#8dbbe0", "#f6f6f6", "#f0a287", "#b3202f")

# A Plotly figure, or a part of one. Plotly's classes would take ten times as long to check these
# as it takes to make them, so the tests do the checking.
Spec = dict[str, Any]


def directed(label: str) -> str:
    """Gives each side of "fed → next" its own direction, so that Hebrew cannot swap the two."""
    if " → " not in label or not {"R", "AL"} & set(map(unicodedata.bidirectional, label)):
        return label
    return " → ".join(f"\u2068{token}\u2069" for token in label.split(" → "))


def plain(text: str) -> str:
    """Plotly reads `<s>` and `<a href>` as markup; this keeps them as text."""
    return html.escape(directed(text), quote=False)


def axis(title: str = "", colour: str | None = None, **options: Any) -> Spec:
    font = {"size": 15} | ({"color": colour} if colour else {})
    title_spec = {"text": plain(title), "font": font, "standoff": 8}
    shared = {
        "automargin": True,
        "exponentformat": "none",
        "gridcolor": "#8884",
        "zerolinecolor": "#8888",
    }
    return {"title": title_spec, **shared, **options}


def layout(title: str, height: int, **options: Any) -> Spec:
    heading = {"text": f"<b>{plain(title)}</b>", "font": {"size": 16}, "x": 0, "xanchor": "left"}
    return {
        "template": {"layout": {"font": {"size": 15}}},
        "title": heading | {"y": 1, "yanchor": "top", "pad": {"t": 6, "l": 2}},
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 34 if title else 12, "b": 8},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "minreducedheight": 16,
        "showlegend": False,
        "dragmode": False,  # a finger on a figure scrolls the page
        **options,
    }
