"""The grid of every head, as the attention and heads pages show it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import streamlit as st

from attention_lab.model import Backend
from attention_lab.model.analysis import maps
from attention_lab.model.decoding import Ids
from attention_lab.model.trace import AttentionMap
from attention_lab.viz.figures.explorer import Explorer

from . import cache, draw, pickers, state, weights
from .lesson import NOTHING, run

ACROSS_HEADS = {"mean": maps.mean_of_heads, "max": maps.max_of_heads, "rollout": maps.rollout}


@dataclass(frozen=True)
class Lens:
    """One way to look at a trace's weights."""

    kind: str
    show: str = "each"
    norms: bool = False
    words: bool = False
    plain: bool = False


def _seen(backend: Backend, source: Ids, output: Ids, lens: Lens) -> AttentionMap:
    raw = run(backend, source, output, NOTHING, False).attention[lens.kind]
    seen: AttentionMap = raw
    if lens.norms:
        layers = range(len(raw.weights))
        seen = maps.norm_weighted(raw, [backend.output_projection(lens.kind, n) for n in layers])
    if lens.show == "rollout":  # it needs rows and columns that are the same tokens
        seen = maps.rollout(seen)
    if lens.words:
        seen = maps.merge_words(seen)
    if lens.show in ("mean", "max"):
        seen = ACROSS_HEADS[lens.show](seen)
    return maps.hide_special(seen) if lens.plain else seen


@cache.shared
def explorer(backend: Backend, source: Ids, output: Ids, lens: Lens, language: str) -> Explorer:
    """`language` is the visitor's: it keeps the cache from mixing up the labels."""
    seen = _seen(backend, source, output, lens)
    return Explorer(seen.weights, seen.allowed, seen.rows, seen.columns, pickers.words(lens.kind))


def explore(
    view: Explorer, default: tuple[int, int], scores: np.ndarray | None = None, sort: bool = False
) -> Callable[[], np.ndarray]:
    """Draw every head. Returns a function for the weights of the one that is open by then.

    A click reruns only the fragment, which holds the weights and so never needs the model.
    """
    layers, heads = view.weights.shape[:2]
    layer = head = 0

    @st.fragment
    def open_chosen_head() -> None:
        nonlocal layer, head
        layer = state.number("layer", 0, layers - 1, default[0])
        head = state.number("head", 0, heads - 1, default[1]) if heads > 1 else 0
        payload = view.payload(layer, head, scores=scores, sort=sort, source=weights.offer(view))
        draw.view("explorer", payload)
        state.finish_fragment()

    open_chosen_head()
    return lambda: view.weights[layer, head]
