"""What surrounds attention: Add & Norm, the feed-forward network and the residual stream."""

import numpy as np

from ...model import Backend, Trace
from ...model.analysis import experiments, simulations
from ...model.decoding import Ids
from ..figures import charts, style
from ..figures.diagram import BlockStack, MapBlock, architecture
from ..figures.matrix import matrix
from .common import examples, pickers
from .common.course import BUNDLED, BUNDLED_LLM
from .common.lesson import Lesson
from .common.page import LessonPage
from .layers_lens import STREAM, layer_labels, lens

_NORMS = {
    "layer": r"\mathrm{LayerNorm}(z) = "
    r"\gamma \odot \frac{z - \mu}{\sqrt{\sigma^2 + \epsilon}} + \beta",
    "rms": r"\mathrm{RMSNorm}(z) = \gamma \odot \frac{z}{\sqrt{\mathrm{mean}(z^2) + \epsilon}}",
}
_RELU_NETWORK = r"\mathrm{FFN}(x) = \max(0,\ xW_1 + b_1)\,W_2 + b_2"
_GATED_NETWORK = r"\mathrm{FFN}(x) = \big(\mathrm{SiLU}(xW_{gate}) \odot xW_{up}\big)\,W_{down}"
_BLOCKS = {
    "post": r"NORM\big(x + \mathrm{Sublayer}(x)\big)",
    "pre": r"x + \mathrm{Sublayer}\big(NORM(x)\big)",
    "update": r"x + NORM\big(\mathrm{Sublayer}(x)\big)",
    "both": r"x + NORM\big(\mathrm{Sublayer}(NORM(x))\big)",
    "other": r"x + \mathrm{Sublayer}(x)",
}


def block(lesson: Lesson) -> None:
    t, parts = lesson.t, ("residual", "update", "sum", "normed")
    if not lesson.info.has(*parts):
        _whole_layer(lesson)
        return
    trace = lesson.trace(keep=tuple(f"*.{part}" for part in parts))
    with lesson.row():
        stack, layer = _place(lesson)
        names = ["self", "ffn"]
        if stack == "decoder" and lesson.info.translates:
            names.insert(1, "cross")
        sublayer = lesson.tabs("sublayer", t("sublayer"), {n: t(f"sub_{n}") for n in names})
        token = _token(lesson, trace, stack)
    name = f"{stack}.{layer}.{sublayer}"
    residual, update, total, normed = (trace.tensors[f"{name}.{part}"][token] for part in parts)
    add = {"update": update, "sum": total}
    if lesson.info.pre_norm:
        rows = {"residual": residual, **_norm_steps(lesson, name, residual, normed), **add}
        lesson.reword(look="look_at_pre_norm")
    else:
        rows = {"residual": residual, **add, **_norm_steps(lesson, name, total, normed)}

    left, right = lesson.columns(5, 2)
    with left:
        values = np.stack(list(rows.values()))
        figure = matrix(
            values,
            [t(row) for row in rows],
            scale="signed",
            limit=3,  # the scale of a normalised vector, which a pre-norm x may far exceed
            title=t(
                "block_title",
                token=trace.attention[stack].queries[token].label,
                stack=t(stack),
                layer=layer,
                sublayer=t(f"sub_{sublayer}"),
            ),
            column_title=t("dimension"),
            height=430,
        )
        lesson.figure("block", figure)
    with right:
        _sizes_table(lesson, rows)
    if lesson.info.norm == "rms":
        lesson.reword(note="rms_note")
    lesson.reword(tries={"try_ffn": {"view": "ffn"}})
    formula = rf"{_block_formula(lesson)}, \qquad {_NORMS[lesson.info.norm]}"
    other = "Decoder" if stack == "encoder" else "Encoder"
    code = lesson.backend.code("layer")
    lesson.explain(formula, *[each for each in code if other not in each.__qualname__] or code)


def _norm_steps(
    lesson: Lesson, name: str, x: np.ndarray, normed: np.ndarray
) -> dict[str, np.ndarray]:
    """From x, which a sublayer's norm was given, to `normed`, which it returned."""
    learnt = lesson.backend.weights.norm(name)
    assert learnt
    if not learnt.centred:
        rescaled = x / np.sqrt(np.mean(x**2) + learnt.eps)
        return {"rescaled": rescaled, "gain": learnt.gain, "rms_normed": normed}
    standard = (x - x.mean()) / np.sqrt(x.var() + learnt.eps)
    return {"standard": standard, "gain": learnt.gain, "bias": learnt.bias, "normed": normed}


def _sizes_table(lesson: Lesson, rows: dict[str, np.ndarray]) -> None:
    """Each row's mean, and the measure of size that this model's norm brings to 1."""
    t, is_rms = lesson.t, lesson.info.norm == "rms"
    numbers = [
        [t(row), f"{x.mean():z.2f}", f"{np.sqrt(np.mean(x**2)) if is_rms else x.var():.2f}"]
        for row, x in rows.items()
    ]
    lesson.table(numbers, ["", t("mean"), t("rms" if is_rms else "variance")])


def _whole_layer(lesson: Lesson) -> None:
    """For a model whose sublayers cannot be recorded: one token from layer to layer."""
    t, trace = lesson.t, lesson.trace(keep=STREAM)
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
        height=400,
    )
    lesson.figure("block", figure)
    lesson.say(t("closed_block"))
    lesson.reword(
        look="look_at_layer",
        note="rms_note" if lesson.info.norm == "rms" else None,
        tries={"try_inside": {"model": BUNDLED}},
    )
    lesson.explain(_block_formula(lesson), *lesson.backend.code("layer"))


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
                height=205,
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
    if lesson.info.norm == "rms":
        lesson.say(t("uses_rms"), small=True)
    lesson.reword(tries={"try_padding": {"padding": 12}} if wanted < 12 else {})
    lesson.explain(_NORMS["layer"], simulations.standardise)


def _padded(backend: Backend, sources: tuple[Ids, ...], extra: int) -> tuple[np.ndarray, list[str]]:
    """The first layer's output for a batch, (sentences, tokens, features), and all its labels."""
    stack = next(iter(backend.info.shapes))
    traces = experiments.padded_batch(backend, sources, extra, keep=(f"{stack}.0.output",))
    labels = [label for trace in traces for label in trace.attention[stack].columns]
    return np.stack([trace.tensors[f"{stack}.0.output"] for trace in traces]), labels


def order(lesson: Lesson) -> None:
    t, link, stack = lesson.t, "layers?view=block", next(iter(lesson.info.shapes))
    add = MapBlock(t("add"), "norm", link, closes_residual=True)
    layers = {
        "post": [
            MapBlock(t("any_sublayer"), "attention", link, opens_residual=True),
            add,
            MapBlock(t("norm"), "norm", link),
        ],
        "pre": [
            MapBlock(t("norm"), "norm", link, opens_residual=True),
            MapBlock(t("any_sublayer"), "attention", link),
            add,
        ],
    }
    left, right = lesson.columns(1, 1)
    with left:
        for name, layer in layers.items():
            lesson.say(t(name) + t("this_model") if name == lesson.info.norm_place else t(name))
            blocks = BlockStack("", [MapBlock("x", "tokens", link)], layer, [], 0)
            lesson.figure(name, architecture([blocks], title=t(name), language=lesson.language))
    with right:
        lengths = np.linalg.norm(lesson.trace(keep=STREAM).hidden(stack), axis=-1).mean(axis=-1)
        chart = charts.bars(
            layer_labels(lesson, len(lengths) - 1),
            {"": lengths},
            title=t("stream_length", stack=t(stack)),
            label_title=t("after_layer"),
            value_format=".0f",
            height=440,
        )
        lesson.figure("lengths", chart)
    other = {"try_post": BUNDLED} if lesson.info.pre_norm else {"try_pre": BUNDLED_LLM}
    lesson.reword(tries={key: {"model": name} for key, name in other.items()})
    lesson.explain(_block_formula(lesson), *lesson.backend.code("layer"))


def feed_forward(lesson: Lesson) -> None:
    t, gated = lesson.t, lesson.info.gated
    lesson.reword(tries={"try_inside": {"model": BUNDLED}})
    lesson.needs(lesson.info.has("ffn.hidden"), "hidden_units")
    trace = lesson.trace(keep=("*.ffn.*",))
    with lesson.row():
        stack, layer = _place(lesson)
    hidden = trace.tensors[f"{stack}.{layer}.ffn.hidden"]
    is_on = trace.tensors[f"{stack}.{layer}.ffn.{'gate' if gated else 'hidden'}"] > 0
    sizes = abs(hidden[is_on])
    labels = [token.label for token in trace.attention[stack].queries]
    left, right = lesson.columns(3, 1)
    with left:
        figure = matrix(
            hidden,
            labels,
            scale="signed" if gated else "positive",
            limit=float(np.percentile(sizes, 90)) if sizes.size else None,
            title=t("gated_units" if gated else "activations"),
            column_title=t("unit"),
            height=410,
        )
        lesson.figure("hidden", figure)
    with right:
        chart = charts.bars(
            labels,
            {"": is_on.mean(axis=1)},
            title=t("open_gates" if gated else "active"),
            sideways=True,
            value_format=".0%",
            height=410,
        )
        lesson.figure("active", chart)
    gap = experiments.one_by_one_gap(lesson.backend, trace, stack, layer)
    lesson.say(t("same_weights", gap=gap))
    if gated:
        lesson.reword(look="look_at_gates", note="gates_note", tries={})
        lesson.explain(_GATED_NETWORK, *lesson.backend.code("ffn"))
    else:
        lesson.reword(tries={"try_gates": {"model": BUNDLED_LLM}})
        lesson.explain(_RELU_NETWORK, *lesson.backend.code("ffn"))


def _place(lesson: Lesson) -> tuple[str, int]:
    stacks = {name: lesson.t(name) for name in ("encoder", "decoder") if name in lesson.info.shapes}
    stack = lesson.tabs("stack", lesson.t("stack"), stacks)
    return stack, lesson.index(
        "layer", lesson.t("layer"), lesson.info.shapes[stack][0], shared=True
    )


def _token(lesson: Lesson, trace: Trace, stack: str) -> int:
    labels = [token.label for token in trace.attention[stack].queries]
    return pickers.token(lesson, labels, lesson.t("token"))


def _block_formula(lesson: Lesson) -> str:
    norm = r"\mathrm{RMSNorm}" if lesson.info.norm == "rms" else r"\mathrm{LayerNorm}"
    return _BLOCKS[lesson.info.norm_place].replace("NORM", norm)


def _opening_sentence(lesson: Lesson) -> str | None:
    """The lens is made of output tokens."""
    return examples.for_an_english_output(lesson) if lesson.recording.view == "lens" else None


PAGE = LessonPage(
    views={"block": block, "ffn": feed_forward, "lens": lens, "norms": norms, "order": order},
    more=("norms", "order"),
    opens_with=_opening_sentence,
    takes_forced=True,
)
