"""Which head does what: sort them by pattern, switch them off, or test them on many sentences."""

from functools import partial
from typing import Any

import numpy as np

from ...model import LabError
from ...model.analysis import heads, importance
from ...model.backends import ablation
from ...model.backends.ablation import Off
from ...model.data.sentences import MOST_SENTENCES, read_sentences
from ...model.decoding import Ids
from ..figures import charts
from ..figures.explanations import head_grid
from ..figures.spreadsheet import as_csv, head_rows
from ..figures.switches import head_switches
from .common import examples, pickers
from .common.head_grid import Lens, explore, explorer
from .common.lesson import NOTHING, Lesson
from .common.outcome import own_task, show_outcome
from .common.page import Page

_BEST_SENTENCES = 5
_PRUNING_PASSES = 45  # for each sentence: eleven steps, each with gradients and at random


def _pattern(lesson: Lesson) -> tuple[str, str]:
    """The kind of attention, and the score."""
    t, kind = lesson.t, pickers.kind(lesson, "encoder")
    labels = {name: t(name) for name in heads.score_names(kind)}
    return kind, lesson.select("score", t("score"), labels, width=260, resets=("layer", "head"))


def patterns(lesson: Lesson) -> None:
    t = lesson.t
    controls = lesson.row()
    with controls:
        kind, score = _pattern(lesson)
        on_examples = lesson.toggle("examples", t("examples"))
        sort = lesson.toggle("sort", t("sort"), True)
    sentences = examples.sentences(lesson.backend) if on_examples else [lesson.text]
    each = [heads.head_scores([lesson.trace(text=s).attention[kind]], score) for s in sentences]
    scores, _ = heads.mean_and_spread(np.stack(each))
    if np.isnan(scores).all():
        lesson.notice(t("does_not_apply"))
    rows = head_rows({kind: scores})
    scores = np.nan_to_num(scores)
    best = divmod(int(scores.argmax()), scores.shape[1])
    if explore(lesson, explorer(lesson, lesson.ids(), Lens(kind)), best, scores, sort) != best:
        with controls:
            label = t("open_best", layer=best[0], head=best[1])
            lesson.button(label, {"layer": None, "head": None})
    lesson.say(t(f"{score}_means"), small=True)
    lesson.download(t("csv"), "scores.csv", partial(as_csv, ["kind", "layer", "head", score], rows))
    lesson.explain(
        r"\mathrm{previous} = \operatorname{mean}_i A_{i,\,i-1}, \qquad "
        r"\mathrm{entropy} = -\operatorname{mean}_i \sum_j A_{ij} \log_2 A_{ij}",
        heads.head_scores,
    )


def switch_off(lesson: Lesson) -> None:
    t, backend, names = lesson.t, lesson.backend, ablation.head_names(lesson.info)
    task = own_task(lesson)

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
    rises = None
    with lesson.row():
        measure = lesson.toggle("importance", t("measure", count=len(names)))
        lesson.button(t("all_on"), {"off": None}, disabled=not off)
        if measure:
            cost = {"passes": len(names), "tokens": task.length}
            try:
                rises = lesson.job(importance.importance, backend, task, **cost)
            except LabError as error:  # too long a text; heads can still be switched by hand
                lesson.notice(t.problem(str(error), error.code, error.details))
        if rises:
            header = ["kind", "layer", "head", "rise_in_loss"]
            lesson.download(t("csv"), "importance.csv", partial(as_csv, header, head_rows(rises)))
    changes = {}
    if rises:
        changes = dict(zip(names, np.concatenate([*map(np.ravel, rises.values())]), strict=True))
    lesson.figure("switches", head_switches(lesson.info.shapes, off, changes))
    lesson.explain(
        r"\mathrm{MultiHead} = \sum_h \xi_h\, \mathrm{head}_h\, W^O_h, \qquad \xi_h \in \{0, 1\}",
        importance.importance if rises else importance.loss,
        ablation.edits_for,
    )


def _sentences(lesson: Lesson) -> tuple[list[str], tuple[Ids, ...]]:
    """The visitor's list and its ids, without any sentence that the model cannot take."""
    t, usual = lesson.t, "\n".join(examples.sentences(lesson.backend))
    with lesson.popover(t("edit_sentences")):
        text = lesson.lines("sentences", t("sentences", limit=MOST_SENTENCES), usual, 220)
        lesson.upload("sentences", t("upload"))
    usable, left_out = [], []
    for number, sentence in enumerate(read_sentences(text), start=1):
        try:
            usable.append((sentence, lesson.backend.tokenizer.encode(sentence, chat=lesson.chat)))
        except LabError:
            left_out.append(str(number))
    if left_out:
        lesson.notice(t("left_out", numbers=", ".join(left_out), limit=lesson.info.max_tokens))
    if not usable:
        raise LabError("there are no sentences", "no_sentences")
    return [sentence for sentence, _ in usable], tuple(source for _, source in usable)


def many_sentences(lesson: Lesson) -> None:
    t = lesson.t
    with lesson.row():
        kind, score = _pattern(lesson)
        texts, sources = _sentences(lesson)
    lesson.explain(
        r"\bar{s} = \frac{1}{n} \sum_i s_i, \qquad "
        r"\sigma = \sqrt{\frac{1}{n} \sum_i (s_i - \bar{s})^2}",
        heads.survey,
    )
    passes = 4 if lesson.info.translates else 1  # it has to translate them first
    tokens = sum(map(len, sources))
    found = lesson.job(heads.survey, lesson.backend, sources, passes=passes, tokens=tokens)
    if found is None:
        return
    scores = found[kind][score]  # (sentences, layers, heads)
    mean, spread = heads.mean_and_spread(scores)
    if np.isnan(mean).all():
        lesson.say(t("applies_to_none"))
        return
    best = divmod(int(mean.argmax()), mean.shape[1])
    layer = lesson.number("layer", 0, mean.shape[0] - 1, best[0])
    head = lesson.number("head", 0, mean.shape[1] - 1, best[1])
    own = scores[:, layer, head]
    ranked = [int(i) for i in np.argsort(-own, kind="stable") if not np.isnan(own[i])]

    left, right = lesson.columns(1, 1)
    with left:
        title = t("mean_of", count=len(ranked))
        grid = head_grid(
            {kind: mean}, (kind, layer, head), title, signed=False, spreads={kind: spread}
        )
        lesson.figure("heads", grid)
        lesson.say(t(f"{score}_means"), small=True)
        rows = [[*row, x] for row, x in zip(head_rows({kind: mean}), spread.ravel(), strict=True)]
        header = ["kind", "layer", "head", f"{score}_mean", f"{score}_standard_deviation"]
        lesson.download(t("csv"), "heads.csv", partial(as_csv, header, rows))
    with right:
        summary = {"mean": mean[layer, head], "spread": spread[layer, head]}
        lesson.say(t("strongest", layer=layer, head=head, **summary))
        shown = [[f"{own[i]:.2f}", texts[i]] for i in ranked[:_BEST_SENTENCES]]
        lesson.table(shown, [t("its_score"), t("a_sentence")])
        rows = [[texts[i], kind, layer, head, own[i]] for i in ranked]
        header = ["sentence", "kind", "layer", "head", score]
        lesson.download(t("csv"), "sentences.csv", partial(as_csv, header, rows))
    trace = lesson.trace(text=texts[ranked[0]])
    lesson.figure("map", pickers.head_figure(trace, kind, layer, head, height=360))


def remove_heads(lesson: Lesson) -> None:
    t, backend = lesson.t, lesson.backend
    with lesson.row():
        _, sources = _sentences(lesson)
    lesson.explain(
        r"I_h = \operatorname{mean}_x \left| \frac{\partial L(x)}{\partial \xi_h} \right|",
        importance.pruning,
    )
    while True:  # a large model gets only as many of the sentences as it can do in minutes
        passes = _PRUNING_PASSES + 11 * (importance.random_orders(len(sources)) - 1)
        try:
            curve = lesson.job(
                importance.pruning, backend, sources, passes=passes, tokens=sum(map(len, sources))
            )
            break
        except LabError as error:
            if error.code != "too_costly" or len(sources) == 1:
                raise
            sources = sources[: len(sources) * 3 // 4]
            lesson.notice(t("only_the_first"))
    if curve is None:
        return
    series = {
        t(name): (curve.removed, 100 * np.array(kept))
        for name, kept in (("by_importance", curve.by_importance), ("at_random", curve.at_random))
    }
    titles: dict[str, Any] = {"x_title": t("heads_off"), "y_title": t("predictions_kept")}
    title = t("curve_title", count=len(sources))
    with lesson.answer():
        lesson.figure("curve", charts.lines(series, title=title, y_range=(0, 104), **titles))
    with lesson.row():
        rows = list(zip(curve.removed, curve.by_importance, curve.at_random, strict=True))
        header = ["heads_off", "kept_by_importance", "kept_at_random"]
        lesson.download(t("csv"), "curve.csv", partial(as_csv, header, rows))
        names = ablation.head_names(lesson.info)
        order = [(place, names[i]) for place, i in enumerate(curve.order, start=1)]
        lesson.download(t("order_csv"), "order.csv", partial(as_csv, ["removed", "head"], order))
        half = ",".join(sorted(name for _, name in order[: len(order) // 2]))
        lesson.button(t("try_half"), {"view": "off", "off": half})


PAGE = Page(
    views={"patterns": patterns, "off": switch_off, "many": many_sentences, "remove": remove_heads},
    tries=({"examples": True}, {"view": "off", "importance": True}),
)
