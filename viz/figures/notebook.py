"""The pages' figures as Plotly objects, which a notebook can show, change and save."""

import functools
from collections.abc import Callable
from typing import ParamSpec

from plotly.graph_objects import Figure

from . import heatmaps
from .style import Spec

P = ParamSpec("P")


def _as_object(draw: Callable[P, Spec]) -> Callable[P, Figure]:
    @functools.wraps(draw)
    def figure(*args: P.args, **kwargs: P.kwargs) -> Figure:
        return Figure(draw(*args, **kwargs))

    return figure


heatmap = _as_object(heatmaps.heatmap)
