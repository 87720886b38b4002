"""One head's arithmetic: from x to its output, split and concat, by hand, and why √d_k."""

import re
import unicodedata
from typing import Any

import numpy as np
import streamlit as st

from attention_lab.model import LabError
from attention_lab.model.analysis import simulations
from attention_lab.model.trace import site
from attention_lab.model.transformer import attention, split_heads
from attention_lab.viz.figures import charts, markup, style
from attention_lab.viz.figures.heatmaps import heatmap, outline
from attention_lab.viz.shell import cache, draw, pickers, texts, widgets
from attention_lab.viz.shell.lesson import Lesson, Page

from .attention import FORMULA, formula

t = texts.scope("inside-a-head")

_BY_HAND = {
    "x": "1 0 1 0\n0 2 0 1\n1 1 0 0",
    "wq": "1 0 0 0\n0 1 0 0\n1 0 1 0\n0 0 0 1",
    "wk": "0 1 0 0\n1 0 0 0\n0 0 1 0\n0 0 0 1",
    "wv": "1 0 0 0\n0 1 0 0\n0 0 2 0\n0 0 0 2",
}


def _strip(
    name: str, values: np.ndarray, title: str, colour: str | None = None, **more: Any
) -> None:
    options: dict[str, Any] = {
        "scale": "signed",
        "height": 90,
        "colour_bar": False,
        "text": False,
        **more,
    }
    figure = heatmap(np.atleast_2d(values), title=title, title_colour=colour, **options)
    draw.figure(name, figure)


def steps(lesson: Lesson) -> None:
    trace = lesson.trace()
    with widgets.row():
        kind = pickers.kind(lesson.info)
        layer, head = pickers.head(trace, kind)
        seen = trace.attention[kind]
        row = pickers.token(seen.rows, t("query_token"))
    q, k, v = seen.q[layer, head, row], seen.k[layer, head], seen.v[layer, head]
    step = seen.steps(layer, head)
    by_key: dict[str, Any] = {"columns": seen.columns, "row_title": t("dimension"), "height": 190}

    left, middle, right = st.columns(3)
    with left:
        x = trace.tensors[f"{site(kind, layer)}.x"][row]
        _strip("x", x, t("x", token=seen.queries[row].label, size=len(x)))
        _strip("q", q, t("q", size=len(q)), style.QUERY)
    with middle:
        _strip("k", k.T, t("k"), style.KEY, **by_key)
    with right:
        _strip("products", (q * k).T, t("products"), **by_key)

    lines = {t("summed"): step.scores[row]}
    lines[t("scaled", divisor=1 / seen.scale[layer]) if lesson.info.scaled else t("unscaled")] = (
        step.scaled[row]
    )
    if seen.bias:
        lines[t("biased")] = step.biased[row]
    lines[t("masked")] = step.masked[row]
    numbers = [
        [name, *(f"{x:z.2f}".replace("-inf", "-∞").replace("-", "−") for x in xs)]
        for name, xs in lines.items()
    ]
    numbers.append([t("softmax"), *map(markup.weight, step.weights[row])])
    st.html(markup.table(numbers, ["", *seen.columns], "numbers"))

    left, middle, right = st.columns(3)
    with left:
        _strip("v", v.T, t("v"), style.VALUE, **by_key)
    with middle:
        weighted = step.weights[row][:, None] * v
        _strip("weighted", weighted.T, t("weighted"), limit=abs(v).max(), **by_key)
    with right:
        _strip("output", step.output[row], t("output"), limit=abs(v).max())
        draw.say(t("colours"), "small")
    heads = lesson.info.shapes[kind][1]
    if (sharers := heads // lesson.info.kv_heads) > 1:
        first = head - head % sharers
        draw.say(t("grouped", first=first, last=first + sharers - 1))
    if lesson.info.positions == "rotary":
        draw.say(t("rotated"))
    lesson.explain(formula(lesson), *lesson.backend.code("attention"))


def split(lesson: Lesson) -> None:
    trace = lesson.trace()
    with widgets.row():
        kind = pickers.kind(lesson.info)
        layer, head = pickers.head(trace, kind)
        wrong = widgets.toggle("wrong", t("wrong"))
    seen = trace.attention[kind]
    heads, tokens, d_k = seen.q[layer].shape
    labels = [token.label for token in seen.queries]
    projected = seen.q[layer].transpose(1, 0, 2).reshape(tokens, -1)  # before it was split
    sizes = {"n": tokens, "width": heads * d_k, "heads": heads, "d_k": d_k, "head": head}
    wide: dict[str, Any] = {
        "rows": labels,
        "scale": "signed",
        "colour_bar": False,
        "height": 235,
        "text": False,
    }
    own_columns = (head * d_k, (head + 1) * d_k)

    left, right = st.columns([2, 1])
    with left:
        figure = heatmap(projected, title=t("projection", **sizes), **wide)
        if not wrong:
            figure = outline(figure, [((0, tokens), own_columns)], style.QUERY)
        else:  # reshaping alone takes the numbers in reading order
            chunks = [divmod(head * tokens + i, heads) for i in range(tokens)]
            cells = [((row, row + 1), (part * d_k, (part + 1) * d_k)) for row, part in chunks]
            figure = outline(figure, cells, style.SECOND)
            wide["rows"] = [labels[row] for row, _ in chunks]
        draw.figure("projection", figure)
    with right:
        own = projected.reshape(heads, tokens, d_k)[head] if wrong else seen.q[layer, head]
        title = t("wrong_slice" if wrong else "slice", **sizes)
        draw.figure("slice", heatmap(own, title=title, limit=abs(projected).max(), **wide))

    wide["rows"] = labels
    concat = (seen.weights[layer] @ seen.v[layer]).transpose(1, 0, 2).reshape(tokens, -1)
    w_o = lesson.backend.output_projection(kind, layer).reshape(heads * d_k, -1)
    left, right = st.columns(2)
    with left:
        figure = heatmap(concat, title=t("concat", **sizes), **wide)
        draw.figure("concat", outline(figure, [((0, tokens), own_columns)], style.VALUE))
    with right:
        draw.figure(
            "mixed", heatmap(concat @ w_o, title=t("mixed", d_model=w_o.shape[1], **sizes), **wide)
        )
    lesson.explain(
        r"\mathrm{MultiHead} = \mathrm{Concat}(\mathrm{head}_0, \dots, \mathrm{head}_{h-1})\,W^O",
        *[split_heads] * lesson.info.open_blocks,
        *lesson.backend.code("attention")[-1:],
    )


def _matrix(name: str) -> np.ndarray:
    """The visitor's numbers, a row a line."""
    typed = unicodedata.normalize(
        "NFKC", widgets.lines(name, t(f"type_{name}"), _BY_HAND[name], 128)
    )
    rows = [
        re.split(r"[\s,;]+", line.strip(" \t,;[]"))
        for line in typed.replace("−", "-").splitlines()
        if line.strip()
    ]
    shape = (3 if name == "x" else 4, 4)
    try:
        matrix = np.array(rows, dtype=float)
    except ValueError:
        matrix = np.empty(0)
    return matrix if matrix.shape == shape and (abs(matrix) <= 100).all() else np.empty(0)


def by_hand(lesson: Lesson) -> None:
    matrices = []
    for column, name in zip(st.columns(4), _BY_HAND, strict=True):
        with column:
            matrices.append(_matrix(name))
    causal = widgets.toggle("causal", t("causal"))
    for name, matrix in zip(_BY_HAND, matrices, strict=True):
        if not matrix.size:
            rows = 3 if name == "x" else 4
            raise LabError("not a matrix", "matrix", name=t(f"type_{name}"), rows=rows)
    x, w_q, w_k, w_v = matrices
    result, names = simulations.tiny_head(x, w_q, w_k, w_v, causal), ["A", "B", "C"]
    colours = {"q": style.QUERY, "k": style.KEY, "v": style.VALUE}
    for parts in ("q", "k", "v"), ("scores", "masked", "weights", "output"):
        for column, part in zip(st.columns(len(parts)), parts, strict=True):
            square = result[part].shape[1] == 3
            figure = heatmap(
                result[part],
                names,
                names if square else None,
                scale="weight" if part == "weights" else "signed",
                allowed=result["mask"] if part in ("masked", "weights") else None,
                title=t(f"hand_{part}"),
                title_colour=colours.get(part),
                colour_bar=False,
                height=160,
            )
            with column:
                draw.figure(part, figure)
    lesson.explain(FORMULA, simulations.tiny_head, attention)


_sample = cache.shared(simulations.sample_scores)


def why_scale(lesson: Lesson) -> None:
    sizes = [2**power for power in range(11)]
    d_k = widgets.steps("d_k", "d_k", sizes, 64)
    samples = {
        t(name): {size: _sample(size, name == "with") for size in sizes}
        for name in ("with", "without")
    }
    left, middle, right = st.columns(3)
    for column, measure in (left, "variance"), (right, "gradient"):
        series = {
            name: (sizes, [getattr(s, measure) for s in by_size.values()])
            for name, by_size in samples.items()
        }
        with column:
            figure = charts.lines(
                series, title=t(measure), x_title="d_k", log="xy", marks={d_k: ""}
            )
            draw.figure(measure, figure)
    with middle:
        rows = {name: by_size[d_k].example for name, by_size in samples.items()}
        keys = [str(i) for i in range(8)]
        figure = charts.bars(
            keys,
            rows,
            title=t("one_row"),
            label_title=t("key"),
            value_range=(0, 1),
            numbers=False,
            height=380,
        )
        draw.figure("example", figure)
    scaled, unscaled = (by_size[d_k].variance for by_size in samples.values())
    draw.say(t("measured", d_k=d_k, scaled=scaled, unscaled=unscaled))
    lesson.explain(
        r"\mathrm{E}[q \cdot k] = 0, \quad \mathrm{Var}(q \cdot k) = d_k, \quad "
        r"\frac{\partial p_i}{\partial s_j} = p_i(\delta_{ij} - p_j)",
        simulations.sample_scores,
    )


PAGE = Page(
    views={"steps": steps, "split": split, "hand": by_hand, "scale": why_scale},
    tries=({"view": "split", "wrong": True}, {"view": "scale", "d_k": 1024}),
)
