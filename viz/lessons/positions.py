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
from .common.page import LessonPage

_PAPERS_BASE = 10_000
_OWN_FORMULAS = {
    "learned": r"x_{pos} = E[\mathrm{id}_{pos}] + P[pos]",
    "sinusoidal": r"x_{pos} = \mathrm{embedding}_{pos} + PE_{pos}",
    "rotary": r"(R_m\, q) \cdot (R_n\, k) = q \cdot (R_{n - m}\, k)",
    "relative": r"\mathrm{score}_{ij} = q_i \cdot k_j + b_{\,j - i}",
    "alibi": r"\mathrm{score}_{ij} = \frac{q_i \cdot k_j}{\sqrt{d_k}} - m\,\lvert i - j \rvert",
}
_LEAST_VISIBLE_TURN = math.radians(10)


def table(lesson: Lesson) -> None:
    if not _adds_sinusoids(lesson) and _own_positions(lesson):
        return
    with lesson.row():
        length = _length(lesson)
        d_model, base = _settings(lesson)
        _say_whose(lesson, d_model, base)
    encoding = positional_encoding(length, d_model, base).numpy()
    lesson.figure("table", _by_position(lesson, encoding, lesson.t("sinusoidal")))
    lesson.reword(tries={"try_base": {"base": 100, "d_model": 64}})
    lesson.explain(_formula(base), positional_encoding)


def _own_positions(lesson: Lesson) -> bool:
    """Show how a model tells positions that does not use the paper's table. False if it cannot."""
    t, kind, weights = lesson.t, lesson.info.positions, lesson.backend.weights
    if weights.position_table(1) is not None:
        own = weights.position_table(_length(lesson))
        assert own is not None
        limit = float(np.percentile(abs(own), 99.5))
        across = "pair" if kind == "rotary" else "dimension"
        lesson.figure("own", _by_position(lesson, own, t(f"own_{kind}"), limit, across))
        lesson.explain(_OWN_FORMULAS[kind], type(weights).position_table)
    elif kind in ("relative", "alibi"):
        name, attention = next(iter(lesson.trace().attention.items()))
        head = lesson.index("head", t("head"), len(attention.bias[0]), shared=True)
        title, bias = t("own_relative", head=head), attention.bias[0][head]
        figure = pickers.token_map(lesson, attention, name, bias, title=title, scale="signed")
        lesson.figure("own", figure)
        lesson.explain(_OWN_FORMULAS[kind], *lesson.backend.code("attention"))
    else:
        return False
    tries = {"try_paper": {"model": BUNDLED}}
    lesson.reword(look=f"look_at_{kind}", note=f"{kind}_note", tries=tries)
    return True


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
    lesson.reword(tries={"try_fastest": {"pair": 0, "length": 32}})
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
    lesson.reword(tries={"try_narrow": {"d_model": 4}})
    lesson.explain(r"PE_p \cdot PE_q = \sum_i \cos\big(\omega_i\,(p - q)\big)", positional_encoding)


def shift(lesson: Lesson) -> None:
    t = lesson.t
    with lesson.row():
        k = lesson.slider("k", t("shift_by"), 1, 20, 3, 1)
        d_model, base = _settings(lesson)
        pair = lesson.slider("pair", t("pair"), 0, d_model // 2 - 1, d_model // 14, 1)
        _say_whose(lesson, d_model, base)
    frequency = simulations.frequencies(d_model, base)[pair]
    rotation = simulations.shift_matrix(k, frequency)
    left, right = lesson.columns(3, 2)
    with left:
        _circle(lesson, pair, k, frequency)
    with right:
        title = t("matrix", k=k)
        digits = max(2, 1 - math.floor(math.log10(k * frequency)))  # so that a small sine shows
        figure = matrix(
            rotation, scale="signed", limit=1, title=title, colour_bar=False, digits=digits
        )
        lesson.figure("matrix", figure)
        points = positional_encoding(64, d_model, base).numpy()[:, 2 * pair : 2 * pair + 2]
        error = abs(points[:-k] @ rotation.T - points[k:]).max()
        lesson.say(t("checked", count=len(points) - k, error=error))
        lesson.say(t("full_turn", positions=2 * math.pi / frequency))
    lesson.reword(tries={"try_slowest": {"pair": d_model // 2 - 1, "d_model": d_model}})
    lesson.explain(
        r"\begin{pmatrix} \sin\omega(p+k) \\ \cos\omega(p+k) \end{pmatrix} = "
        r"\begin{pmatrix} \cos\omega k & \sin\omega k \\ -\sin\omega k & \cos\omega k \end{pmatrix}"
        r"\begin{pmatrix} \sin\omega p \\ \cos\omega p \end{pmatrix}",
        simulations.shift_matrix,
    )


def _circle(lesson: Lesson, pair: int, k: int, frequency: float) -> None:
    """The shift from three starts that lie a third of a turn apart.

    A slow pair turns too little to be seen, so its shift is drawn 10, 100 or more times over.
    """
    t, turn = lesson.t, k * frequency
    times = 10 ** max(0, math.ceil(math.log10(_LEAST_VISIBLE_TURN / turn)))
    starts = np.arange(3) * round(2 * math.pi / 3 / frequency)
    ends = starts + times * k
    before, after = (
        np.stack([np.sin(frequency * p), np.cos(frequency * p)], axis=1) for p in (starts, ends)
    )
    degrees = math.degrees(turn)
    if times == 1:
        title = t("rotation", k=k, degrees=degrees)
    else:
        title = t("repeated_rotation", k=k, degrees=degrees, times=times, total=times * degrees)
    chart = vectors.rotations(
        before,
        after,
        [f"{start:,} → {end:,}" for start, end in zip(starts, ends, strict=True)],
        title=title,
        x_title=t("sine", dimension=2 * pair),
        y_title=t("cosine", dimension=2 * pair + 1),
    )
    lesson.figure("circle", chart)


def added(lesson: Lesson) -> None:
    t = lesson.t
    lesson.reword(tries={"try_unscaled": {"model": BUNDLED, "scaled": False}})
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
    if not scaled:
        lesson.reword(look="look_at_unscaled", tries={})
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
            y_title=t("bleu"),
            marks={usual: t("trained_up_to")},
            y_range=(0, 1.2 * best),
            height=460,
        )
        lesson.figure("quality", chart)
    if not examples.measurements(lesson.backend):
        lesson.say(t("bundled_only"))
    lesson.explain(_formula(_PAPERS_BASE), positional_encoding)


def _adds_sinusoids(lesson: Lesson) -> bool:
    return lesson.info.has("positions") and lesson.info.positions == "sinusoidal"


def _length(lesson: Lesson) -> int:
    return lesson.slider("length", lesson.t("length"), 8, 256, 64, 8)


def _settings(lesson: Lesson) -> tuple[int, int]:
    """The visitor's d_model and base."""
    own = lesson.info.d_model if _adds_sinusoids(lesson) else 256
    widths = sorted({4, 8, 16, 32, 64, 128, 256, 512, own})
    d_model = lesson.steps("d_model", lesson.t("d_model"), widths, own)
    base = lesson.steps("base", lesson.t("base"), [10, 100, 1000, 10_000, 100_000], _PAPERS_BASE)
    return d_model, base


def _say_whose(lesson: Lesson, d_model: int, base: int) -> None:
    if lesson.info.positions != "sinusoidal":
        whose = "not_used"
    elif _adds_sinusoids(lesson) and (d_model, base) == (lesson.info.d_model, _PAPERS_BASE):
        whose = "as_used"
    else:
        whose = "simulated"
    lesson.say(lesson.t(whose), small=True)


def _by_position(
    lesson: Lesson, values: np.ndarray, title: str, limit: float = 1, across: str = "dimension"
) -> Drawing:
    return matrix(
        values,
        scale="signed",
        limit=limit,
        title=title,
        row_title=lesson.t("position"),
        column_title=lesson.t(across),
        height=440,
    )


def _formula(base: int) -> str:
    angle = rf"\frac{{pos}}{{{base}^{{2i/d_{{\mathrm{{model}}}}}}}}"
    return rf"PE_{{(pos,\,2i)}} = \sin{angle}, \qquad PE_{{(pos,\,2i+1)}} = \cos{angle}"


PAGE = LessonPage(
    views={
        "table": table,
        "added": added,
        "waves": waves,
        "shift": shift,
        "distance": distance,
        "beyond": beyond,
    },
    more=("distance", "beyond"),
)
