"""Switch one part of the real model off, and compare before and after."""

import numpy as np

from ...model import Trace
from ...model.analysis import experiments
from ...model.backends import ablation
from ...model.decoding import Ids
from ...model.modern import rotate
from ...model.transformer import Transformer
from .common import comparisons, formulas, outcome, pickers
from .common.lesson import NOTHING, Lesson
from .common.page import LessonPage

_NO_ORDER = frozenset(["order"])
_MAP_HEIGHT = 310


def _compare(lesson: Lesson, parts: list[str]) -> None:
    """`parts` are what may be switched off; with several, the visitor picks one."""
    t, available = lesson.t, ablation.available(lesson.info)
    parts = [name for name in parts if name in available]
    _suggest_others(lesson)
    lesson.needs(parts, "part")
    with lesson.row():
        part = parts[0]
        if len(parts) > 1:
            names = {name: _part_name(lesson, name) for name in parts}
            part = lesson.select("part", t("part"), names, width=340, reset_by=("model",))
        second = outcome.second_sentence(lesson)
        kind = pickers.kind(lesson)
        head = (kind, *pickers.head(lesson, lesson.trace(second), kind))
    off = frozenset([part])
    if outcome.has_outcome(lesson):
        with lesson.answer():
            outcome.show_outcomes(lesson, off, (t("before"), t("after")), second)
    source, output = lesson.ids(second)
    left, right = lesson.columns(1, 1)
    with left:
        _map(lesson, "before", lesson.run(source, output), *head)
    with right, lesson.answer():
        _map(lesson, "after", lesson.run(source, output, off), *head)


def _map(lesson: Lesson, name: str, trace: Trace, kind: str, layer: int, head: int) -> None:
    """`name` leads the title, and so the name of a saved picture."""
    title = pickers.head_name(lesson, kind, layer, head, lesson.t(name))
    figure = pickers.head_figure(trace, kind, layer, head, title=title, height=_MAP_HEIGHT)
    lesson.figure(name, figure)


def _part_name(lesson: Lesson, name: str) -> str:
    t = lesson.t
    stack, layer, sublayer, _ = name.split(".")
    return t("part_name", stack=t(stack), layer=layer, sublayer=t(f"sub_{sublayer}"))


def _suggest_others(lesson: Lesson) -> None:
    """Two more experiments that this model allows."""
    available = ablation.available(lesson.info)
    allowed = {
        "shuffle": "order" in available,
        "cross_attention": "cross_attention" in available,
        "residual": bool(ablation.residual_names(lesson.info)),
        "score_scale": "score_scale" in available,
    }
    views = [view for view in allowed if allowed[view] and view != lesson.recording.view]
    lesson.reword(tries={f"try_{view}": {"view": view} for view in views[:2]})


def positions(lesson: Lesson) -> None:
    if lesson.info.has("decoder.rotation"):
        lesson.reword(look="rotation_look", note="rotation_note")
        _compare(lesson, ["positions"])
        formula = r"\mathrm{score}_{ij} = (R_i\, q_i) \cdot (R_j\, k_j)"
        lesson.explain(formula, rotate, ablation.edits_for)
    else:
        _compare(lesson, ["order"])
        lesson.explain(formulas.INPUT, Transformer.embed, ablation.edits_for)


def shuffle(lesson: Lesson) -> None:
    t, backend = lesson.t, lesson.backend
    _suggest_others(lesson)
    lesson.needs("order" in ablation.available(lesson.info), "part")
    source, output = lesson.ids()
    order = _new_order(lesson, source)
    mixed = tuple(source[i] for i in order)
    sides = {"with_positions": NOTHING, "without_positions": _NO_ORDER}
    with lesson.answer():
        for column, (side, off) in zip(lesson.columns(1, 1), sides.items(), strict=True):
            first, second = (lesson.generate(ids, off) for ids in (source, mixed))
            plain, shuffled = (
                lesson.run(ids, output, off, keep=("encoder.output",)) for ids in (source, mixed)
            )
            lines = [
                comparisons.line(lesson, f"{backend.tokenizer.decode(ids)} →", result)
                for ids, result in ((source, first), (mixed, second))
            ]
            with column:
                lesson.result(t("agree" if first.ids == second.ids else "differ", side=t(side)))
                lesson.comparison(*lines)
                gap = experiments.permutation_gap(plain, shuffled, order)
                lesson.say(t("gap", gap=gap), small=True)
        layer, head = pickers.telling_head(lesson, lesson.trace(), "cross")
        maps = {"in_order": plain, "shuffled": shuffled}  # the last two passes had no positions
        for column, (name, trace) in zip(lesson.columns(1, 1), maps.items(), strict=True):
            with column:
                _map(lesson, name, trace, "cross", layer, head)
    lesson.explain(
        r"\mathrm{Encoder}(\pi x) = \pi\, \mathrm{Encoder}(x)",
        experiments.permutation_gap,
        ablation.edits_for,
    )


def _new_order(lesson: Lesson, source: Ids) -> np.ndarray:
    """For each new position, the old position of its token."""
    t, tokens = lesson.t, lesson.backend.tokenizer.tokens(source)
    has_seed = lesson.parsed("seed", bool, False, in_handout=False)
    with lesson.row():
        ways = {"swap": t("how_swap"), "random": t("how_random")}
        if lesson.tabs("how", t("how"), ways, "random" if has_seed else "swap") == "random":
            seed = lesson.slider("seed", t("seed"), 0, 99, 0, 1, in_handout=False)
            return experiments.shuffled(source, seed)[1]
    words = [i for i, token in enumerate(tokens) if not token.special and token.label[0].isalnum()]
    others = [i for i in words if source[i] != source[words[0]]]
    if not others:  # there are no two words to swap
        return experiments.shuffled(source, seed=0)[1]
    order = np.arange(len(source))
    order[[words[0], others[-1]]] = others[-1], words[0]
    return order


def embedding_scale(lesson: Lesson) -> None:
    _compare(lesson, ["embedding_scale"])
    formula = formulas.INPUT
    if lesson.info.positions == "none":
        lesson.reword(look="nothing_to_drown_look")
        formula = formula.removesuffix(" + PE_{pos}")
    lesson.explain(formula, Transformer.embed, ablation.edits_for)


def score_scale(lesson: Lesson) -> None:
    _compare(lesson, ["score_scale"])
    code = lesson.backend.code("attention")[0]
    lesson.explain(formulas.attention(lesson.info), code, ablation.edits_for)


def residual(lesson: Lesson) -> None:
    _compare(lesson, ablation.residual_names(lesson.info))
    formula = rf"x + \mathrm{{Sublayer}}({_read(lesson)})"
    lesson.explain(formula, *lesson.backend.code("layer"), ablation.edits_for)


def feed_forward(lesson: Lesson) -> None:
    _compare(lesson, ablation.feed_forward_names(lesson.info))
    formula = rf"x + \mathrm{{FFN}}({_read(lesson)})"
    lesson.explain(formula, *lesson.backend.code("layer"), ablation.edits_for)


def _read(lesson: Lesson) -> str:
    """What a sublayer reads, in a formula."""
    return r"\mathrm{Norm}(x)" if lesson.info.pre_norm else "x"


def cross_attention(lesson: Lesson) -> None:
    _compare(lesson, ["cross_attention"])
    formula = r"\mathrm{Attention}(y W^Q,\ \mathrm{memory}\, W^K,\ \mathrm{memory}\, W^V)"
    lesson.explain(formula, lesson.backend.code("attention")[-1], ablation.edits_for)


def _opening_sentence(lesson: Lesson) -> str | None:
    about_order = lesson.recording.view in ("positions", "shuffle")
    return comparisons.example(lesson, "swappable" if about_order else "sentence")


PAGE = LessonPage(
    views={
        "positions": positions,
        "shuffle": shuffle,
        "cross_attention": cross_attention,
        "residual": residual,
        "feed_forward": feed_forward,
        "embedding_scale": embedding_scale,
        "score_scale": score_scale,
    },
    more=("feed_forward", "embedding_scale", "score_scale"),
    opens_with=_opening_sentence,
)
