"""What surrounds attention: Add & Norm, the feed-forward network and the residual stream."""

import numpy as np
import streamlit as st

from attention_lab.model import Backend, Trace
from attention_lab.model.analysis import experiments, predictions, simulations
from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.decoding import Ids
from attention_lab.model.transformer import EncoderLayer, FeedForward
from attention_lab.viz.figures import charts, markup, style
from attention_lab.viz.figures.diagram import Block, Stack, diagram
from attention_lab.viz.figures.heatmaps import Span, heatmap, outline
from attention_lab.viz.figures.payload import pack
from attention_lab.viz.shell import cache, draw, pickers, texts, widgets
from attention_lab.viz.shell.lesson import NOTHING, Lesson, Page, run

from .masks import edited_batch

t = texts.scope("layers")

_POST = r"\mathrm{LayerNorm}\big(x + \mathrm{Sublayer}(x)\big)"
_PRE = r"x + \mathrm{Sublayer}\big(\mathrm{LayerNorm}(x)\big)"
_NORM = r"\mathrm{LayerNorm}(z) = \gamma \odot \frac{z - \mu}{\sqrt{\sigma^2 + \epsilon}} + \beta"
_LENS_TOKENS = 14


def _place(lesson: Lesson) -> tuple[str, int]:
    stacks = {name: t(name) for name in ("encoder", "decoder") if name in lesson.info.shapes}
    stack = widgets.tabs("stack", t("stack"), stacks)
    return stack, widgets.index("layer", t("layer"), lesson.info.shapes[stack][0])


def block(lesson: Lesson) -> None:
    backend, trace = lesson.backend, lesson.trace()
    if not isinstance(backend, NativeBackend):
        _stream(lesson, trace)
        return
    with widgets.row():
        stack, layer = _place(lesson)
        names = ["self", "cross", "ffn"] if stack == "decoder" else ["self", "ffn"]
        sublayer = widgets.tabs(
            "sublayer", t("sublayer"), {name: t(f"sub_{name}") for name in names}
        )
        token = pickers.token(trace.attention[stack].queries, t("token"))
    seen = {
        name: trace.tensors[f"{stack}.{layer}.{sublayer}.{name}"][token]
        for name in ("residual", "update", "sum", "normed")
    }
    pre_norm = lesson.info.pre_norm
    norm = simulations.standardise(seen["residual" if pre_norm else "sum"], axis=-1)
    gain, bias = backend.gain_and_bias(stack, layer, sublayer)
    normalising = {"standard": norm.values, "gain": gain, "bias": bias, "normed": seen["normed"]}
    adding = {"update": seen["update"], "sum": seen["sum"]}
    rows = {"residual": seen["residual"]} | (
        normalising | adding if pre_norm else adding | normalising
    )
    left, right = st.columns([3, 1])
    with left:
        labels = [t(name) for name in rows]
        figure = heatmap(
            np.stack(list(rows.values())),
            labels,
            scale="signed",
            column_title=t("dimension"),
            height=440,
        )
        draw.figure("block", figure)
    with right:
        numbers = [[t(name), f"{x.mean():z.2f}", f"{x.var():.2f}"] for name, x in rows.items()]
        st.html(markup.table(numbers, ["", t("mean"), t("variance")]))
    lesson.explain(
        rf"{_PRE if pre_norm else _POST}, \qquad {_NORM}",
        EncoderLayer.forward,
        simulations.standardise,
    )


def _stream(lesson: Lesson, trace: Trace) -> None:
    """For a model whose blocks are closed to the probe: one token from layer to layer."""
    with widgets.row():
        stack, layer = _place(lesson)
        token = pickers.token(trace.attention[stack].queries, t("token"))
    before, after = trace.hidden(stack)[layer : layer + 2, token]
    rows = np.stack([before, after - before, after])
    labels = [t("layer_input"), t("layer_change"), t("layer_output")]
    limit = float(np.percentile(abs(rows), 99))
    draw.figure(
        "block",
        heatmap(rows, labels, scale="signed", limit=limit, column_title=t("dimension"), height=340),
    )
    draw.say(t("closed_block"))
    lesson.explain(_PRE if lesson.info.pre_norm else _POST, *lesson.backend.code("layer"))


@cache.shared
def _padded(
    backend: Backend, sources: tuple[Ids, ...], extra: int
) -> tuple[np.ndarray, list[list[str]]]:
    """The first layer's output for a batch, (sentences, tokens, features), and its labels."""
    traces = experiments.padded_batch(backend, sources, extra)
    stack = next(iter(backend.info.shapes))
    labels = [trace.attention[stack].columns for trace in traces]
    return np.stack([trace.hidden(stack)[1] for trace in traces]), labels


def norms(lesson: Lesson) -> None:
    with widgets.row():
        sources = tuple(source for source, _ in edited_batch(lesson))
        extra = widgets.slider("padding", t("padding"), 0, 12, 0, 4)
    x, labels = _padded(lesson.backend, sources, extra)
    unpadded, _ = _padded(lesson.backend, sources, 0)
    features = min(10, x.shape[-1])
    cells = x[..., :features].reshape(-1, features)
    names = [label for sentence in labels for label in sentence]
    averaged: dict[str, tuple[int | tuple[int, ...], tuple[Span, Span]]] = {
        "layer_norm": (-1, ((0, features), (0, 1))),
        "batch_norm": ((0, 1), ((0, 1), (0, len(cells)))),
    }
    for name, (axis, box) in averaged.items():
        now, at_first = (simulations.standardise(each, axis) for each in (x, unpadded))
        left, right = st.columns([3, 1], vertical_alignment="center")
        with left:
            figure = heatmap(
                cells.T,
                columns=names,
                scale="signed",
                title=t(name),
                row_title=t("features", shown=features),
                colour_bar=False,
                height=220,
                text=False,
            )
            draw.figure(name, outline(figure, [box], style.QUERY))
        with right:
            numbers = [
                [t(row), *(f"{getattr(each, part).flat[0]:.3f}" for each in (at_first, now))]
                for row, part in (
                    ("mean", "mean"),
                    ("variance", "variance"),
                    ("first_cell", "values"),
                )
            ]
            st.html(markup.table(numbers, ["", "+0", f"+{extra}"]))
    lesson.explain(_NORM, simulations.standardise)


def order(lesson: Lesson) -> None:
    x = Block("x", "tokens", "layers?view=block")

    def part(name: str, kind: str, **flags: bool) -> Block:
        return Block(t(name), kind, "layers?view=block", **flags)  # type: ignore[arg-type]

    add = part("add", "norm", closes_residual=True)
    post = [part("sublayer", "attention", opens_residual=True), add, part("norm", "norm")]
    pre = [part("norm", "norm", opens_residual=True), part("sublayer", "attention"), add]
    stack = next(iter(lesson.info.shapes))
    left, right = st.columns(2)
    with left:
        for name, layer, used in (
            ("post", post, not lesson.info.pre_norm),
            ("pre", pre, lesson.info.pre_norm),
        ):
            draw.say(t(name) + t("this_model") * used)
            drawing = diagram([Stack("", [x], layer, [], 0)])
            draw.view(name, pack("diagram", {"svg": drawing}))
    with right:
        lengths = np.linalg.norm(lesson.trace().hidden(stack), axis=-1).mean(axis=-1)
        labels = [t("input"), *map(str, range(len(lengths) - 1))]
        figure = charts.bars(
            labels,
            {"": lengths},
            title=t("stream_length"),
            label_title=t("after_layer"),
            value_format=".0f",
            height=440,
        )
        draw.figure("lengths", figure)
    code = [EncoderLayer.forward] if lesson.info.open_blocks else lesson.backend.code("layer")
    lesson.explain(_PRE if lesson.info.pre_norm else _POST, *code)


def feed_forward(lesson: Lesson) -> None:
    backend, trace = lesson.native(), lesson.trace()
    with widgets.row():
        stack, layer = _place(lesson)
    hidden = trace.tensors[f"{stack}.{layer}.ffn.hidden"]
    labels = [token.label for token in trace.attention[stack].queries]
    left, right = st.columns([3, 1])
    with left:
        figure = heatmap(
            hidden,
            labels,
            scale="positive",
            limit=float(np.percentile(hidden, 99.8)),
            title=t("activations"),
            column_title=t("unit"),
            height=420,
        )
        draw.figure("hidden", figure)
    with right:
        figure = charts.bars(
            labels,
            {"": (hidden > 0).mean(axis=1)},
            title=t("active"),
            sideways=True,
            value_format=".0%",
            height=420,
        )
        draw.figure("active", figure)
    draw.say(
        t("same_weights", gap=experiments.one_by_one_gap(backend.network, trace, stack, layer))
    )
    lesson.explain(r"\mathrm{FFN}(x) = \max(0,\ xW_1 + b_1)\,W_2 + b_2", FeedForward.forward)


@cache.shared
def _lens(
    backend: Backend, source: Ids, output: Ids, first: int
) -> list[tuple[list[str], np.ndarray]]:
    trace = run(backend, source, output, NOTHING, False)
    return predictions.logit_lens(backend, trace, slice(first, first + _LENS_TOKENS))


def lens(lesson: Lesson) -> None:
    lesson.needs(lesson.info.predicts, "predictions")
    stack = "decoder" if lesson.info.has_decoder else "encoder"
    labels = lesson.trace().attention[stack].rows
    first = 0
    if len(labels) > _LENS_TOKENS:
        first = widgets.slider("first", t("from_token"), 0, len(labels) - _LENS_TOKENS, 0, 1)
    words, probabilities = zip(*_lens(lesson.backend, *lesson.ids(), first), strict=True)
    figure = heatmap(
        np.array(probabilities).T,
        labels[first : first + _LENS_TOKENS],
        [t("input"), *map(str, range(len(words) - 1))],
        text=list(zip(*words, strict=True)),
        title=t("lens_title"),
        row_title=pickers.words(stack)["queries"],
        column_title=t("after_layer"),
        colours=(style.QUERY, None),
        height=480,
    )
    draw.figure("lens", figure)
    lesson.explain(
        r"\mathrm{softmax}(h_\ell\, E^\top)", predictions.logit_lens, type(lesson.backend).predict
    )


PAGE = Page(
    views={"block": block, "norms": norms, "order": order, "ffn": feed_forward, "lens": lens},
    tries=({"view": "norms", "padding": 12}, {"view": "lens", "text": "他不喜欢喝咖啡。"}),
)
