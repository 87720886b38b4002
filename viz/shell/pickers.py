"""Choosing a head or a token, and drawing one head, the same way on every page."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from attention_lab.model import Trace
from attention_lab.model.analysis.heads import best_head
from attention_lab.model.backends.architecture import Architecture
from attention_lab.model.backends.loading import BUNDLED
from attention_lab.model.text.tokens import Token
from attention_lab.model.trace import AttentionMap
from attention_lab.viz.figures import style
from attention_lab.viz.figures.heatmaps import heatmap
from attention_lab.viz.figures.offline import axis_words
from attention_lab.viz.figures.style import Spec

from . import models, texts, widgets

t = texts.scope("common")


def kind(info: Architecture, default: str = "cross") -> str:
    kinds = {kind: texts.table("explorer")[kind] for kind in info.shapes}
    return widgets.tabs("kind", t("kind"), kinds, default if default in kinds else None)


def telling_head(trace: Trace, kind: str) -> tuple[int, int]:
    """A head worth a first look: the best at aligning, or at finding the previous token."""
    if kind == "cross" and trace.model == BUNDLED:  # measured against known translations
        measured = models.measurements()["alignment"]
        return measured["layer"], measured["head"]
    return best_head([trace.attention[kind]], "alignment" if kind == "cross" else "previous")


def head(
    trace: Trace, kind: str, suffix: str = "", default: tuple[int, int] | None = None
) -> tuple[int, int]:
    layers, heads = trace.attention[kind].weights.shape[:2]
    layer, head = default or telling_head(trace, kind)
    return (
        widgets.index(f"layer{suffix}", t("layer"), layers, layer),
        widgets.index(f"head{suffix}", t("head"), heads, head),
    )


def token(tokens: Sequence[Token] | Sequence[str], label: str, default: int = 1) -> int:
    names = {i: f"{i}  {getattr(each, 'label', each)}" for i, each in enumerate(tokens)}
    return widgets.select("token", label, names, min(default, len(names) - 1), width=250)


def words(kind: str) -> dict[str, str]:
    return axis_words(texts.table("explorer"), kind)


def head_name(kind: str, layer: int, head: int) -> str:
    return t("head_name", kind=texts.table("explorer")[kind], layer=layer, head=head)


def attention_figure(
    attention: AttentionMap, kind: str, values: np.ndarray, title: str, **more: Any
) -> Spec:
    """Any (queries, keys) matrix, with that attention's labels."""
    options: dict[str, Any] = {
        "title": title,
        "row_title": words(kind)["queries"],
        "column_title": words(kind)["keys"],
        "colours": (style.QUERY, style.KEY),
        **more,
    }
    return heatmap(values, attention.rows, attention.columns, **options)


def head_figure(
    attention: AttentionMap, kind: str, layer: int, head: int, title: str = "", **more: Any
) -> Spec:
    title = title or head_name(kind, layer, head)
    weights, allowed = attention.weights[layer, head], attention.allowed[layer]
    return attention_figure(attention, kind, weights, title, allowed=allowed, **more)
