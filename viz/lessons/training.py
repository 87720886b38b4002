"""How the model is trained: teacher forcing, gradients, smoothing, dropout, warm-up, a replay."""

from typing import Any

import numpy as np

from ...model import Backend, Trace, teacher_forcing
from ...model.analysis import experiments, predictions, simulations
from ...model.analysis.heads import aligning_head
from ...model.backends import tracing
from ...model.decoding import Ids
from ...model.train import optimiser
from ...model.transformer import dropout
from ..figures import charts, markup
from ..figures.matrix import matrix
from ..figures.replay import Frame, training_replay
from .common import pickers
from .common.course import BUNDLED
from .common.lesson import Lesson
from .common.page import Page

_CLASSES, _RIGHT_CLASS = 5, 2
_MOST_PASSES_LISTED = 7


def forcing(lesson: Lesson) -> None:
    lesson.needs(lesson.info.generates, "decoder")
    t, trace = lesson.t, lesson.trace(_target(lesson))
    count = len(trace.target)
    if not lesson.info.translates:  # its last row has no right answer to be scored against
        count -= 1
        lesson.needs(count, "two_tokens")
        lesson.reword(look="own_text", note="own_text_note")
    elif not lesson.info.causal:
        lesson.reword(note="no_mask_note")
    losses, logits = trace.losses()[:count], trace.logits[:count]
    fed, right = trace.target[:count], trace.following[:count]
    guesses, _ = predictions.likeliest(lesson.backend, logits)
    guess_chips = [
        markup.chips([guess], marked=[] if row.argmax() == token.id else [0])
        for guess, row, token in zip(guesses, logits, right, strict=True)
    ]
    rows = [
        [t("fed"), *(markup.chips([token.label]) for token in fed)],
        [t("right"), *(markup.chips([token.label]) for token in right)],
        [t("guess"), *guess_chips],
        [t("p_right"), *map(markup.weight, np.exp(-losses))],
    ]
    lesson.table(rows, kind="batch")
    one_pass, many_passes = lesson.columns(3, 2)
    with one_pass:
        chart = charts.bars(
            [token.label for token in right],
            {"": losses},
            title=t("one_pass", loss=losses.mean()),
            value_title="−log p",
            height=310,
        )
        lesson.figure("losses", chart)
    with many_passes:
        lesson.say(t("many_passes", count=count))
        passes: list[list[object]] = [
            [i + 1, " ".join(token.label for token in fed[: i + 1]), f"→ {right[i].label}"]
            for i in range(min(count, _MOST_PASSES_LISTED))
        ]
        if count > _MOST_PASSES_LISTED:
            passes.append(["…"])
        lesson.table(passes)
    lesson.explain(r"\mathcal{L} = -\frac{1}{n} \sum_t \log P(y_t \mid y_{<t}, x)", Trace.losses)


def gradients(lesson: Lesson) -> None:
    lesson.needs(lesson.info.open_blocks, "open_blocks")
    t, (source, output) = lesson.t, lesson.ids(_target(lesson))
    epsilon = lesson.backend.training.get("label_smoothing", 0.0)
    result = lesson.compute(experiments.gradient_norms, lesson.backend, source, output, epsilon)
    numbers = {
        "source": len(source),
        "target": len(output),
        "vocabulary": lesson.info.vocab_size,
        "epsilon": epsilon,
        "loss": result.loss,
        "total": float(np.linalg.norm(list(result.norms.values()))),
        "count": sum(lesson.info.parameters.values()),
    }
    left, right = lesson.columns(2, 3)
    with left:
        lesson.table([[n, t(f"step_{n}", **numbers)] for n in range(1, 6)])
    with right:
        names = []
        for part in result.norms:
            stack, _, layer = part.partition(".")
            names.append(f"{t(stack)} {layer}".strip())
        lengths = {"": list(result.norms.values())}
        chart = charts.bars(names, lengths, title=t("gradient_norms"), sideways=True, height=420)
        lesson.figure("gradients", chart)
    lesson.explain(
        r"\theta \leftarrow \theta - \eta\; \mathrm{Adam}(\nabla_\theta \mathcal{L})",
        teacher_forcing.batch_loss,
        experiments.gradient_norms,
    )


def smoothing(lesson: Lesson) -> None:
    t = lesson.t
    epsilon = lesson.slider("epsilon", "ε", 0.0, 0.5, 0.1, 0.05)
    target = simulations.smoothed_target(_CLASSES, _RIGHT_CLASS, epsilon)
    left, right = lesson.columns(1, 1)
    with left:
        chart = charts.bars(
            [t("right_class" if i == _RIGHT_CLASS else "other_class") for i in range(_CLASSES)],
            {"": target},
            title=t("target_distribution"),
            value_range=(0, 1.05),
            highlight=_RIGHT_CLASS,
            height=380,
        )
        lesson.figure("target", chart)
    with right:
        confidences = np.append(np.linspace(0.2, 0.95, 31), 1 - np.geomspace(0.04, 1e-4, 15))
        series = {
            f"ε = {e:g}": (confidences, simulations.loss_by_confidence(confidences, _CLASSES, e))
            for e in (epsilon, 0.0)
        }
        chart = charts.lines(
            series,
            title=t("over_confidence"),
            x_title=t("confidence"),
            y_title=t("loss"),
            marks={target[_RIGHT_CLASS]: ""},
        )
        lesson.figure("loss", chart)
    lesson.say(t("convention", right=target[_RIGHT_CLASS], other=1 - epsilon))
    lesson.explain(
        r"q(y) = (1 - \varepsilon)\,[y = y^*] + \varepsilon / |V|, \qquad "
        r"\mathcal{L} = -\sum_y q(y) \log p(y)",
        teacher_forcing.smoothed_loss,
    )


def dropping(lesson: Lesson) -> None:
    lesson.needs(lesson.info.open_blocks, "open_blocks")
    if not lesson.info.dropout:
        lesson.reword(look="no_dropout")
    t, trace = lesson.t, lesson.trace()
    seed = lesson.slider("seed", t("seed"), 0, 99, 0, 1)
    inputs, probabilities = lesson.compute(_four_passes, lesson.backend, *lesson.ids(), seed)
    modes = [t(mode, number=n) for mode in ("training_mode", "evaluation_mode") for n in (1, 2)]
    figure = matrix(
        inputs[:, :64],
        modes,
        scale="signed",
        allowed=inputs[:, :64] != 0,
        title=t("dropped", share=lesson.info.dropout, token=trace.source[0].label),
        column_title=t("dimension"),
        height=220,
    )
    lesson.figure("dropped", figure)
    rows = [
        [mode, *(markup.weight(p, 3) for p in row)]
        for mode, row in zip(modes, probabilities, strict=True)
    ]
    lesson.table(rows, [t("p_right"), *(token.label for token in trace.following)], "numbers")
    lesson.explain(
        r"\mathrm{dropout}(x) = \frac{m \odot x}{1 - p}, \qquad m_i \sim \mathrm{Bernoulli}(1 - p)",
        dropout,
    )


def _four_passes(backend: Backend, source: Ids, output: Ids, seed: int) -> tuple[np.ndarray, ...]:
    """Two in training mode and two in evaluation mode: the first token's input, and each p."""
    traces = [
        tracing.record(backend, [source], [output], dropout_seed=s, keep=("encoder.input",))[0]
        for s in (2 * seed, 2 * seed + 1, None, None)
    ]
    inputs = np.stack([trace.tensors["encoder.input"][0] for trace in traces])
    return inputs, np.stack([np.exp(-trace.losses()) for trace in traces])


def schedule(lesson: Lesson) -> None:
    t, recorded = lesson.t, lesson.backend.history.get("train", [])
    axes: dict[str, Any] = {"x_title": t("step"), "y_title": t("rate"), "height": 440}
    left, right = lesson.columns(1, 1)
    with left:
        steps = np.linspace(1, 100_000, 201)
        paper = {"": (steps, [optimiser.paper_rate(step) for step in steps])}
        lesson.figure("paper", charts.lines(paper, title=t("paper_schedule"), **axes))
    lesson.explain(
        r"\eta = d_{\mathrm{model}}^{-0.5} \cdot "
        r"\min(\mathit{step}^{-0.5},\ \mathit{step} \cdot \mathit{warmup}^{-1.5})",
        optimiser.paper_rate,
    )
    lesson.needs(recorded, "history")
    with right:
        ours = {"": _curve(recorded, "rate")}
        lesson.figure("ours", charts.lines(ours, title=t("our_schedule"), **axes))


def replay(lesson: Lesson) -> None:
    t, recorded = lesson.t, lesson.backend.history
    snapshots = recorded.get("snapshots", [])
    lesson.needs(recorded.get("train") and snapshots and snapshots[-1]["sentences"], "history")
    final, (layers, heads) = snapshots[-1]["sentences"], lesson.info.shapes["cross"]
    with lesson.row():
        texts = {i: sentence["text"] for i, sentence in enumerate(final)}
        chosen = lesson.select("watched", t("watched"), texts, min(1, len(final) - 1), width=460)
        best_layer, best_head = aligning_head(final[chosen])
        layer = lesson.index("layer", t("layer"), layers, best_layer)
        head = lesson.index("head", t("head"), heads, best_head)
    frames = []
    for snapshot in snapshots:
        for seen in snapshot["sentences"]:  # a later stage may have watched other sentences
            if seen["text"] == texts[chosen]:
                weights, rows = seen["cross"][layer][head], pickers.snapshot_rows(seen)
                frames.append(
                    Frame(snapshot["step"], seen["translation"], weights, rows, seen["source"])
                )
    curves = {
        t(f"{n}_loss"): _curve(recorded[n], "loss") for n in ("train", "dev") if recorded.get(n)
    }
    stages = enumerate(recorded.get("stages", ()), start=1)
    figure = training_replay(
        frames,
        curves,
        stages={step: t("stage", number=number) for number, step in stages if number > 1},
        frame=lesson.number("frame", 0, len(frames) - 1, 0),
        layer=layer,
        head=head,
        step_title=t("step"),
        loss_title=t("loss"),
    )
    lesson.figure("replay", figure)
    lesson.explain(
        r"\mathcal{L} = -\frac{1}{n} \sum_t \sum_y q_t(y) \log P(y \mid y_{<t}, x)",
        aligning_head,
    )


def _target(lesson: Lesson) -> str:
    if not lesson.info.translates:
        return ""
    with lesson.row():
        return pickers.target(lesson)


def _curve(points: list[dict[str, Any]], name: str) -> tuple[list[int], list[float]]:
    return [point["step"] for point in points], [point[name] for point in points]


PAGE = Page(
    views={
        "forcing": forcing,
        "gradients": gradients,
        "smoothing": smoothing,
        "dropout": dropping,
        "schedule": schedule,
        "replay": replay,
    },
    tries=(
        {"model": BUNDLED, "text": "I like tea.", "target": "我喜欢咖啡。"},
        {"model": BUNDLED, "view": "replay"},
    ),
)
