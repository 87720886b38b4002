"""Which head does what: sort them by pattern, or switch them off."""

import numpy as np

from attention_lab.model import Backend
from attention_lab.model.analysis import ablation, heads
from attention_lab.model.analysis.ablation import Off
from attention_lab.model.backends import tracing
from attention_lab.model.decoding import Ids
from attention_lab.viz.figures.switches import head_switches

from .common import examples, pickers
from .common.exploring import Lens, explore, explorer
from .common.lesson import NOTHING, Lesson
from .common.outcome import show_outcome
from .common.page import Page
from .common.work import Slices


def patterns(lesson: Lesson) -> None:
    t = lesson.t
    with lesson.row():
        kind = pickers.kind(lesson, "encoder")
        names = heads.CROSS_SCORES if kind == "cross" else heads.SELF_SCORES
        labels = {name: t(name) for name in names}
        score = lesson.select("score", t("score"), labels, width=260, resets=("layer", "head"))
        on_examples = lesson.toggle("examples", t("examples"))
        sort = lesson.toggle("sort", t("sort"), True)
    sentences = examples.sentences(lesson.backend) if on_examples else [lesson.text]
    scores = heads.head_scores([lesson.trace(text=s).attention[kind] for s in sentences], score)
    if np.isnan(scores).all():
        lesson.notice(t("does_not_apply"))
    scores = np.nan_to_num(scores)
    best = divmod(int(scores.argmax()), scores.shape[1])
    explore(lesson, explorer(lesson, lesson.ids(), Lens(kind)), best, scores, sort)
    lesson.say(t(f"{score}_means"), small=True)
    lesson.explain(
        r"\mathrm{previous} = \operatorname{mean}_i A_{i,\,i-1}, \qquad "
        r"\mathrm{entropy} = -\operatorname{mean}_i \sum_j A_{ij} \log_2 A_{ij}",
        heads.head_scores,
    )


def _importances(backend: Backend, source: Ids, output: Ids) -> Slices[dict[str, float]]:
    intact, names = (
        tracing.record(backend, [source], [output])[0],
        ablation.head_names(backend.info),
    )
    changes: dict[str, float] = {}
    for name in names:
        yield len(changes) / len(names)
        changes[name] = heads.importance(backend, source, output, intact, name)
    return changes


def switch_off(lesson: Lesson) -> None:
    t, backend, names = lesson.t, lesson.backend, ablation.head_names(lesson.info)
    lesson.needs(lesson.info.predicts, "predictions")
    lesson.needs(heads.judged(backend, lesson.trace(logits=True)), "mask")

    def parse(text: str) -> Off:
        off = frozenset(filter(None, text.split(",")))
        if not off <= set(names):
            raise ValueError(text)
        return off

    off = lesson.parsed("off", parse, NOTHING)
    left, right = lesson.columns(1, 1)
    with left:
        show_outcome(lesson, NOTHING, t("intact"))
    with right:
        show_outcome(lesson, off, t("with_off", count=len(off)))
    changes, (source, output) = None, lesson.ids()
    with lesson.row():
        measure = lesson.toggle("importance", t("measure", count=len(names)))
        lesson.button(t("all_on"), {"off": None}, disabled=not off)
        if measure:
            cost = {"passes": len(names), "tokens": len(source) + len(output)}
            changes = lesson.job(_importances, backend, source, output, **cost)
    lesson.figure("switches", head_switches(lesson.info.shapes, off, changes or {}))
    lesson.explain(
        r"\mathrm{MultiHead} = \sum_h \xi_h\, \mathrm{head}_h\, W^O_h, \qquad \xi_h \in \{0, 1\}",
        ablation.edits_for,
    )


PAGE = Page(
    views={"patterns": patterns, "off": switch_off},
    tries=({"examples": True}, {"view": "off", "importance": True}),
)
