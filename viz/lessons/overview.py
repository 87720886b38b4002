"""The first page: a sentence's way through the model, a map of it, its size, and its failures."""

import numpy as np

from ...model import decoding
from ...model.analysis.flow import MOST_TOKENS, VECTORS
from ...model.backends.architecture import Architecture
from ...model.decoding import Ids
from ..figures import charts
from ..figures.diagram import architecture
from .common import examples, pickers
from .common.blocks import stack_of_blocks
from .common.course import BUNDLED, catalogue
from .common.flow import flow_figure
from .common.lesson import NOTHING, Lesson, greedy
from .common.page import Page


def flow(lesson: Lesson) -> None:
    info, source = lesson.info, lesson.source()
    if len(source) > MOST_TOKENS:
        lesson.notice(lesson.t("too_long_to_play", count=len(source), limit=MOST_TOKENS))
        lesson.reword(look="map_look", note="map_note")
        the_map(lesson)
        return
    forced: Ids = ()
    output: Ids = ()
    if info.generates:
        forced = lesson.forced(source)
        written = lesson.generate(source, start=forced)
        output = written.ids
    trace = lesson.run(source, output, logits=info.predicts or bool(info.labels), keep=VECTORS)
    lesson.figure("flow", flow_figure(lesson, trace, output, forced))
    if info.generates and lesson.worded(written) != written.text:
        lesson.say(lesson.worded(written))
    if rare := lesson.rare_words():
        lesson.say(rare, small=True)
    _explain_whole(lesson)


def the_map(lesson: Lesson) -> None:
    info, trace = lesson.info, lesson.trace()
    kind = list(info.shapes)[-1]
    layer, head = pickers.telling_head(lesson, trace, kind)
    left, right = lesson.columns(10, 11)
    with left:
        if info.generates:
            lesson.show_output(lesson.generate(lesson.source()))
        else:
            lesson.reword(look="map_without_output")
        lesson.figure("alignment", pickers.head_figure(trace, kind, layer, head))
    with right:
        names = [name for name in ("encoder", "decoder") if name in info.shapes]
        stacks = [stack_of_blocks(lesson, trace, name) for name in names]
        lesson.figure("map", architecture(stacks, lesson.t("memory")))
    _explain_whole(lesson)


def _explain_whole(lesson: Lesson) -> None:
    if lesson.info.translates:
        formula = (
            r"P(y_t \mid y_{<t}, x) = \mathrm{softmax}\big(\mathrm{Decoder}(y_{<t},\,"
            r"\mathrm{Encoder}(x))\, W_{\mathrm{out}}\big)"
        )
    else:
        formula = r"P(\cdot \mid x) = \mathrm{softmax}\big(\mathrm{Output}(\mathrm{Layers}(x))\big)"
    lesson.explain(formula, *lesson.backend.code("stack"))


def size(lesson: Lesson) -> None:
    t, info, tokens = lesson.t, lesson.info, len(lesson.source())
    left, right = lesson.columns(1, 1)
    with left:
        parts = sorted(info.parameters, key=lambda part: -info.parameters[part])
        figure = charts.bars(
            [t(f"part_{part}") for part in parts],
            {"": [info.parameters[part] for part in parts]},
            title=t("parameters", count=sum(info.parameters.values())),
            sideways=True,
            value_format=",.0f",
            height=420,
        )
        lesson.figure("parameters", figure)
    with right:
        lengths = np.geomspace(1, 100_000, 60)
        between, alone = info.layer_cost(lengths)
        figure = charts.lines(
            {t("between"): (lengths, between), t("alone"): (lengths, alone)},
            title=t("cost"),
            x_title=t("length"),
            y_title=t("multiplications"),
            log="xy",
            marks={tokens: t("your_sentence")},
            height=420,
        )
        lesson.figure("cost", figure)
    one_between, one_alone = (int(cost) for cost in info.layer_cost(np.array(1)))
    lesson.say(t("crossover", tokens=one_alone // one_between))
    lesson.explain(
        rf"\underbrace{{{one_between}\; n^2}}_{{QK^\top,\ \cdot V}} \;+\; "
        rf"\underbrace{{{one_alone}\; n}}_{{W^Q,\ W^K,\ W^V,\ W^O,\ \mathrm{{FFN}}}}",
        Architecture.layer_cost,
    )


def failures(lesson: Lesson) -> None:
    t, bundled, rows = lesson.t, examples.bundled(), []
    for case in catalogue("examples")["failures"]:
        source = bundled.tokenizer.encode(case["text"])
        result = lesson.compute(greedy, bundled, source, NOTHING, None)
        verdict = t("got_it") if case["needs"] in result.text else t("missing", word=case["needs"])
        rows.append([t(case["kind"]), case["text"], lesson.worded(result), case["right"], verdict])
    lesson.table(rows, ["", t("given"), t("model_says"), t("should_say"), ""])
    lesson.explain(r"\hat y_t = \arg\max_y P(y \mid \hat y_{<t}, x)", decoding.greedy)


PAGE = Page(
    views={"flow": flow, "map": the_map, "size": size, "failures": failures},
    tries=({"model": BUNDLED, "text": "我们明天在学校见你的老师。"}, {"view": "failures"}),
)
