"""How the model is trained: teacher forcing, gradients, smoothing, dropout, warm-up, a replay."""

from typing import Any

import numpy as np
import streamlit as st

from attention_lab.model import Backend, Trace
from attention_lab.model.analysis import experiments, predictions, simulations
from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.decoding import Ids
from attention_lab.model.train import history, learning
from attention_lab.model.train.batches import make_batch
from attention_lab.model.transformer import dropout
from attention_lab.viz.figures import charts, markup, style
from attention_lab.viz.figures.heatmaps import heatmap
from attention_lab.viz.figures.payload import pack
from attention_lab.viz.shell import cache, draw, pickers, state, texts, widgets
from attention_lab.viz.shell.lesson import Lesson, Page

t = texts.scope("training")

_CLASSES = 5
_LOSS = r"\mathcal{L} = -\frac{1}{n} \sum_t \log P(y_t \mid y_{<t}, x)"


def _target(lesson: Lesson) -> str:
    if not lesson.info.translates:
        return ""
    with widgets.row():
        return widgets.text("target", t("target"), placeholder=t("target_hint"))


def forcing(lesson: Lesson) -> None:
    lesson.needs(lesson.info.has_decoder, "decoder")
    trace = lesson.trace(_target(lesson))
    # A decoder-only model's last row has no right answer to be scored against.
    count = len(trace.target) if lesson.info.translates else max(1, len(trace.target) - 1)
    losses, fed, right = trace.losses()[:count], trace.target[:count], trace.following[:count]
    guesses, _ = predictions.likeliest(lesson.backend, trace.logits[:count])
    hits = trace.logits[:count].argmax(axis=-1) == [token.id for token in right]
    rows = [
        [t("fed"), *(markup.chips([token.label]) for token in fed)],
        [t("right"), *(markup.chips([token.label]) for token in right)],
        [
            t("guess"),
            *(
                markup.chips([g], marked=[0] * (not hit))
                for g, hit in zip(guesses, hits, strict=True)
            ),
        ],
        [t("p_right"), *map(markup.weight, np.exp(-losses))],
    ]
    st.html(markup.table(rows, kind="batch"))
    left, right_column = st.columns([3, 2])
    with left:
        labels = [token.label for token in right]
        figure = charts.bars(
            labels,
            {"": losses},
            title=t("one_pass", loss=losses.mean()),
            value_title="−log p",
            height=310,
        )
        draw.figure("losses", figure)
    with right_column:
        draw.say(t("many_passes", count=count))
        passes = [
            [i + 1, " ".join(x.label for x in fed[: i + 1]), f"→ {right[i].label}"]
            for i in range(min(count, 7))
        ]
        st.html(markup.table(passes + [["…"]] * (count > 7)))
    lesson.explain(_LOSS, *[make_batch] * lesson.info.open_blocks, Trace.losses)


@cache.shared
def _gradients(backend: NativeBackend, source: Ids, output: Ids) -> experiments.Gradients:
    epsilon = backend.checkpoint.training.get("label_smoothing", 0.0)
    return experiments.gradient_norms(backend.network, source, output, epsilon)


def gradients(lesson: Lesson) -> None:
    backend = lesson.native()
    source, output = lesson.ids(_target(lesson))
    result = _gradients(backend, source, output)
    total = float(np.linalg.norm(list(result.norms.values())))
    values = {
        "source": len(source),
        "target": len(output),
        "vocabulary": lesson.info.vocab_size,
        "loss": result.loss,
        "total": total,
        "count": sum(lesson.info.parameters.values()),
    }
    left, right = st.columns([2, 3])
    with left:
        st.html(markup.table([[n, t(f"step_{n}", **values)] for n in range(1, 6)]))
    with right:
        names = [
            f"{t(stack)} {layer}".strip()
            for stack, _, layer in (name.partition(".") for name in result.norms)
        ]
        figure = charts.bars(
            names,
            {"": list(result.norms.values())},
            title=t("gradient_norms"),
            sideways=True,
            height=420,
        )
        draw.figure("gradients", figure)
    lesson.explain(
        r"\theta \leftarrow \theta - \eta\; \mathrm{Adam}(\nabla_\theta \mathcal{L})",
        learning.train_step,
        learning.batch_loss,
        experiments.gradient_norms,
    )


def smoothing(lesson: Lesson) -> None:
    epsilon = widgets.slider("epsilon", "ε", 0.0, 0.5, 0.1, 0.05)
    target = simulations.smoothed_target(_CLASSES, 2, epsilon)
    left, right = st.columns(2)
    with left:
        labels = [t("right_class") if i == 2 else t("other_class") for i in range(_CLASSES)]
        figure = charts.bars(
            labels,
            {"": target},
            title=t("target_distribution"),
            value_range=(0, 1.05),
            highlight=2,
            height=380,
        )
        draw.figure("target", figure)
    with right:
        confidences = np.append(np.linspace(0.2, 0.95, 31), 1 - np.geomspace(0.04, 1e-4, 15))
        series = {
            f"ε = {e:g}": (confidences, simulations.loss_by_confidence(confidences, _CLASSES, e))
            for e in (epsilon, 0.0)
        }
        figure = charts.lines(
            series,
            title=t("over_confidence"),
            x_title=t("confidence"),
            y_title=t("loss"),
            marks={target[2]: ""},
        )
        draw.figure("loss", figure)
    draw.say(t("convention", right=target[2], other=1 - epsilon))
    lesson.explain(
        r"q(y) = (1 - \varepsilon)\,[y = y^*] + \varepsilon / |V|, \qquad "
        r"\mathcal{L} = -\sum_y q(y) \log p(y)",
        learning.smoothed_loss,
    )


@cache.shared
def _pass(
    backend: Backend, source: Ids, output: Ids, number: int, seed: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """`number` makes the second pass in evaluation mode a real one, and not the cached first."""
    trace = backend.run([source], [output], dropout_seed=seed)[0]
    return trace.tensors["encoder.input"][0], np.exp(-trace.losses())


def dropping(lesson: Lesson) -> None:
    backend, trace = lesson.native(), lesson.trace()
    seed = widgets.slider("seed", t("seed"), 0, 99, 0, 1)
    seeds = {t("training_mode", number=n + 1): 2 * seed + n for n in (0, 1)}
    modes = {**seeds, **{t("evaluation_mode", number=n): None for n in (1, 2)}}
    inputs, probabilities = zip(
        *(_pass(backend, *lesson.ids(), n, s) for n, s in enumerate(modes.values())), strict=True
    )
    first = np.stack(inputs)[:, :64]
    title = t("dropped", share=backend.network.config.dropout, token=trace.source[0].label)
    figure = heatmap(
        first,
        list(modes),
        scale="signed",
        allowed=first != 0,
        title=title,
        column_title=t("dimension"),
        height=200,
    )
    draw.figure("dropped", figure)
    rows = [
        [mode, *(markup.weight(p, 3) for p in ps)]
        for mode, ps in zip(modes, probabilities, strict=True)
    ]
    st.html(
        markup.table(rows, [t("p_right"), *(token.label for token in trace.following)], "numbers")
    )
    lesson.explain(
        r"\mathrm{dropout}(x) = \frac{m \odot x}{1 - p}, \qquad m_i \sim \mathrm{Bernoulli}(1 - p)",
        dropout,
    )


def _history(lesson: Lesson) -> dict[str, Any]:
    recorded = (
        lesson.backend.checkpoint.history if isinstance(lesson.backend, NativeBackend) else {}
    )
    lesson.needs(recorded.get("train"), "history")
    return recorded


def _curve(points: list[dict[str, Any]], name: str) -> tuple[list[int], list[float]]:
    return [point["step"] for point in points], [point[name] for point in points]


def schedule(lesson: Lesson) -> None:
    axes: dict[str, Any] = {"x_title": t("step"), "y_title": t("rate")}
    left, right = st.columns(2)
    with left:
        steps = np.linspace(1, 100_000, 201)
        paper = {"": (steps, [learning.paper_rate(step) for step in steps])}
        draw.figure("paper", charts.lines(paper, title=t("paper_schedule"), height=440, **axes))
    lesson.explain(
        r"\eta = d_{\mathrm{model}}^{-0.5} \cdot "
        r"\min(\mathit{step}^{-0.5},\ \mathit{step} \cdot \mathit{warmup}^{-1.5})",
        learning.paper_rate,
        learning.linear_rate,
    )
    with right:
        ours = {"": _curve(_history(lesson)["train"], "rate")}
        draw.figure("ours", charts.lines(ours, title=t("our_schedule"), height=440, **axes))


def snapshot_figure(sentence: dict[str, Any], layer: int, head: int, height: int) -> style.Spec:
    words = pickers.words("cross")
    return heatmap(
        sentence["cross"][layer][head],
        [f"{a} → {b}" for a, b in zip(sentence["target"], sentence["expected"], strict=True)],
        sentence["source"],
        title=pickers.head_name("cross", layer, head),
        row_title=words["queries"],
        column_title=words["keys"],
        colours=(style.QUERY, style.KEY),
        height=height,
    )


def replay(lesson: Lesson) -> None:
    recorded = _history(lesson)
    snapshots = recorded.get("snapshots", [])
    final = snapshots[-1]["sentences"] if snapshots else []
    lesson.needs(final, "history")
    layers, heads = lesson.info.shapes["cross"]
    with widgets.row():
        sentences = {i: sentence["text"] for i, sentence in enumerate(final)}
        chosen = widgets.select(
            "watched", t("watched"), sentences, min(1, len(final) - 1), width=460
        )
        best = history.aligning_head(final[chosen])
        layer = widgets.index("layer", t("layer"), layers, best[0])
        head = widgets.index("head", t("head"), heads, best[1])
    frames = [
        {
            "step": each["step"],
            "translation": seen["translation"],
            "weights": seen["cross"][layer][head],
        }
        for each in snapshots
        for seen in each["sentences"]  # a run may have been resumed with other sentences
        if (seen["text"], seen["expected"]) == (final[chosen]["text"], final[chosen]["expected"])
    ]
    curves = {
        t(f"{name}_loss"): _curve(recorded[name], "loss")
        for name in ("train", "dev")
        if recorded.get(name)
    }
    curve = charts.lines(
        curves, x_title=t("step"), y_title=t("loss"), log="x", marks={1: ""}, height=390
    )
    header = {
        "frames": frames,
        "frame": state.number("frame", 0, len(frames) - 1, 0),
        "map": snapshot_figure(final[chosen], layer, head, 390),
        "curve": curve,
        "words": texts.table("player"),
    }
    draw.view("replay", pack("replay", header))
    lesson.explain(_LOSS, history.snapshot)


PAGE = Page(
    views={
        "forcing": forcing,
        "gradients": gradients,
        "smoothing": smoothing,
        "dropout": dropping,
        "schedule": schedule,
        "replay": replay,
    },
    tries=({"text": "I like tea.", "target": "我喜欢咖啡。"}, {"view": "replay"}),
)
