"""One head's arithmetic: from x to its output, split and concat, by hand, and why √d_k."""

import re
import unicodedata
from typing import Any

import numpy as np

from ...model import LabError
from ...model.analysis import example_heads, simulations
from ...model.trace import Attention, site
from ...model.transformer import attention, split_heads
from ..figures import charts, markup, style
from ..figures.matrix import matrix
from ..figures.payload import Drawing
from .common import formulas, pickers
from .common.lesson import Lesson
from .common.page import LessonPage

_BY_HAND = {
    "x": "1 0 1 0\n0 2 0 1\n1 1 0 0",
    "wq": "1 0 0 0\n0 1 0 0\n1 0 1 0\n0 0 0 1",
    "wk": "0 1 0 0\n1 0 0 0\n0 0 1 0\n0 0 0 1",
    "wv": "1 0 0 0\n0 1 0 0\n0 0 2 0\n0 0 0 2",
}


def _vectors(values: np.ndarray, title: str, **options: Any) -> Drawing:
    """A row for each vector."""
    rows = np.atleast_2d(values)
    return matrix(rows, title=title, scale="signed", colour_bar=False, text=False, **options)


def steps(lesson: Lesson) -> None:
    t, trace = lesson.t, lesson.trace(keep=("*.x",))
    with lesson.row():
        kind = pickers.kind(lesson, "encoder")
        seen = trace.attention[kind]
        last = len(seen.rows) - 1
        usual = last if kind == "decoder" else min(1, last)  # only a decoder's last sees every key
        mixing = None if kind == "cross" else example_heads.mixing_head(seen, usual)
        layer, head = pickers.head(lesson, trace, kind, default=mixing)
        row = pickers.token(lesson, seen.rows, t("query_token"), usual)
    x = trace.tensors[f"{site(kind, layer)}.x"][row]
    q, k, v = seen.q[layer, head, row], seen.k[layer, head], seen.v[layer, head]
    weights, largest = seen.weights[layer, head, row], abs(v).max()
    by_key: dict[str, Any] = {"rows": seen.columns, "column_title": t("dimension"), "height": 310}

    left, middle, right = lesson.columns(2, 1.5, 2)
    with left:
        first, second = lesson.columns(1, 1)
        with first:
            lesson.figure("x", _vectors(x, t("x", token=seen.queries[row].label), height=90))
            lesson.figure("k", _vectors(k, t("k"), title_colour=style.KEY, **by_key))
        with second:
            lesson.figure("q", _vectors(q, t("q"), title_colour=style.QUERY, height=90))
            lesson.figure("products", _vectors(q * k, t("products"), **by_key))
    with middle:
        _scores_table(lesson, seen, layer, head, row)
    with right:
        first, second = lesson.columns(1, 1)
        with first:
            lesson.figure("v", _vectors(v, t("v"), title_colour=style.VALUE, **by_key))
            lesson.say(t("colours"), small=True)
        with second:
            weighted = weights[:, None] * v
            lesson.figure("weighted", _vectors(weighted, t("weighted"), limit=largest, **by_key))
            lesson.figure("output", _vectors(weights @ v, t("output"), limit=largest, height=90))

    sharers = lesson.info.shapes[kind][1] // lesson.info.kv_heads
    if sharers > 1:
        first_sharer = head - head % sharers
        lesson.say(t("grouped", first=first_sharer, last=first_sharer + sharers - 1))
    if lesson.info.positions == "rotary":
        lesson.say(t("rotated"))
    if kind == "cross":
        lesson.reword(note="cross_note")
    lesson.reword(tries={"try_hand": {"view": "hand"}})
    lesson.explain(formulas.attention(lesson.info, kind), *lesson.backend.code("attention"))


def _scores_table(lesson: Lesson, seen: Attention, layer: int, head: int, row: int) -> None:
    """A row for each key, and a column for each step from q·k to the weight."""
    t, step = lesson.t, seen.steps(layer, head)
    columns = {t("summed"): step.scores[row]}
    if lesson.info.scaled:
        columns[t("scaled", divisor=1 / seen.scale[layer])] = step.scores[row] * seen.scale[layer]
    if lesson.info.cap:
        columns[t("capped")] = step.scaled[row]
    if seen.bias and seen.bias[layer].any():
        columns[t("biased")] = step.biased[row]
    if not seen.allowed[layer].all():
        columns[t("masked")] = step.masked[row]
    rows = [
        [label, *(_signed(numbers[key]) for numbers in columns.values()), markup.weight(weight)]
        for key, (label, weight) in enumerate(zip(seen.columns, step.weights[row], strict=True))
    ]
    lesson.say(t("scores_title"), small=True)
    lesson.table(rows, ["", *columns, t("softmax")], "numbers")
    if not lesson.info.scaled:
        lesson.say(t("unscaled"), small=True)


def _signed(number: float) -> str:
    return f"{number:z.2f}".replace("-inf", "-∞").replace("-", "−")


def split(lesson: Lesson) -> None:
    t, trace = lesson.t, lesson.trace()
    with lesson.row():
        kind = pickers.kind(lesson, "encoder")
        layer, head = pickers.head(lesson, trace, kind)
        wrong = lesson.toggle("wrong", t("wrong"))
    seen = trace.attention[kind]
    heads, tokens, d_k = seen.q[layer].shape
    labels = [token.label for token in seen.queries]
    projected = seen.q[layer].transpose(1, 0, 2).reshape(tokens, -1)  # before it was split
    sizes = {"n": tokens, "width": heads * d_k, "heads": heads, "d_k": d_k, "head": head}

    if wrong:  # reshaping alone takes the numbers in reading order
        own = projected.reshape(heads, tokens, d_k)[head]
        places = [divmod(head * tokens + i, heads) for i in range(tokens)]
        own_labels = [labels[row] for row, _ in places]
        outlines = [((r, r + 1), (c * d_k, (c + 1) * d_k), style.SECOND) for r, c in places]
    else:
        own, own_labels = seen.q[layer, head], labels
        outlines = [((0, tokens), (head * d_k, (head + 1) * d_k), style.QUERY)]
    left, right = lesson.columns(2, 1)
    with left:
        title = t("projection", **sizes)
        figure = _vectors(projected, title, rows=labels, outlines=outlines, height=235)
        lesson.figure("projection", figure)
    with right:
        title, limit = t("wrong_slice" if wrong else "slice", **sizes), abs(projected).max()
        lesson.figure("slice", _vectors(own, title, rows=own_labels, limit=limit, height=235))

    concat = (seen.weights[layer] @ seen.v[layer]).transpose(1, 0, 2).reshape(tokens, -1)
    w_o = lesson.backend.weights.output_projection(kind, layer).reshape(concat.shape[1], -1)
    d_v, sizes["width"] = seen.v.shape[-1], concat.shape[1]
    outlines = [((0, tokens), (head * d_v, (head + 1) * d_v), style.VALUE)]
    left, right = lesson.columns(1, 1)
    with left:
        figure = _vectors(concat, t("concat", **sizes), rows=labels, outlines=outlines, height=235)
        lesson.figure("concat", figure)
    with right:
        title = t("mixed", d_model=w_o.shape[1], **sizes)
        lesson.figure("mixed", _vectors(concat @ w_o, title, rows=labels, height=235))
    if wrong:
        lesson.say(t("lower_are_real"), small=True)
        lesson.reword(look="look_at_wrong_split")
    else:
        lesson.reword(tries={"try_wrong": {"wrong": True}})
    if lesson.info.kv_heads < heads:
        lesson.say(t("fewer_keys", groups=lesson.info.kv_heads, heads=heads), small=True)
    if lesson.info.positions == "rotary":
        lesson.say(t("rotated"), small=True)
    code = lesson.backend.code("attention")[-1:]
    if lesson.info.has("concat"):
        code = [split_heads, *code]
    lesson.explain(
        r"\mathrm{MultiHead} = \mathrm{Concat}(\mathrm{head}_0, \dots, \mathrm{head}_{h-1})\,W^O",
        *code,
    )


def by_hand(lesson: Lesson) -> None:
    t, typed = lesson.t, {}
    for column, (name, usual) in zip(lesson.columns(1, 1, 1, 1), _BY_HAND.items(), strict=True):
        with column:
            typed[name] = lesson.lines(name, t(f"type_{name}"), usual, 140)
    below_x, *below_matrices = lesson.columns(1, 1, 1, 1)
    with below_x:
        lesson.say(t("hand_rows"), small=True)
        causal = lesson.toggle("causal", t("causal"))
    x, w_q, w_k, w_v = (_numbers(lesson, name, text) for name, text in typed.items())
    result = simulations.tiny_head(x, w_q, w_k, w_v, causal)
    tokens, colours = ["A", "B", "C"], {"q": style.QUERY, "k": style.KEY, "v": style.VALUE}

    def show(part: str) -> None:
        figure = matrix(
            result[part],
            tokens,
            tokens if part in ("scores", "masked", "weights") else None,
            scale="weight" if part == "weights" else "signed",
            allowed=result["mask"] if part in ("masked", "weights") else None,
            digits=3 if part in ("weights", "output") else "exact",
            title=t("hand_scaled" if part == "masked" and not causal else f"hand_{part}"),
            title_colour=colours.get(part),
            colour_bar=False,
            height=150,
        )
        lesson.figure(part, figure)

    for column, part in zip(below_matrices, "qkv", strict=True):
        with column:
            show(part)
    with lesson.answer():
        parts = ("scores", "masked", "weights", "output")
        for column, part in zip(lesson.columns(1, 1, 1, 1.2), parts, strict=True):
            with column:
                show(part)
    lesson.reword(tries={"try_zeros": {"wq": "\n".join(["0 0 0 0"] * 4)}})
    lesson.explain(formulas.ATTENTION, simulations.tiny_head, attention)


def _numbers(lesson: Lesson, name: str, typed: str) -> np.ndarray:
    """The visitor's matrix, a row a line."""
    lines = unicodedata.normalize("NFKC", typed).replace("−", "-").splitlines()
    rows = [re.split(r"[\s,;]+", line.strip(" \t,;[]")) for line in lines if line.strip()]
    wanted = 3 if name == "x" else 4
    refusal = LabError("not a matrix", "matrix", name=lesson.t(f"type_{name}"), rows=wanted)
    try:
        numbers = np.array(rows, dtype=float)
    except ValueError:
        raise refusal from None
    if numbers.shape != (wanted, 4) or not (abs(numbers) <= 100).all():
        raise refusal
    return numbers


def why_scale(lesson: Lesson) -> None:
    t, sizes = lesson.t, [2**power for power in range(11)]
    d_k = lesson.steps("d_k", t("d_k"), sizes, 64)
    samples = {
        t(name): {size: lesson.compute(simulations.sample_scores, size, scaled) for size in sizes}
        for name, scaled in (("with", True), ("without", False))
    }
    with lesson.answer():
        left, middle, right = lesson.columns(1, 1, 1)
        for column, measure in (left, "variance"), (right, "gradient"):
            series = {
                name: (sizes, [getattr(sample, measure) for sample in by_size.values()])
                for name, by_size in samples.items()
            }
            chart = charts.lines(
                series, title=t(measure), x_title=t("d_k"), log="xy", marks={d_k: ""}
            )
            with column:
                lesson.figure(measure, chart)
        with middle:
            chart = charts.bars(
                [str(place) for place in range(1, 9)],
                {name: by_size[d_k].typical for name, by_size in samples.items()},
                title=t("one_row"),
                label_title=t("key"),
                value_range=(0, 1),
                numbers=False,
                height=380,
            )
            lesson.figure("example", chart)
        scaled, unscaled = (by_size[d_k].variance for by_size in samples.values())
        lesson.say(t("measured", d_k=d_k, scaled=scaled, unscaled=unscaled))
    if not lesson.info.scaled:
        lesson.say(t("unscaled"), small=True)
    lesson.reword(tries={"try_few": {"d_k": 2}} if d_k == 1024 else {"try_many": {"d_k": 1024}})
    lesson.explain(
        r"\mathrm{Var}(q \cdot k) = d_k, \qquad "
        r"\mathrm{Var}\!\left(\frac{q \cdot k}{\sqrt{d_k}}\right) = 1",
        simulations.sample_scores,
    )


PAGE = LessonPage(
    views={"steps": steps, "hand": by_hand, "scale": why_scale, "split": split},
    more=("split",),
    takes_forced=True,
)
