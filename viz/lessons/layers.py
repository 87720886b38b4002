"""What surrounds attention: Add & Norm, the feed-forward network and the residual stream."""

from collections.abc import Callable

import numpy as np

from ...model import Backend, Trace
from ...model.analysis import experiments, predictions, simulations
from ...model.decoding import Ids
from ...model.transformer import DecoderLayer, EncoderLayer, FeedForward
from ..figures import charts, style
from ..figures.diagram import Block, Stack, architecture
from ..figures.matrix import matrix
from .common import pickers
from .common.course import BUNDLED
from .common.lesson import Lesson
from .common.page import Page

_NORM = r"\mathrm{LayerNorm}(z) = \gamma \odot \frac{z - \mu}{\sqrt{\sigma^2 + \epsilon}} + \beta"
_BLOCKS = {
    "post": r"NORM\big(x + \mathrm{Sublayer}(x)\big)",
    "pre": r"x + \mathrm{Sublayer}\big(NORM(x)\big)",
    "update": r"x + NORM\big(\mathrm{Sublayer}(x)\big)",
    "both": r"x + NORM\big(\mathrm{Sublayer}(NORM(x))\big)",
    "other": r"x + \mathrm{Sublayer}(x)",
}
_STREAM = ("*coder.input", "*coder.[0-9]*.output")  # what `Trace.hidden` reads
_LENS_TOKENS = 14


def block(lesson: Lesson) -> None:
    if not lesson.info.open_blocks:
        _whole_layer(lesson)
        return
    t, parts = lesson.t, ("residual", "update", "sum", "normed")
    trace = lesson.trace(keep=tuple(f"*.{part}" for part in parts))
    with lesson.row():
        stack, layer = _place(lesson)
        names = ["self", "cross", "ffn"] if stack == "decoder" else ["self", "ffn"]
        sublayer = lesson.tabs("sublayer", t("sublayer"), {n: t(f"sub_{n}") for n in names})
        token = _token(lesson, trace, stack)
    name = f"{stack}.{layer}.{sublayer}"
    residual, update, total, normed = (trace.tensors[f"{name}.{part}"][token] for part in parts)
    learnt = lesson.backend.weights.norm(name)
    assert learnt
    standard = simulations.standardise(residual if lesson.info.pre_norm else total, axis=-1).values
    norm = {"standard": standard, "gain": learnt.gain, "bias": learnt.bias, "normed": normed}
    add = {"update": update, "sum": total}
    if lesson.info.pre_norm:
        rows = {"residual": residual, **norm, **add}
    else:
        rows = {"residual": residual, **add, **norm}
    left, right = lesson.columns(3, 1)
    with left:
        values, labels = np.stack(list(rows.values())), [t(row) for row in rows]
        figure = matrix(values, labels, scale="signed", column_title=t("dimension"), height=440)
        lesson.figure("block", figure)
    with right:
        numbers = [[t(row), f"{x.mean():z.2f}", f"{x.var():.2f}"] for row, x in rows.items()]
        lesson.table(numbers, ["", t("mean"), t("variance")])
    formula = rf"{_block_formula(lesson)}, \qquad {_NORM}"
    lesson.explain(formula, *_layer_code(lesson, stack), simulations.standardise)


def _whole_layer(lesson: Lesson) -> None:
    """For a model whose blocks are closed to the probe: one token from layer to layer."""
    t, trace = lesson.t, lesson.trace(keep=_STREAM)
    with lesson.row():
        stack, layer = _place(lesson)
        token = _token(lesson, trace, stack)
    before, after = trace.hidden(stack)[layer : layer + 2, token]
    rows = np.stack([before, after - before, after])
    figure = matrix(
        rows,
        [t("layer_input"), t("layer_change"), t("layer_output")],
        scale="signed",
        limit=float(np.percentile(abs(rows), 99)),
        column_title=t("dimension"),
        height=340,
    )
    lesson.figure("block", figure)
    lesson.say(t("closed_block"))
    lesson.reword(look="look_at_layer", note="rms_note" if lesson.info.norm == "rms" else None)
    lesson.explain(_block_formula(lesson), *_layer_code(lesson, stack))


def norms(lesson: Lesson) -> None:
    t = lesson.t
    with lesson.row():
        sources = tuple(source for source, _ in pickers.batch(lesson))
        wanted = lesson.slider("padding", t("padding"), 0, 12, 4, 4)
    x, labels = lesson.compute(_padded, lesson.backend, sources, wanted)
    unpadded, _ = lesson.compute(_padded, lesson.backend, sources, 0)
    extra = x.shape[1] - unpadded.shape[1]  # less than was wanted, at the model's limit
    features = min(10, x.shape[-1])
    cells = x[..., :features].reshape(-1, features).T  # a column for each token of the batch
    axes: dict[str, int | tuple[int, ...]] = {"layer_norm": -1, "batch_norm": (0, 1)}
    frames = {"layer_norm": ((0, features), (0, 1)), "batch_norm": ((0, 1), (0, len(labels)))}
    for name, axis in axes.items():
        left, right = lesson.columns(3, 1)
        with left:
            figure = matrix(
                cells,
                columns=labels,
                scale="signed",
                title=t(name),
                row_title=t("features", shown=features),
                outlines=[(*frames[name], style.QUERY)],
                colour_bar=False,
                text=False,
                height=225,
            )
            lesson.figure(name, figure)
        with right, lesson.answer():
            both = [simulations.standardise(batch, axis) for batch in (unpadded, x)]
            rows = [
                [t("mean"), *(f"{each.mean.flat[0]:z.3f}" for each in both)],
                [t("variance"), *(f"{each.variance.flat[0]:.3f}" for each in both)],
                [t("first_cell"), *(f"{each.values.flat[0]:z.3f}" for each in both)],
            ]
            lesson.table(rows, [t("padding_short"), "+0", f"+{extra}"])
    lesson.explain(_NORM, simulations.standardise)


def _padded(backend: Backend, sources: tuple[Ids, ...], extra: int) -> tuple[np.ndarray, list[str]]:
    """The first layer's output for a batch, (sentences, tokens, features), and all its labels."""
    stack = next(iter(backend.info.shapes))
    traces = experiments.padded_batch(backend, sources, extra, keep=(f"{stack}.0.output",))
    labels = [label for trace in traces for label in trace.attention[stack].columns]
    return np.stack([trace.tensors[f"{stack}.0.output"] for trace in traces]), labels


def order(lesson: Lesson) -> None:
    t, link, stack = lesson.t, "layers?view=block", next(iter(lesson.info.shapes))
    add = Block(t("add"), "norm", link, closes_residual=True)
    layers = {
        "post": [
            Block(t("sublayer"), "attention", link, opens_residual=True),
            add,
            Block(t("norm"), "norm", link),
        ],
        "pre": [
            Block(t("norm"), "norm", link, opens_residual=True),
            Block(t("sublayer"), "attention", link),
            add,
        ],
    }
    left, right = lesson.columns(1, 1)
    with left:
        for name, layer in layers.items():
            lesson.say(t(name) + t("this_model") if name == lesson.info.norm_place else t(name))
            diagram = architecture([Stack("", [Block("x", "tokens", link)], layer, [], 0)], "")
            lesson.figure(name, diagram)
    with right:
        lengths = np.linalg.norm(lesson.trace(keep=_STREAM).hidden(stack), axis=-1).mean(axis=-1)
        chart = charts.bars(
            _layer_labels(lesson, len(lengths) - 1),
            {"": lengths},
            title=t("stream_length", stack=t(stack)),
            label_title=t("after_layer"),
            value_format=".0f",
            height=440,
        )
        lesson.figure("lengths", chart)
    lesson.explain(_block_formula(lesson), *_layer_code(lesson, stack))


def feed_forward(lesson: Lesson) -> None:
    lesson.needs(lesson.info.open_blocks, "open_blocks")
    t, trace = lesson.t, lesson.trace(keep=("*.ffn.*",))
    with lesson.row():
        stack, layer = _place(lesson)
    hidden = trace.tensors[f"{stack}.{layer}.ffn.hidden"]
    active = hidden[hidden > 0]
    labels = [token.label for token in trace.attention[stack].queries]
    left, right = lesson.columns(3, 1)
    with left:
        figure = matrix(
            hidden,
            labels,
            scale="positive",
            limit=float(np.percentile(active, 90)) if active.size else None,
            title=t("activations"),
            column_title=t("unit"),
            height=420,
        )
        lesson.figure("hidden", figure)
    with right:
        chart = charts.bars(
            labels,
            {"": (hidden > 0).mean(axis=1)},
            title=t("active"),
            sideways=True,
            value_format=".0%",
            height=420,
        )
        lesson.figure("active", chart)
    gap = experiments.one_by_one_gap(lesson.backend, trace, stack, layer)
    lesson.say(t("same_weights", gap=gap))
    lesson.explain(r"\mathrm{FFN}(x) = \max(0,\ xW_1 + b_1)\,W_2 + b_2", FeedForward.forward)


def lens(lesson: Lesson) -> None:
    lesson.needs(not lesson.info.labels, "no_classifier")
    lesson.needs(lesson.info.predicts, "predictions")
    t, trace = lesson.t, lesson.trace(keep=_STREAM)
    stack = "decoder" if lesson.info.has_decoder else "encoder"
    labels = trace.attention[stack].rows
    latest = max(0, len(labels) - _LENS_TOKENS)
    usual = 0 if lesson.info.has_encoder else latest  # a lone decoder answers at the text's end
    first = lesson.slider("first", t("from_token"), 0, latest, usual, 1)
    words, probabilities = zip(*lesson.compute(_lens, lesson.backend, trace, first), strict=True)
    figure = matrix(
        np.array(probabilities).T,
        labels[first : first + _LENS_TOKENS],
        _layer_labels(lesson, len(words) - 1),
        text=list(zip(*words, strict=True)),
        title=t("lens_title"),
        row_title=pickers.query_title(lesson, stack),
        column_title=t("after_layer"),
        colours=(style.QUERY, None),
        height=480,
    )
    lesson.figure("lens", figure)
    lesson.explain(r"\mathrm{softmax}\big(\mathrm{Output}(h_\ell)\big)", predictions.logit_lens)


def _lens(backend: Backend, trace: Trace, first: int) -> list[tuple[list[str], np.ndarray]]:
    return predictions.logit_lens(backend, trace, slice(first, first + _LENS_TOKENS))


def _place(lesson: Lesson) -> tuple[str, int]:
    stacks = {name: lesson.t(name) for name in ("encoder", "decoder") if name in lesson.info.shapes}
    stack = lesson.tabs("stack", lesson.t("stack"), stacks)
    return stack, lesson.index("layer", lesson.t("layer"), lesson.info.shapes[stack][0])


def _token(lesson: Lesson, trace: Trace, stack: str) -> int:
    labels = [token.label for token in trace.attention[stack].queries]
    return pickers.token(lesson, labels, lesson.t("token"))


def _layer_labels(lesson: Lesson, layers: int) -> list[str]:
    return [lesson.t("input"), *map(str, range(layers))]


def _block_formula(lesson: Lesson) -> str:
    norm = r"\mathrm{RMSNorm}" if lesson.info.norm == "rms" else r"\mathrm{LayerNorm}"
    return _BLOCKS[lesson.info.norm_place].replace("NORM", norm)


def _layer_code(lesson: Lesson, stack: str) -> list[Callable[..., object]]:
    if not lesson.info.open_blocks:
        return lesson.backend.code("layer")
    return [EncoderLayer.forward if stack == "encoder" else DecoderLayer.forward]


PAGE = Page(
    views={"block": block, "norms": norms, "order": order, "ffn": feed_forward, "lens": lens},
    tries=(
        {"view": "norms", "padding": 12},
        {"model": BUNDLED, "view": "lens", "text": "他不喜欢喝咖啡。"},
    ),
    takes_forced=True,
)
