"""Matrices and charts side by side, played frame by frame by `film.js`."""

from collections.abc import Sequence
from dataclasses import dataclass

from .payload import Drawing
from .style import Spec


@dataclass(frozen=True)
class Still:
    """One frame. Every frame has the same kinds of panel, and no matrix has masked cells."""

    caption: str
    panels: Sequence[Drawing | Spec]


def film(stills: Sequence[Still], step: int, *, widths: Sequence[float], height: int) -> Drawing:
    """It opens at `step`. `widths` are the panels' shares of the page."""
    frames = [
        {
            "caption": still.caption,
            "panels": [
                panel.header if isinstance(panel, Drawing) else {"figure": panel}
                for panel in still.panels
            ],
        }
        for still in stills
    ]
    return Drawing("film", {"frames": frames, "step": step, "widths": widths, "height": height})
