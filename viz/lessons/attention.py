"""Every head at a glance, one in detail, and two side by side."""

from collections.abc import Callable

import numpy as np
import streamlit as st

from attention_lab.model import Trace
from attention_lab.model.analysis import maps
from attention_lab.model.store import export
from attention_lab.viz.figures.explorer import Explorer
from attention_lab.viz.figures.offline import trace_page
from attention_lab.viz.shell import draw, pickers, texts, widgets
from attention_lab.viz.shell.exploring import ACROSS_HEADS, Lens, explore, explorer
from attention_lab.viz.shell.lesson import Lesson, Page

t = texts.scope("attention")

FORMULA = (
    r"\mathrm{Attention}(Q, K, V) = \mathrm{softmax}\!\left(\frac{QK^\top}{\sqrt{d_k}}\right) V"
)
_MOST_AS_TEXT = 5_000_000  # weights in a JSON or HTML download


def formula(lesson: Lesson) -> str:
    if lesson.info.scaled:
        return FORMULA
    return r"\mathrm{Attention}(Q, K, V) = \mathrm{softmax}(QK^\top + B)\, V"


def every_head(lesson: Lesson) -> None:
    with widgets.row():
        kind = pickers.kind(lesson.info)
        label = lesson.info.by_family("target", "continuation", "second")
        target = widgets.text("target", t(label), placeholder=t(f"{label}_hint"))
        with st.popover(t("options")):
            shows = ["each", "mean", "max"] + ["rollout"] * (kind != "cross")
            show = widgets.tabs("show", t("show"), {name: t(name) for name in shows})
            lens = Lens(
                kind, show, *(widgets.toggle(name, t(name)) for name in ("norms", "words", "plain"))
            )
        downloads = st.popover(t("download"))
    trace = lesson.trace(target)
    view = explorer(lesson.backend, *lesson.ids(target), lens, st.session_state["language"])
    opened = explore(view, pickers.telling_head(trace, kind))

    changes = [show] * (show != "each") + [
        n for n in ("norms", "words", "plain") if getattr(lens, n)
    ]
    for change in changes:
        draw.say(t(f"{change}_means"), "small")
    with downloads:
        _downloads(trace, view, opened)
    used: list[Callable[..., object]] = [ACROSS_HEADS[show]] if show != "each" else []
    used += [maps.norm_weighted] * lens.norms
    lesson.explain(formula(lesson), *lesson.backend.code("attention"), *used)


def _downloads(trace: Trace, view: Explorer, opened: Callable[[], np.ndarray]) -> None:
    """Each file is made only when its button is pressed."""
    words = texts.table("explorer")
    too_large = sum(a.weights.size for a in trace.attention.values()) > _MOST_AS_TEXT
    files: dict[str, Callable[[], str | bytes]] = {
        "csv": lambda: export.to_csv(opened(), view.rows, view.columns),
        "json": lambda: export.to_json(trace),
        "npz": lambda: export.to_npz(trace),
        "html": lambda: trace_page(trace, words).html,
    }
    for ending, make in files.items():
        disabled = too_large and ending in ("json", "html")
        name = f"attention.{ending}"
        st.download_button(
            t(ending), make, name, on_click="ignore", disabled=disabled, width="stretch"
        )
    if too_large:
        draw.say(t("too_large"), "small")


def compare(lesson: Lesson) -> None:
    with widgets.row():
        kind = pickers.kind(lesson.info)
        other = widgets.text("other", t("other"), placeholder=t("other_hint"))
    second = Lesson(lesson.backend, other) if other.strip() else lesson
    for column, side, suffix in zip(st.columns(2), (lesson, second), ("", "2"), strict=True):
        with column:
            trace = side.trace()
            with widgets.row():
                if not suffix:
                    first = layer, head = pickers.head(trace, kind)
                else:  # the same head on another sentence, or else its neighbour on this one
                    heads = lesson.info.shapes[kind][1]
                    default = first[0], (first[1] + (second is lesson)) % heads
                    layer, head = pickers.head(trace, kind, suffix, default)
            draw.figure(
                f"side{suffix}",
                pickers.head_figure(trace.attention[kind], kind, layer, head, height=420),
            )
    lesson.explain(formula(lesson), *lesson.backend.code("attention"))


PAGE = Page(
    views={"all": every_head, "compare": compare},
    tries=(
        {"kind": "decoder"},
        {"view": "compare", "text": "The dog likes the cat.", "other": "The cat likes the dog."},
    ),
)
