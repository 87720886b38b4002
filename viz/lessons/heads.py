"""Which head does what: sort them by pattern, or switch them off."""

import math

import numpy as np
import streamlit as st

from attention_lab.model import Backend, Trace
from attention_lab.model.analysis import ablation, heads, predictions
from attention_lab.model.analysis.ablation import Off
from attention_lab.model.decoding import Ids
from attention_lab.viz.figures import markup, style
from attention_lab.viz.figures.payload import pack
from attention_lab.viz.shell import cache, draw, models, pickers, state, texts, widgets
from attention_lab.viz.shell.exploring import Lens, explore, explorer
from attention_lab.viz.shell.lesson import NOTHING, Lesson, Page, generate, prepare, run, shown

t = texts.scope("heads")


@cache.shared
def _scores(backend: Backend, texts: tuple[str, ...], kind: str, score: str) -> np.ndarray:
    traces = [run(backend, *prepare(backend, text), NOTHING, False) for text in texts]
    return heads.head_scores([trace.attention[kind] for trace in traces], score)


def patterns(lesson: Lesson) -> None:
    backend = lesson.backend
    with widgets.row():
        kind = pickers.kind(lesson.info, "encoder")
        names = heads.CROSS_SCORES if kind == "cross" else heads.SELF_SCORES
        score = widgets.select(
            "score",
            t("score"),
            {name: t(name) for name in names},
            width=260,
            resets=("layer", "head"),
        )
        on_examples = widgets.toggle("examples", t("examples"))
        sort = widgets.toggle("sort", t("sort"), True)
    scores = _scores(
        backend, tuple(models.examples(backend)) if on_examples else (lesson.text,), kind, score
    )
    if np.isnan(scores).all():
        draw.notice(t("does_not_apply"))
    scores = np.nan_to_num(scores)
    view = explorer(backend, *lesson.ids(), Lens(kind), st.session_state["language"])
    explore(view, divmod(int(scores.argmax()), scores.shape[1]), scores, sort)
    draw.say(t(f"{score}_means"), "small")
    lesson.explain(
        r"\mathrm{previous} = \operatorname{mean}_i A_{i,\,i-1}, \qquad "
        r"\mathrm{entropy} = -\operatorname{mean}_i \sum_j A_{ij} \log_2 A_{ij}",
        heads.head_scores,
        heads._row_scores,
    )


@cache.shared
def _importance(backend: Backend, source: Ids, output: Ids, head: str) -> float:
    return heads.importance(
        backend, source, output, run(backend, source, output, NOTHING, True), head
    )


def outcome(lesson: Lesson, off: Off, title: str) -> Trace:
    """Write what the model gives without `off`. Returns its pass over the intact output."""
    backend, (source, output) = lesson.backend, lesson.ids()
    intact, trace = (run(backend, source, output, each, True) for each in (NOTHING, off))
    draw.say(title, "small")
    rows = heads.judged(backend, intact)
    if lesson.info.has_decoder:
        draw.result(shown(generate(backend, source, off)))
    elif rows:
        st.html(markup.chips(predictions.likeliest(backend, trace.logits[rows])[0]))
    if rows:
        loss = heads.loss_against(backend, trace, intact)
        what = lesson.info.by_family("p_translation", "p_text", "p_masked")
        draw.say(t(what, probability=math.exp(-loss * len(rows)), loss=loss), "small")
    return trace


def switch_off(lesson: Lesson) -> None:
    backend, names = lesson.backend, ablation.head_names(lesson.info)
    lesson.needs(lesson.info.predicts, "predictions")
    lesson.needs(heads.judged(backend, lesson.trace(logits=True)), "mask")

    def parse(stored: str) -> Off:
        if not (off := frozenset(filter(None, stored.split(",")))) <= set(names):
            raise ValueError(stored)
        return off

    off = state.parsed("off", parse, NOTHING)
    for column, each, title in zip(
        st.columns(2), (NOTHING, off), (t("intact"), t("with_off", count=len(off))), strict=True
    ):
        with column:
            outcome(lesson, each, title)
    with widgets.row():
        measure = widgets.toggle("importance", t("measure", count=len(names)))
        widgets.button(t("all_on"), {"off": None}, disabled=not off)
        bar = st.empty()
    changes, (source, output) = {}, lesson.ids()
    for done, name in enumerate(names if measure else ()):
        if done % 6 == 0:
            bar.progress(done / len(names), t("measuring", done=done, count=len(names)))
        changes[name] = _importance(backend, source, output, name)
    bar.empty()
    header = {
        "shapes": dict(lesson.info.shapes),
        "choices": {"off": ",".join(sorted(off))},
        "changes": changes,
        "signed": style.DIVERGING,
        "words": texts.table("explorer"),
    }
    draw.view("switches", pack("switches", header))
    lesson.explain(
        r"\mathrm{MultiHead} = \sum_h \xi_h\, \mathrm{head}_h\, W^O_h, \qquad \xi_h \in \{0, 1\}",
        heads.importance,
        ablation.edits_for,
    )


PAGE = Page(
    views={"patterns": patterns, "off": switch_off},
    tries=({"examples": True}, {"view": "off", "importance": True}),
)
