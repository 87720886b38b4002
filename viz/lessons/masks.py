"""Padding and causal masks, on a batch that is really run as one."""

import numpy as np
import streamlit as st

from attention_lab.model import LabError, Trace
from attention_lab.model.analysis import ablation, experiments, predictions
from attention_lab.model.transformer import causal_mask, padding_mask
from attention_lab.viz.figures import markup
from attention_lab.viz.shell import draw, models, pickers, texts, widgets
from attention_lab.viz.shell.lesson import NOTHING, Batch, Lesson, Page, prepare, run_batch

t = texts.scope("masks")

MOST_SENTENCES, MOST_TOKENS = 8, 128

_FORMULA = (
    r"\mathrm{softmax}\!\left(\frac{QK^\top}{\sqrt{d_k}} + M\right), \qquad "
    r"M_{ij} \in \{0, -\infty\}, \qquad e^{-\infty} = 0"
)


def edited_batch(lesson: Lesson) -> Batch:
    """The visitor's sentence, and the others from a folded editor."""
    with st.popover(t("edit_batch")):
        others = widgets.lines(
            "batch", t("batch"), "\n".join(models.examples(lesson.backend)[1:3]), 160
        )
    lines = [line for line in others.splitlines() if line.strip()]
    if len(lines) >= MOST_SENTENCES:
        raise LabError("too many sentences", "many_sentences", limit=MOST_SENTENCES)
    longest = max(len(lesson.backend.encode(line)) for line in [lesson.text, *lines])
    if longest > MOST_TOKENS:
        raise LabError("too long for a batch", "long_in_batch", count=longest, limit=MOST_TOKENS)
    return (lesson.ids(), *(prepare(lesson.backend, line) for line in lines))


def _choose(lesson: Lesson) -> tuple[Batch, str, int]:
    """The batch, a kind of attention, and one sentence: by default the one with most padding."""
    kind = pickers.kind(lesson.info, "decoder")
    batch = edited_batch(lesson)
    lengths = [len(source) for source, _ in batch]
    sentences = {i: str(i + 1) for i in range(len(batch))}
    return (
        batch,
        kind,
        widgets.select("row", t("row"), sentences, int(np.argmin(lengths)), width=160),
    )


def _batch_table(traces: list[Trace], kind: str, row: int) -> None:
    rows = []
    for i, trace in enumerate(traces):
        keys = trace.attention[kind].keys
        pads = [j for j, key in enumerate(keys) if key.padding]
        rows.append(
            [
                f"{'▶ ' * (i == row)}{i + 1}",
                *(markup.chips([k.label], faint=[0] * (j in pads)) for j, k in enumerate(keys)),
            ]
        )
    st.html(markup.table(rows, kind="batch"))


def the_masks(lesson: Lesson) -> None:
    with widgets.row():
        batch, kind, row = _choose(lesson)
    traces = run_batch(lesson.backend, batch, NOTHING, False)
    _batch_table(traces, kind, row)
    seen = traces[row].attention[kind]
    causal = kind == "decoder" and lesson.info.causal
    padding, earlier = experiments.mask_parts(seen, causal)
    parts = {
        "padding": padding,
        "causal" if causal else "no_causal": earlier,
        "both": seen.allowed[0],
    }
    for i, (column, (name, mask)) in enumerate(zip(st.columns(3), parts.items(), strict=True)):
        figure = pickers.attention_figure(
            seen, kind, mask, t(name), scale="mask", allowed=mask, height=370
        )
        with column:
            draw.figure(f"mask-{i}", figure)
    code = (
        [padding_mask, causal_mask] if lesson.info.open_blocks else lesson.backend.code("attention")
    )
    lesson.explain(_FORMULA, *code)


def into_softmax(lesson: Lesson) -> None:
    with widgets.row():
        batch, kind, row = _choose(lesson)
        trace = run_batch(lesson.backend, batch, NOTHING, False)[row]
        layer, head = pickers.head(trace, kind)
    seen = trace.attention[kind]
    step, allowed = seen.steps(layer, head), seen.allowed[layer]
    signed = {"scale": "signed", "limit": float(abs(step.biased).max())}
    panels = {
        "scores": (step.biased, signed),
        "filled": (step.masked, signed | {"allowed": allowed, "colour_bar": False}),
        "weights": (step.weights, {"allowed": allowed}),
    }
    for column, (name, (values, options)) in zip(st.columns(3), panels.items(), strict=True):
        with column:
            draw.figure(
                name,
                pickers.attention_figure(
                    seen, kind, values, t(name), height=450, text=False, **options
                ),
            )
    lesson.explain(_FORMULA, lesson.backend.code("attention")[0])


def leak(lesson: Lesson) -> None:
    names = [
        name for name in ("causal_mask", "padding_mask") if name in ablation.available(lesson.info)
    ]
    with widgets.row():
        batch, kind, row = _choose(lesson)
        intact = run_batch(lesson.backend, batch, NOTHING, True)[row]
        layer, head = pickers.head(intact, kind)
    with widgets.row():
        off = frozenset(
            name for name in names if not widgets.toggle(name, t(name), name != names[0])
        )
        leaking = run_batch(lesson.backend, batch, off, True)[row]
        share = experiments.leaked_weight(intact.attention[kind], leaking.attention[kind])
        draw.say(t("leaked", share=share))
    real = [i for i, token in enumerate(intact.target or intact.source) if not token.padding]
    before = intact.logits[real].argmax(axis=-1) if lesson.info.predicts else None
    for column, name, trace in zip(
        st.columns(2), ("with", "without"), (intact, leaking), strict=True
    ):
        with column:
            if before is not None:
                labels, probabilities = predictions.likeliest(lesson.backend, trace.logits[real])
                changed = np.flatnonzero(trace.logits[real].argmax(axis=-1) != before).tolist()
                st.html(markup.chips(labels, [f"{p:.1%}" for p in probabilities], marked=changed))
            draw.figure(
                name,
                pickers.head_figure(trace.attention[kind], kind, layer, head, t(name), height=360),
            )
    stack = "decoder" if lesson.info.has_decoder else "encoder"
    moved = abs(intact.hidden(stack)[-1] - leaking.hidden(stack)[-1])[real].max()
    draw.say(t("moved", amount=moved))
    lesson.explain(_FORMULA, experiments.leaked_weight, lesson.backend.code("attention")[0])


PAGE = Page(
    views={"masks": the_masks, "softmax": into_softmax, "leak": leak},
    tries=(
        {"kind": "encoder"},
        {"view": "leak", "kind": "cross", "causal_mask": True, "padding_mask": False},
    ),
)
