"""Switch one part of the real model off, and compare before and after."""

from ...model.analysis import experiments
from ...model.backends import ablation
from ...model.transformer import Transformer
from ..figures import markup
from .common import formulas, pickers
from .common.course import BUNDLED
from .common.lesson import NOTHING, Lesson
from .common.outcome import show_outcome
from .common.page import Page


def _compare(lesson: Lesson, parts: list[str]) -> None:
    """`parts` are what may be switched off; with several, the visitor picks one."""
    t, available = lesson.t, ablation.available(lesson.info)
    parts = [name for name in parts if name in available]
    lesson.needs(parts, "part")
    with lesson.row():
        part = parts[0]
        if len(parts) > 1:
            names = {name: _part_name(lesson, name) for name in parts}
            part = lesson.select("part", t("part"), names, width=340)
        kind = pickers.kind(lesson)
        layer, head = pickers.head(lesson, lesson.trace(), kind)
    left, right = lesson.columns(1, 1)
    with left:
        trace = show_outcome(lesson, NOTHING, t("before"))
        lesson.figure("before", pickers.head_figure(trace, kind, layer, head, height=350))
    with right, lesson.answer():
        trace = show_outcome(lesson, frozenset([part]), t("after"))
        lesson.figure("after", pickers.head_figure(trace, kind, layer, head, height=350))


def _part_name(lesson: Lesson, name: str) -> str:
    t = lesson.t
    stack, layer, sublayer, _ = name.split(".")
    return t("part_name", stack=t(stack), layer=layer, sublayer=t(f"sub_{sublayer}"))


def positions(lesson: Lesson) -> None:
    _compare(lesson, ["order"])
    lesson.explain(formulas.INPUT, Transformer.embed, ablation.edits_for)


def shuffle(lesson: Lesson) -> None:
    t = lesson.t
    lesson.needs("order" in ablation.available(lesson.info), "part")
    source, output = lesson.ids()
    mixed, order = experiments.shuffled(source, lesson.slider("seed", t("seed"), 0, 99, 0, 1))
    labels = [token.label for token in lesson.backend.tokenizer.tokens(source)]
    plain_row: list[object] = [markup.chips(labels)]
    shuffled_row: list[object] = [markup.chips([labels[i] for i in order])]
    gap_row: list[object] = [t("gap")]
    for off in NOTHING, frozenset(["order"]):  # a column for each
        plain = lesson.run(source, output, off, keep=("encoder.output",))
        shuffled = lesson.run(mixed, output, off, keep=("encoder.output",))
        plain_row.append(lesson.worded(lesson.generate(source, off)))
        shuffled_row.append(lesson.worded(lesson.generate(mixed, off)))
        gap_row.append(f"{experiments.permutation_gap(plain, shuffled, order):.4f}")
    layer, head = pickers.telling_head(lesson, lesson.trace(), "cross")
    with lesson.answer():
        header = ["", t("with_positions"), t("without_positions")]
        lesson.table([plain_row, shuffled_row, gap_row], header)
        sides = {"in_order": plain, "shuffled": shuffled}  # both with positions off
        for column, (name, trace) in zip(lesson.columns(1, 1), sides.items(), strict=True):
            title = t(name, layer=layer, head=head)
            figure = pickers.head_figure(trace, "cross", layer, head, title=title, height=320)
            with column:
                lesson.figure(name, figure)
    lesson.explain(
        r"\mathrm{Encoder}(\pi x) = \pi\, \mathrm{Encoder}(x)",
        experiments.shuffled,
        experiments.permutation_gap,
    )


def embedding_scale(lesson: Lesson) -> None:
    _compare(lesson, ["embedding_scale"])
    formula = formulas.INPUT
    if lesson.info.positions == "none":
        lesson.reword(look="nothing_to_drown")
        formula = formula.removesuffix(" + PE_{pos}")
    lesson.explain(formula, Transformer.embed, ablation.edits_for)


def score_scale(lesson: Lesson) -> None:
    _compare(lesson, ["score_scale"])
    code = lesson.backend.code("attention")[0]
    lesson.explain(formulas.attention(lesson.info), code, ablation.edits_for)


def residual(lesson: Lesson) -> None:
    _compare(lesson, ablation.residual_names(lesson.info))
    lesson.explain(r"x + \mathrm{Sublayer}(x)", *lesson.backend.code("layer"), ablation.edits_for)


def feed_forward(lesson: Lesson) -> None:
    _compare(lesson, ablation.feed_forward_names(lesson.info))
    lesson.explain(r"x + \mathrm{FFN}(x)", *lesson.backend.code("layer"), ablation.edits_for)


def cross_attention(lesson: Lesson) -> None:
    _compare(lesson, ["cross_attention"])
    formula = r"\mathrm{Attention}(y W^Q,\ \mathrm{memory}\, W^K,\ \mathrm{memory}\, W^V)"
    lesson.explain(formula, lesson.backend.code("attention")[-1], ablation.edits_for)


PAGE = Page(
    views={
        "positions": positions,
        "shuffle": shuffle,
        "embedding_scale": embedding_scale,
        "score_scale": score_scale,
        "residual": residual,
        "feed_forward": feed_forward,
        "cross_attention": cross_attention,
    },
    tries=(
        {"model": BUNDLED, "view": "shuffle", "text": "The dog likes the cat."},
        {"model": BUNDLED, "view": "cross_attention"},
    ),
)
