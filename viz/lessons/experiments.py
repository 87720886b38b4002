"""Switch one part of the real model off, and compare before and after."""

import streamlit as st

from attention_lab.model.analysis import ablation, experiments
from attention_lab.model.transformer import EncoderLayer, Transformer
from attention_lab.viz.figures import markup
from attention_lab.viz.shell import draw, pickers, texts, widgets
from attention_lab.viz.shell.lesson import NOTHING, Lesson, Page, View, generate, run, shown

from .attention import FORMULA
from .heads import outcome

t = texts.scope("experiments")

_INPUT = r"x_{pos} = \sqrt{d_{\mathrm{model}}}\; E[\mathrm{id}_{pos}] + PE_{pos}"
_BLOCK = r"x + \mathrm{Sublayer}(x)"


def _compare(lesson: Lesson, choices: list[str]) -> None:
    """`choices` are the switches on offer; with several, the visitor picks one."""
    choices = [name for name in choices if name in ablation.available(lesson.info)]
    lesson.needs(choices, "part")
    with widgets.row():
        part = choices[0]
        if len(choices) > 1:
            part = widgets.select(
                "part", t("part"), {name: _part_name(name) for name in choices}, width=340
            )
        kind = pickers.kind(lesson.info)
        layer, head = pickers.head(lesson.trace(), kind)
    sides = {"before": NOTHING, "after": frozenset([part])}
    for column, (name, off) in zip(st.columns(2), sides.items(), strict=True):
        with column:
            trace = outcome(lesson, off, t(name))
            draw.figure(
                name, pickers.head_figure(trace.attention[kind], kind, layer, head, height=360)
            )


def _part_name(name: str) -> str:
    stack, layer, sublayer, _ = name.split(".")
    return t("part_name", stack=t(stack), layer=layer, sublayer=t(f"sub_{sublayer}"))


def positions(lesson: Lesson) -> None:
    _compare(lesson, ["positions"])
    lesson.explain(_INPUT, Transformer.embed, ablation.edits_for)


def shuffle(lesson: Lesson) -> None:
    lesson.needs("positions" in ablation.available(lesson.info), "part")
    backend, (source, output) = lesson.backend, lesson.ids()
    mixed, order = experiments.shuffled(source, widgets.slider("seed", t("seed"), 0, 99, 0, 1))
    labels = [token.label for token in backend.tokens(source)]
    sides = {"with_positions": NOTHING, "without_positions": frozenset(["positions"])}
    rows: list[list[object]] = [
        [
            markup.chips(shown_labels),
            *(shown(generate(backend, ids, off)) for off in sides.values()),
        ]
        for ids, shown_labels in ((source, labels), (mixed, [labels[i] for i in order]))
    ]
    traces = [
        [run(backend, ids, output, off, True) for ids in (source, mixed)] for off in sides.values()
    ]
    rows.append([t("gap"), *(f"{experiments.permutation_gap(a, b, order):.4f}" for a, b in traces)])
    st.html(markup.table(rows, ["", *map(t, sides)]))
    layer, head = pickers.telling_head(traces[0][0], "cross")
    for column, name, trace in zip(st.columns(2), ("in_order", "shuffled"), traces[1], strict=True):
        with column:
            draw.figure(
                name,
                pickers.head_figure(
                    trace.attention["cross"], "cross", layer, head, t(name), height=330
                ),
            )
    lesson.explain(
        r"\mathrm{Encoder}(\pi x) = \pi\, \mathrm{Encoder}(x)",
        experiments.shuffled,
        experiments.permutation_gap,
    )


def embedding_scale(lesson: Lesson) -> None:
    _compare(lesson, ["embedding_scale"])
    lesson.explain(_INPUT, Transformer.embed, ablation.edits_for)


def score_scale(lesson: Lesson) -> None:
    _compare(lesson, ["score_scale"])
    lesson.explain(FORMULA, lesson.backend.code("attention")[0], ablation.edits_for)


def residual(lesson: Lesson) -> None:
    _compare(lesson, ablation.residual_names(lesson.info))
    lesson.explain(_BLOCK, EncoderLayer.forward, ablation.edits_for)


def feed_forward(lesson: Lesson) -> None:
    _compare(lesson, ablation.feed_forward_names(lesson.info))
    lesson.explain(r"x + \mathrm{FFN}(x)", EncoderLayer.forward, ablation.edits_for)


def cross_attention(lesson: Lesson) -> None:
    _compare(lesson, ["cross_attention"])
    formula = r"\mathrm{Attention}(y W^Q,\ \mathrm{memory}\, W^K,\ \mathrm{memory}\, W^V)"
    lesson.explain(formula, lesson.backend.code("attention")[-1], ablation.edits_for)


_VIEWS: list[View] = [
    positions,
    shuffle,
    embedding_scale,
    score_scale,
    residual,
    feed_forward,
    cross_attention,
]
PAGE = Page(
    views={view.__name__: view for view in _VIEWS},
    tries=({"view": "shuffle", "text": "The dog likes the cat."}, {"view": "cross_attention"}),
)
