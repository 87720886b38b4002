"""Positional encoding: the table, its waves, what it makes easy, and how far it carries."""

import math

import numpy as np

from ...model import Transformer
from ...model.analysis import simulations
from ...model.transformer import positional_encoding
from ..figures import charts, vectors
from ..figures.matrix import matrix
from ..figures.payload import Drawing
from .common import examples, formulas, pickers
from .common.course import BUNDLED
from .common.lesson import Lesson
from .common.page import Page

_PAPERS_BASE = 10_000


def table(lesson: Lesson) -> None:
    t, kind = lesson.t, lesson.info.positions
    with lesson.row():
        length = _length(lesson)
        d_model, base = _settings(lesson)
        _say_whose(lesson, d_model, base)
    encoding = positional_encoding(length, d_model, base).numpy()
    figure = _by_position(lesson, encoding, t("sinusoidal"))
    if lesson.info.open_blocks or kind == "none":
        lesson.figure("table", figure)
    else:
        left, right = lesson.columns(1, 1)
        with left:
            lesson.figure("table", figure)
        with right:
            _own_positions(lesson, length)
    if kind != "sinusoidal":
        lesson.say(t(f"about_{kind}"))
    lesson.explain(_formula(base), positional_encoding)


def _own_positions(lesson: Lesson, length: int) -> None:
    t, kind = lesson.t, lesson.info.positions
    own = lesson.backend.weights.position_table(length)
    if own is not None:
        limit = float(np.percentile(abs(own), 99.5))
        lesson.figure("own", _by_position(lesson, own, t(f"own_{kind}"), limit))
        return
    name, attention = next(iter(lesson.trace().attention.items()))
    if attention.bias:
        bias = attention.bias[0][lesson.index("head", t("head"), len(attention.bias[0]))]
        figure = pickers.token_map(
            lesson, attention, name, bias, title=t("own_relative"), scale="signed", height=390
        )
        lesson.figure("own", figure)


def waves(lesson: Lesson) -> None:
    t = lesson.t
    with lesson.row():
        length = _length(lesson)
        d_model, base = _settings(lesson)
        last = d_model // 2 - 1
        pair = lesson.slider("pair", t("pair"), 0, last, last // 8, 1)
        _say_whose(lesson, d_model, base)
    encoding = positional_encoding(length, d_model, base).numpy()
    frequencies, series = simulations.frequencies(d_model, base), {}
    for i in 2 * pair, 2 * pair + 1, 2 * (last // 3):  # the pair, and a third wave to compare with
        wavelength = 2 * math.pi / frequencies[i // 2]
        name = t("wave", dimension=i, function="cos" if i % 2 else "sin", wavelength=wavelength)
        series[name] = (np.arange(length), encoding[:, i])
    figure = charts.lines(
        series, x_title=t("position"), y_title=t("value"), y_range=(-1.1, 1.1), height=420
    )
    lesson.figure("waves", figure)
    lesson.explain(
        rf"\lambda_i = 2\pi \cdot {base}^{{2i/d_{{\mathrm{{model}}}}}}",
        positional_encoding,
        simulations.frequencies,
    )


def distance(lesson: Lesson) -> None:
    t = lesson.t
    with lesson.row():
        length = _length(lesson)
        d_model, base = _settings(lesson)
        _say_whose(lesson, d_model, base)
    encoding = positional_encoding(length, d_model, base).numpy()
    products, middle = encoding @ encoding.T, length // 2
    left, right = lesson.columns(1, 1)
    with left:
        figure = matrix(
            products,
            scale="signed" if products.min() < 0 else "positive",
            title=t("products"),
            row_title=t("position"),
            column_title=t("position"),
            height=430,
        )
        lesson.figure("products", figure)
    with right:
        chart = charts.lines(
            {"": (np.arange(length), products[middle])},
            title=t("one_row", position=middle),
            x_title=t("position"),
            y_title=t("dot"),
            height=430,
        )
        lesson.figure("row", chart)
    lesson.explain(r"PE_p \cdot PE_q = \sum_i \cos\big(\omega_i\,(p - q)\big)", positional_encoding)


def shift(lesson: Lesson) -> None:
    t = lesson.t
    with lesson.row():
        k = lesson.slider("k", t("shift_by"), 1, 20, 3, 1)
        d_model, base = _settings(lesson)
        pair = lesson.slider("pair", t("pair"), 0, d_model // 2 - 1, d_model // 14, 1)
        _say_whose(lesson, d_model, base)
    frequency = simulations.frequencies(d_model, base)[pair]
    points = positional_encoding(64, d_model, base).numpy()[:, 2 * pair : 2 * pair + 2]
    rotation, starts = simulations.shift_matrix(k, frequency), np.array([0, 8, 16])
    left, right = lesson.columns(3, 2)
    with left:
        chart = vectors.rotations(
            points[starts],
            points[starts + k],
            ([str(p) for p in starts], [str(p + k) for p in starts]),
            title=t("rotation", degrees=math.degrees(k * frequency) % 360),
            x_title=t("sine", dimension=2 * pair),
            y_title=t("cosine", dimension=2 * pair + 1),
        )
        lesson.figure("circle", chart)
    with right:
        figure = matrix(rotation, scale="signed", limit=1, title=t("matrix", k=k), colour_bar=False)
        lesson.figure("matrix", figure)
        error = abs(points[:-k] @ rotation.T - points[k:]).max()
        lesson.say(t("checked", count=len(points) - k, error=error))
    lesson.explain(
        r"\begin{pmatrix} \sin\omega(p+k) \\ \cos\omega(p+k) \end{pmatrix} = "
        r"\begin{pmatrix} \cos\omega k & \sin\omega k \\ -\sin\omega k & \cos\omega k \end{pmatrix}"
        r"\begin{pmatrix} \sin\omega p \\ \cos\omega p \end{pmatrix}",
        simulations.shift_matrix,
    )


def added(lesson: Lesson) -> None:
    t = lesson.t
    lesson.needs(_adds_sinusoids(lesson), "sinusoids")
    scaled = lesson.toggle("scaled", t("scaled"), True)
    trace = lesson.trace(keep=("encoder.embedding", "encoder.scaled", "encoder.positions"))
    words = trace.tensors["encoder.scaled" if scaled else "encoder.embedding"]
    positions = trace.tensors["encoder.positions"]
    parts = {
        t("words_scaled" if scaled else "words"): words,
        t("plus"): positions,
        t("equals" if scaled else "would_equal"): words + positions,
    }
    labels, columns = [token.label for token in trace.source], lesson.columns(1, 1, 1)
    for i, (title, values) in enumerate(parts.items()):
        figure = matrix(
            values[:, :64],
            labels,
            scale="signed",
            limit=2.5,
            title=title,
            column_title=t("dimension"),
            colour_bar=i == 2,
            height=400,
        )
        with columns[i]:
            lesson.figure(f"part-{i}", figure)
    word_length, position_length = (np.linalg.norm(x, axis=1).mean() for x in (words, positions))
    shown = min(64, lesson.info.d_model)
    lesson.say(t("lengths", words=word_length, positions=position_length, shown=shown))
    lesson.explain(formulas.INPUT, Transformer.embed)


def beyond(lesson: Lesson) -> None:
    t, bundled = lesson.t, examples.bundled().info
    usual = bundled.usual_tokens or 0
    left, right = lesson.columns(1, 1)
    with left:
        figure = matrix(
            positional_encoding(2 * bundled.max_tokens, bundled.d_model).numpy(),
            scale="signed",
            limit=1,
            title=t("any_length", usual=usual),
            row_title=t("position"),
            column_title=t("dimension"),
            outlines=[((0, usual), (0, bundled.d_model), "#111")],
            height=460,
        )
        lesson.figure("beyond", figure)
    with right:
        curves = {}
        for direction, points in examples.bundled_measurements()["by_length"].items():
            curves[direction] = [p["tokens"] for p in points], [p["bleu"] for p in points]
        best = max(max(scores) for _, scores in curves.values())
        chart = charts.lines(
            curves,
            title=t("quality"),
            x_title=t("source_length"),
            y_title="BLEU",
            marks={usual: t("trained_up_to")},
            y_range=(0, 1.2 * best),
            height=460,
        )
        lesson.figure("quality", chart)
    if not examples.measurements(lesson.backend):
        lesson.say(t("bundled_only"))
    lesson.explain(_formula(_PAPERS_BASE), positional_encoding)


def _adds_sinusoids(lesson: Lesson) -> bool:
    return lesson.info.open_blocks and lesson.info.positions == "sinusoidal"


def _length(lesson: Lesson) -> int:
    return lesson.slider("length", lesson.t("length"), 8, 256, 64, 8)


def _settings(lesson: Lesson) -> tuple[int, int]:
    """The visitor's d_model and base."""
    own = lesson.info.d_model if lesson.info.open_blocks else 256
    widths = sorted({4, 8, 16, 32, 64, 128, 256, 512, own})
    d_model = lesson.steps("d_model", "d_model", widths, own)
    base = lesson.steps("base", lesson.t("base"), [10, 100, 1000, 10_000, 100_000], _PAPERS_BASE)
    return d_model, base


def _say_whose(lesson: Lesson, d_model: int, base: int) -> None:
    as_used = _adds_sinusoids(lesson) and (d_model, base) == (lesson.info.d_model, _PAPERS_BASE)
    lesson.say(lesson.t("as_used" if as_used else "simulated"), small=True)


def _by_position(lesson: Lesson, values: np.ndarray, title: str, limit: float = 1) -> Drawing:
    return matrix(
        values,
        scale="signed",
        limit=limit,
        title=title,
        row_title=lesson.t("position"),
        column_title=lesson.t("dimension"),
        height=440,
    )


def _formula(base: int) -> str:
    angle = rf"\frac{{pos}}{{{base}^{{2i/d_{{\mathrm{{model}}}}}}}}"
    return rf"PE_{{(pos,\,2i)}} = \sin{angle}, \qquad PE_{{(pos,\,2i+1)}} = \cos{angle}"


PAGE = Page(
    views={
        "table": table,
        "waves": waves,
        "distance": distance,
        "shift": shift,
        "added": added,
        "beyond": beyond,
    },
    tries=({"base": 100, "d_model": 64}, {"model": BUNDLED, "view": "added", "scaled": False}),
)
