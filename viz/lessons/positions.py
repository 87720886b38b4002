"""Positional encoding: the table, its waves, what it makes easy, and how far it carries."""

import math
from typing import Any

import numpy as np
import streamlit as st

from attention_lab.model import Transformer
from attention_lab.model.analysis import simulations
from attention_lab.model.backends.loading import BUNDLED
from attention_lab.model.transformer import positional_encoding
from attention_lab.viz.figures import charts, vectors
from attention_lab.viz.figures.heatmaps import Scale, heatmap, outline
from attention_lab.viz.shell import draw, models, pickers, texts, widgets
from attention_lab.viz.shell.lesson import Lesson, Page

t = texts.scope("positions")

_FORMULA = (
    r"PE_{(pos,\,2i)} = \sin\frac{pos}{10000^{2i/d_{\mathrm{model}}}}, \qquad "
    r"PE_{(pos,\,2i+1)} = \cos\frac{pos}{10000^{2i/d_{\mathrm{model}}}}"
)


def _encoding(lesson: Lesson) -> tuple[np.ndarray, np.ndarray]:
    """The table for the visitor's settings, and the frequency of each pair of its columns."""
    own = lesson.info.d_model if lesson.info.open_blocks else 256
    length = widgets.slider("length", t("length"), 8, 256, 64, 8)
    d_model = widgets.steps(
        "d_model", "d_model", sorted({4, 8, 16, 32, 64, 128, 256, 512, own}), own
    )
    base = widgets.steps("base", t("base"), [10, 100, 1000, 10_000, 100_000], 10_000)
    used = lesson.info.open_blocks and lesson.info.positions == "sinusoidal"
    draw.say(t("as_used" if used and (d_model, base) == (own, 10_000) else "simulated"), "small")
    return positional_encoding(length, d_model, base).numpy(), simulations.frequencies(
        d_model, base
    )


def _table_figure(name: str, values: np.ndarray, title: str, limit: float | None = 1) -> None:
    axes: dict[str, Any] = {"row_title": t("position"), "column_title": t("dimension")}
    draw.figure(name, heatmap(values, scale="signed", limit=limit, title=title, height=440, **axes))


def table(lesson: Lesson) -> None:
    with widgets.row():
        encoding, _ = _encoding(lesson)
    kind = lesson.info.positions
    if lesson.info.open_blocks or kind == "none":
        _table_figure("table", encoding, t("sinusoidal"))
    else:
        left, right = st.columns(2)
        with left:
            _table_figure("table", encoding, t("sinusoidal"))
        with right:
            _own_positions(lesson, len(encoding))
    if kind != "sinusoidal":
        draw.say(t(f"about_{kind}"))
    lesson.explain(_FORMULA, positional_encoding)


def _own_positions(lesson: Lesson, length: int) -> None:
    kind = lesson.info.positions
    if (own := lesson.backend.position_table(length)) is not None:
        _table_figure("own", own, t(f"own_{kind}"), float(np.percentile(abs(own), 99.5)))
        return
    name, attention = next(iter(lesson.trace().attention.items()))
    if attention.bias:
        bias = attention.bias[0]
        head = widgets.index("head", t("head"), len(bias))
        figure = pickers.attention_figure(
            attention, name, bias[head], t("own_relative"), scale="signed", height=390
        )
        draw.figure("own", figure)


def waves(lesson: Lesson) -> None:
    with widgets.row():
        encoding, frequencies = _encoding(lesson)
        last = len(frequencies) - 1
        pair = widgets.slider("pair", t("pair"), 0, max(last, 1), last // 8, 1)
    positions, series = np.arange(len(encoding)), {}
    for i in dict.fromkeys([2 * min(pair, last), 2 * min(pair, last) + 1, 2 * (last // 3)]):
        wavelength = 2 * math.pi / frequencies[i // 2]
        name = t("wave", dimension=i, function="cos" if i % 2 else "sin", wavelength=wavelength)
        series[name] = (positions, encoding[:, i])
    figure = charts.lines(
        series, x_title=t("position"), y_title=t("value"), y_range=(-1.1, 1.1), height=420
    )
    draw.figure("waves", figure)
    lesson.explain(
        r"\lambda_i = 2\pi \cdot 10000^{2i/d_{\mathrm{model}}}",
        positional_encoding,
        simulations.frequencies,
    )


def distance(lesson: Lesson) -> None:
    with widgets.row():
        encoding, _ = _encoding(lesson)
    products, middle = encoding @ encoding.T, len(encoding) // 2
    left, right = st.columns(2)
    with left:
        axes: dict[str, Any] = {"row_title": t("position"), "column_title": t("position")}
        scale: Scale = "signed" if products.min() < 0 else "positive"
        draw.figure(
            "products", heatmap(products, scale=scale, title=t("products"), height=430, **axes)
        )
    with right:
        figure = charts.lines(
            {"": (np.arange(len(encoding)), products[middle])},
            title=t("one_row", position=middle),
            x_title=t("position"),
            y_title=t("dot"),
            height=430,
        )
        draw.figure("row", figure)
    lesson.explain(r"PE_p \cdot PE_q = \sum_i \cos\big(\omega_i\,(p - q)\big)", positional_encoding)


def shift(lesson: Lesson) -> None:
    d_model = lesson.info.d_model + lesson.info.d_model % 2
    with widgets.row():
        k = widgets.slider("k", t("shift_by"), 1, 20, 3, 1)
        pair = widgets.slider("pair", t("pair"), 0, max(1, d_model // 2 - 1), d_model // 14, 1)
    pair = min(pair, d_model // 2 - 1)
    frequency = simulations.frequencies(d_model, 10_000)[pair]
    points = positional_encoding(64, d_model).numpy()[:, 2 * pair : 2 * pair + 2]
    matrix, starts = simulations.shift_matrix(k, frequency), np.array([0, 8, 16])
    left, right = st.columns([3, 2])
    with left:
        figure = vectors.rotations(
            points[starts],
            points[starts + k],
            ([str(p) for p in starts], [str(p + k) for p in starts]),
            title=t("rotation", degrees=math.degrees(k * frequency) % 360),
            x_title=t("sine", dimension=2 * pair),
            y_title=t("cosine", dimension=2 * pair + 1),
        )
        draw.figure("circle", figure)
    with right:
        figure = heatmap(matrix, scale="signed", limit=1, title=t("matrix", k=k), colour_bar=False)
        draw.figure("matrix", figure)
        error = abs(points[:-k] @ matrix.T - points[k:]).max()
        draw.say(t("checked", count=len(points) - k, error=error))
    lesson.explain(
        r"\begin{pmatrix} \sin\omega(p+k) \\ \cos\omega(p+k) \end{pmatrix} = "
        r"\begin{pmatrix} \cos\omega k & \sin\omega k \\ -\sin\omega k & \cos\omega k \end{pmatrix}"
        r"\begin{pmatrix} \sin\omega p \\ \cos\omega p \end{pmatrix}",
        simulations.shift_matrix,
    )


def added(lesson: Lesson) -> None:
    lesson.needs(lesson.info.open_blocks and lesson.info.positions == "sinusoidal", "sinusoids")
    scaled = widgets.toggle("scaled", t("scaled"), True)
    trace = lesson.trace()
    words = trace.tensors["encoder.scaled" if scaled else "encoder.embedding"]
    positions = trace.tensors["encoder.positions"]
    parts = {
        t("words_scaled" if scaled else "words"): words,
        t("plus"): positions,
        t("equals"): words + positions,
    }
    labels = [token.label for token in trace.source]
    for i, (column, (title, values)) in enumerate(zip(st.columns(3), parts.items(), strict=True)):
        with column:
            figure = heatmap(
                values[:, :64],
                labels,
                scale="signed",
                limit=2.5,
                title=title,
                column_title=t("dimension"),
                colour_bar=i == 2,
                height=400,
            )
            draw.figure(f"part-{i}", figure)
    lengths = [np.linalg.norm(x, axis=1).mean() for x in (words, positions)]
    draw.say(t("lengths", words=lengths[0], positions=lengths[1]))
    lesson.explain(
        r"x_{pos} = \sqrt{d_{\mathrm{model}}}\; E[\mathrm{id}_{pos}] + PE_{pos}", Transformer.embed
    )


def beyond(lesson: Lesson) -> None:
    bundled = models.bundled().info
    usual = bundled.usual_tokens or 0
    left, right = st.columns(2)
    with left:
        encoding = positional_encoding(2 * bundled.max_tokens, bundled.d_model).numpy()
        axes: dict[str, Any] = {"row_title": t("position"), "column_title": t("dimension")}
        figure = heatmap(
            encoding,
            scale="signed",
            limit=1,
            title=t("any_length", usual=usual),
            height=460,
            **axes,
        )
        draw.figure("beyond", outline(figure, [((0, usual), (0, bundled.d_model))], "#111"))
    with right:
        measured = models.measurements()["by_length"]
        figure = charts.lines(
            {
                name: ([p["tokens"] for p in points], [p["bleu"] for p in points])
                for name, points in measured.items()
            },
            title=t("quality"),
            x_title=t("source_length"),
            y_title="BLEU",
            marks={usual: t("trained_up_to")},
            y_range=(0, 50),
            height=460,
        )
        draw.figure("quality", figure)
    if lesson.backend.name != BUNDLED:
        draw.say(t("bundled_only"))
    lesson.explain(_FORMULA, positional_encoding)


PAGE = Page(
    views={
        "table": table,
        "waves": waves,
        "distance": distance,
        "shift": shift,
        "added": added,
        "beyond": beyond,
    },
    tries=({"base": 100, "d_model": 64}, {"view": "added", "scaled": False}),
)
