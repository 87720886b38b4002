"""The first page: a translation, the map of the architecture, its size, and where it fails."""

import numpy as np
import streamlit as st

from attention_lab.model import Trace, decoding
from attention_lab.model.backends.architecture import Architecture
from attention_lab.viz.figures import charts, markup
from attention_lab.viz.figures.diagram import Block, Stack, diagram
from attention_lab.viz.figures.explorer import one_head
from attention_lab.viz.figures.payload import pack
from attention_lab.viz.shell import draw, models, pickers, texts
from attention_lab.viz.shell.lesson import NOTHING, Lesson, Page, generate, shown

t = texts.scope("overview")


def the_map(lesson: Lesson) -> None:
    trace, info = lesson.trace(), lesson.info
    kind = list(info.shapes)[-1]
    layer, head = pickers.telling_head(trace, kind)
    left, right = st.columns([10, 11])
    with left:
        if info.has_decoder:
            draw.result(shown(generate(lesson.backend, lesson.ids()[0], NOTHING)))
        seen, title = trace.attention[kind], pickers.head_name(kind, layer, head)
        cells = seen.weights[layer, head], seen.allowed[layer]
        draw.view(
            "alignment", one_head(*cells, seen.rows, seen.columns, pickers.words(kind), title)
        )
    with right:
        stacks = [
            _stack(info, trace, name) for name in ("encoder", "decoder") if name in info.shapes
        ]
        draw.view("map", pack("diagram", {"svg": diagram(stacks, t("memory"))}))
    lesson.explain(
        r"P(y_t \mid y_{<t}, x) = \mathrm{softmax}\big(\mathrm{Decoder}(y_{<t},\,"
        r"\mathrm{Encoder}(x))\, E^\top\big)"
        if info.translates
        else r"P(\cdot \mid x) = \mathrm{softmax}\big(\mathrm{Layers}(x)\, W_{\mathrm{out}}\big)",
        *lesson.backend.code("stack"),
    )


def _stack(info: Architecture, trace: Trace, name: str) -> Stack:
    tokens = len(trace.attention[name].queries)
    stream = f"{tokens} × {info.d_model}"

    def attention(kind: str, label: str) -> Block:
        heads, queries, keys = trace.attention[kind].weights.shape[1:]
        shape = t("heads_shape", heads=heads, queries=queries, keys=keys)
        aside = (t("mask"), "masks") if kind == "decoder" else ("QKV", "inside-a-head")
        return Block(
            label,
            "attention",
            f"attention?kind={kind}",
            shape,
            aside=(aside[0], f"{aside[1]}?kind={kind}"),
            opens_residual=not info.pre_norm,
            reads_encoder=kind == "cross",
        )

    masked = name == "decoder" and info.causal
    sublayers = [attention(name, t("masked_attention" if masked else "self_attention"))]
    if name == "decoder" and info.translates:
        sublayers.append(attention("cross", t("cross_attention")))
    widths = f"{stream} → {info.d_ff} → {info.d_model}"
    link = f"layers?view=ffn&stack={name}"
    sublayers.append(
        Block(t("feed_forward"), "ffn", link, widths, opens_residual=not info.pre_norm)
    )
    layer, link = [], f"layers?view=block&stack={name}"
    for sublayer in sublayers:
        if info.pre_norm:
            norm = Block(t("norm"), "norm", link, opens_residual=True)
            layer += [norm, sublayer, Block(t("add"), "norm", link, closes_residual=True)]
        else:
            layer += [sublayer, Block(t("add_and_norm"), "norm", link, closes_residual=True)]
    below = [
        Block(t(f"{name}_tokens", count=tokens), "tokens", "embeddings?view=tokens"),
        Block(t("embedding"), "embedding", "embeddings?view=similar", stream),
        Block(t(f"positions_{info.positions}"), "positions", "positions"),
    ]
    above = [Block(t("norm"), "norm", link)] if info.pre_norm else []
    if info.predicts and (name == "decoder" or not info.has_decoder):
        shape = f"{tokens} × {info.vocab_size}"
        above.append(Block(t("output"), "output", "decode", shape, aside=(t("loss"), "training")))
    return Stack(t(name), below, layer, above, info.shapes[name][0])


def size(lesson: Lesson) -> None:
    info, tokens = lesson.info, len(lesson.ids()[0])
    left, right = st.columns(2)
    with left:
        parts = sorted(info.parameters, key=lambda part: -info.parameters[part])
        figure = charts.bars(
            [t(f"part_{part}") for part in parts],
            {"": [info.parameters[part] for part in parts]},
            title=t("parameters", count=sum(info.parameters.values())),
            sideways=True,
            value_format=",.0f",
            height=420,
        )
        draw.figure("parameters", figure)
    with right:
        lengths = np.geomspace(1, 100_000, 60)
        between, alone = info.layer_cost(lengths)
        figure = charts.lines(
            {t("between"): (lengths, between), t("alone"): (lengths, alone)},
            title=t("cost"),
            x_title=t("length"),
            y_title=t("multiplications"),
            log="xy",
            marks={tokens: t("your_sentence")},
            height=420,
        )
        draw.figure("cost", figure)
    one_between, one_alone = info.layer_cost(np.array(1))
    draw.say(t("crossover", tokens=int(one_alone / one_between)))
    lesson.explain(
        r"\underbrace{2\,n^2\,d_{\mathrm{model}}}_{QK^\top,\ \cdot V} \;+\; n\,("
        r"\underbrace{4\,d_{\mathrm{model}}^2}_{W^Q, W^K, W^V, W^O} + "
        r"\underbrace{2\,d_{\mathrm{model}}\,d_{\mathrm{ff}}}_{\mathrm{FFN}})",
        Architecture.layer_cost,
    )


def failures(lesson: Lesson) -> None:
    backend, rows = models.bundled(), []
    for case in models.CATALOGUE["failures"]:
        result = generate(backend, backend.encode(case["text"]), NOTHING)
        verdict = t("got_it") if case["needs"] in result.text else t("missing", word=case["needs"])
        rows.append([t(case["kind"]), case["text"], shown(result), case["right"], verdict])
    header = ["", t("given"), t("model_says"), t("should_say"), ""]
    st.html(markup.table(rows, header))
    lesson.explain(r"\hat y_t = \arg\max_y P(y \mid \hat y_{<t}, x)", decoding.greedy)


PAGE = Page(
    views={"map": the_map, "size": size, "failures": failures},
    tries=({"text": "我们明天在学校见你的老师。"}, {"view": "failures"}),
)
