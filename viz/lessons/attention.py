"""Every head at a glance, one in detail, and two side by side."""

from functools import partial

from ...model import Trace
from ...model.analysis import maps
from ...model.store import export
from ..figures.explorer import Explorer
from ..figures.offline import trace_page
from .common import formulas, pickers
from .common.course import BUNDLED
from .common.head_grid import ACROSS_HEADS, Lens, explore, explorer
from .common.lesson import Lesson
from .common.page import Page

_MOST_AS_TEXT = 5_000_000  # weights in a JSON or HTML download


def every_head(lesson: Lesson) -> None:
    t = lesson.t
    with lesson.row():
        kind = pickers.kind(lesson)
        target = pickers.target(lesson)
        with lesson.popover(t("options")):
            lens = _lens(lesson, kind)
        downloads = lesson.popover(t("download"))
    trace = lesson.trace(target)
    view = explorer(lesson, lesson.ids(target), lens)
    layer, head = explore(lesson, view, pickers.telling_head(lesson, trace, kind))
    if lens.show != "each":
        lesson.reword(look="look_at_layers")
    elif lens.plain:
        lesson.reword(look="look_at_words")
    if kind == "decoder" and not lesson.info.causal:
        lesson.reword(note="no_mask_note")
    for change in lens.changes():
        lesson.say(t(f"{change}_means"), small=True)
    with downloads:
        _downloads(lesson, trace, view, layer, head)

    code = lesson.backend.code("attention")
    if lens.show != "each":
        code = [*code, ACROSS_HEADS[lens.show]]
    if lens.norms:
        code = [*code, maps.norm_weighted]
    lesson.explain(formulas.attention(lesson.info, kind), *code)


def _lens(lesson: Lesson, kind: str) -> Lens:
    t, shows = lesson.t, ["each", "mean", "max"]
    if kind != "cross":
        shows.append("rollout")
    return Lens(
        kind,
        show=lesson.tabs("show", t("show"), {name: t(name) for name in shows}),
        norms=lesson.toggle("norms", t("norms")),
        words=lesson.toggle("words", t("words")),
        plain=lesson.toggle("plain", t("plain")),
    )


def _downloads(lesson: Lesson, trace: Trace, view: Explorer, layer: int, head: int) -> None:
    t = lesson.t
    too_large = sum(each.weights.size for each in trace.attention.values()) > _MOST_AS_TEXT

    def offline_page() -> str:
        return trace_page(trace, lesson.language, chosen=view, layer=layer, head=head).html

    one_map = partial(export.to_csv, view.weights[layer, head], view.rows, view.columns)
    lesson.download(t("csv"), f"{view.kind}-layer-{layer}-head-{head}.csv", one_map)
    lesson.download(t("json"), "attention.json", partial(export.to_json, trace), disabled=too_large)
    lesson.download(t("npz"), "attention.npz", partial(export.to_npz, trace))
    lesson.download(t("html"), "attention.html", offline_page, disabled=too_large)
    if too_large:
        lesson.say(t("too_large"), small=True)


def compare(lesson: Lesson) -> None:
    t = lesson.t
    with lesson.row():
        kind = pickers.kind(lesson)
        target = pickers.target(lesson)
        other = lesson.text_box("other", t("other"), placeholder=t("other_hint"))
    left, right = lesson.columns(1, 1)
    with left:
        trace = lesson.trace(target)
        with lesson.row():
            layer, head = pickers.head(lesson, trace, kind)
        lesson.figure("side", pickers.head_figure(trace, kind, layer, head, height=420))
    with right:
        if other.strip():  # the same head on the other sentence
            trace = lesson.trace(text=other)
        else:  # or else its neighbour on this one
            head = (head + 1) % lesson.info.shapes[kind][1]
        with lesson.row():
            layer, head = pickers.head(lesson, trace, kind, suffix="2", default=(layer, head))
        lesson.figure("side2", pickers.head_figure(trace, kind, layer, head, height=420))
    lesson.explain(formulas.attention(lesson.info, kind), *lesson.backend.code("attention"))


PAGE = Page(
    views={"all": every_head, "compare": compare},
    tries=(
        {"model": BUNDLED, "kind": "decoder"},
        {
            "model": BUNDLED,
            "view": "compare",
            "text": "The dog likes the cat.",
            "other": "The cat likes the dog.",
        },
    ),
    takes_forced=True,
)
