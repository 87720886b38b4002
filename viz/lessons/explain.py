"""Why this prediction, and not that one: which words, which heads, and is that the cause?"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ...model import LabError
from ...model.analysis import direct, patching, words
from ...model.analysis.question import Question
from ...model.decoding import Ids
from ..figures import explanations
from ..figures.explanations import Colouring, Head, Step
from ..figures.matrix import matrix
from ..figures.spreadsheet import as_csv, head_rows
from .common import pickers, prediction_picker
from .common.lesson import Lesson
from .common.page import Page
from .common.prediction_picker import Asked, signed

_BARS = 9  # in the waterfall, before the rest are lumped together
_TOKENS_ON_A_SCREEN = 24
_GRADIENT_PASSES = 100  # what integrated gradients usually costs, in forward passes


def which_words(lesson: Lesson) -> None:
    t, backend, asked = lesson.t, lesson.backend, prediction_picker.ask(lesson)
    question, tokens = asked.question, _labels(lesson, asked.question.source)
    rollout = words.attention_rollout(backend, prediction_picker.trace(lesson, question), question)
    # The figure goes above the progress bars, unless it would push them off the screen.
    above = lesson.answer() if len(tokens) <= _TOKENS_ON_A_SCREEN else None
    cost = {"passes": len(tokens), "tokens": question.length}
    falls = lesson.job(words.occlusion, backend, question, **cost)
    cost["passes"] = _GRADIENT_PASSES
    integrated, gradients = None, Colouring(t("gradients"), t("gradients_short"))
    try:
        integrated = lesson.job(words.integrated_gradients, backend, question, **cost)
    except LabError as error:  # too long a text for it; the other two methods can still be shown
        lesson.notice(
            t("gradients") + t("colon") + t.problem(str(error), error.code, error.details)
        )
    if integrated:
        sums = {"total": signed(integrated.words.sum()), "change": signed(integrated.change)}
        gradients = Colouring(t("gradients"), t("gradients_sum", **sums), integrated.words.tolist())
    lines = [
        Colouring(t("occlusion"), t("occlusion_short"), [] if falls is None else falls.tolist()),
        gradients,
        Colouring(t("rollout"), t("rollout_short"), rollout.tolist(), signed=False),
    ]
    mask = backend.tokenizer.mask_token
    with above or lesson.answer():
        lesson.figure("words", explanations.coloured_text(tokens, lines))
        baseline = t("mask_baseline", mask=mask.label) if mask else t("zero_baseline")
        lesson.say(_colours(lesson, asked) + t("space") + baseline, small=True)
        if integrated and not integrated.adds_up:
            lesson.say(t("does_not_add_up"), small=True)
    if falls is not None and integrated:
        header = ["token", "occlusion", "integrated_gradients", "rollout"]
        rows = list(zip(tokens, falls, integrated.words, rollout, strict=True))
        lesson.download(t("csv"), "words.csv", partial(as_csv, header, rows))
    lesson.explain(
        r"\mathrm{occlusion}_i = s(x) - s(x \text{ with } b_i), \qquad \mathrm{IG}_i = (x_i - b_i) "
        r"\cdot \int_0^1 \nabla_i\, s\big(b + \alpha\,(x - b)\big)\, d\alpha",
        words.occlusion,
        words.integrated_gradients,
    )
    if lesson.info.translates:
        _whole_translation(lesson, asked)


def _whole_translation(lesson: Lesson, asked: Asked) -> None:
    t, source, output = lesson.t, asked.question.source, asked.output
    lesson.say(t("look_at_whole"))
    method = lesson.tabs(
        "method", t("whole"), {each: t(each) for each in ("occlusion", "gradients")}
    )
    passes = len(source) if method == "occlusion" else len(output) * _GRADIENT_PASSES
    cost = {"passes": passes, "tokens": len(source) + len(output)}
    values = lesson.job(words.output_map, lesson.backend, source, output, method, **cost)
    if values is None:
        return
    rows, columns = _labels(lesson, output, as_target=True), _labels(lesson, source)
    drawing = matrix(
        values,
        rows,
        columns,
        scale="signed",
        title=t("whole_title", method=t(method)),
        row_title=t("output_token"),
        column_title=t("source_token"),
        outlines=[((asked.step, asked.step + 1), (0, len(source)), explanations.CHOSEN)],
    )
    with lesson.answer():
        lesson.figure("whole", drawing)
    table = [[label, *row] for label, row in zip(rows, values, strict=True)]
    lesson.download(t("csv"), "translation.csv", partial(as_csv, ["output", *columns], table))


def which_heads(lesson: Lesson) -> None:
    t, asked = lesson.t, prediction_picker.ask(lesson)
    try:
        found = lesson.compute(direct.direct_attribution, lesson.backend, asked.question)
    except LabError as error:
        if error.code != "not_linear":
            raise
        lesson.say(t("not_linear"))
        lesson.button(t("patch_instead"), {"view": "cause"})
        return
    head = prediction_picker.clicked_head(lesson, found.heads)
    with lesson.answer():
        left, right = lesson.columns(3, 2)
        with left:
            lesson.figure("heads", explanations.head_grid(found.heads, head, t("direct_title")))
        with right:
            steps = _largest_parts(lesson, found)
            lesson.figure("waterfall", explanations.waterfall(steps, t("score"), t("sum_title")))
        lesson.say(_colours(lesson, asked), small=True)
        _where_it_looked(lesson, asked.question, head)
    rows = [*head_rows(found.heads), *([name, "", "", part] for name, part in found.parts.items())]
    header = ["part", "layer", "head", "direct"]
    lesson.download(t("csv"), "direct.csv", partial(as_csv, header, rows))
    lesson.explain(
        r"s = \sum_{\text{parts}} \mathrm{norm}(\text{part}) \cdot (u_A - u_B) + \text{biases}",
        direct.direct_attribution,
    )


def _largest_parts(lesson: Lesson, found: direct.Direct) -> list[Step]:
    t, steps = lesson.t, []
    for kind, grid in found.heads.items():
        for (layer, head), value in np.ndenumerate(grid):
            name = t(f"{kind}_head" if len(found.heads) > 1 else "a_head", layer=layer, head=head)
            steps.append(Step(name, float(value), {"kind": kind, "layer": layer, "head": head}))
    for part, value in found.parts.items():
        name, _, layer_number = part.partition(".")
        steps.append(Step(t(f"part_{name}", layer=layer_number), value))
    steps.sort(key=lambda step: -abs(step.value))
    largest, rest = sorted(steps[:_BARS], key=lambda step: -step.value), steps[_BARS:]
    if rest:
        largest.append(Step(t("the_rest", count=len(rest)), sum(step.value for step in rest)))
    return largest


def is_it_the_cause(lesson: Lesson) -> None:
    t, asked = lesson.t, prediction_picker.ask(lesson)
    question, usual = (
        asked.question,
        prediction_picker.own_example(lesson).get("other", lesson.text),
    )
    left, right = lesson.columns(3, 2)
    with left:
        text = lesson.text_box("other", t("other"), usual)
    with right:
        by = lesson.tabs("by", t("by"), {each: t(f"by_{each}") for each in ("head", "position")})
    other = _second_text(lesson, asked, text)
    if other is None:
        lesson.explain(r"s = \mathrm{logit}_A - \mathrm{logit}_B", Question.score)
        return
    lesson.explain(
        r"\text{recovered} = \frac{s(\text{second text, patched}) - s(\text{second text})}"
        r"{s(\text{first text}) - s(\text{second text})}",
        patching.patch_heads if by == "head" else patching.patch_positions,
    )
    if by == "head":
        _patch_heads(lesson, question, other)
    else:
        _patch_positions(lesson, question, other)


def _second_text(lesson: Lesson, asked: Asked, text: str) -> Ids | None:
    """Its ids. If they cannot be patched into, this says why and returns None."""
    t, first = lesson.t, asked.question.source
    other = first
    if text.strip() and lesson.info.translates:
        other = lesson.source(text)
    elif text.strip():  # a language model goes on from it with the first text's continuation
        other = lesson.ids(asked.target, text)[0] + asked.output[: asked.step]
    if other == first:
        lesson.say(t("change_a_word"))
        return None
    if len(other) != len(first):
        lesson.say(t("unequal", count=len(first), other_count=len(other)))
        for own, theirs in (first, other), (other, first):
            unshared = [i for i, token_id in enumerate(own) if token_id not in theirs]
            lesson.chips(_labels(lesson, own), range(len(own)), marked=unshared)
        return None
    patching.check_alike(lesson.backend, asked.question, other)
    return other


def _patch_heads(lesson: Lesson, question: Question, other: Ids) -> None:
    t, count = lesson.t, sum(layers * heads for layers, heads in lesson.info.shapes.values())
    cost = {"passes": count // 2, "tokens": question.length}  # on average half the layers run
    found = lesson.job(patching.patch_heads, lesson.backend, question, other, **cost)
    if found is None:
        return
    head = prediction_picker.clicked_head(lesson, found.recovered)
    with lesson.answer():
        lesson.figure("heads", explanations.head_grid(found.recovered, head, _gap(lesson, found)))
        lesson.say(t("patched_heads"), small=True)
        _where_it_looked(lesson, question, head)
    header, rows = ["kind", "layer", "head", "recovered"], head_rows(found.recovered)
    lesson.download(t("csv"), "patching.csv", partial(as_csv, header, rows))


def _patch_positions(lesson: Lesson, question: Question, other: Ids) -> None:
    t, backend = lesson.t, lesson.backend
    layers = max(layers for layers, _ in lesson.info.shapes.values())
    cost = {"passes": layers * question.length // 2, "tokens": question.length}
    found = lesson.job(patching.patch_positions, backend, question, other, **cost)
    if found is None:
        return
    pairs = zip(_labels(lesson, question.source), _labels(lesson, other), strict=True)
    source = [first if first == second else f"{first} / {second}" for first, second in pairs]
    labels: Mapping[str, list[str]] = dict.fromkeys(found.recovered, source)
    if lesson.info.translates:
        fed = _labels(lesson, backend.start_ids + question.written, as_target=True)
        labels = {"encoder": source, "decoder": fed}
    table = []
    with lesson.answer():
        places = lesson.columns(*(len(each) + 4 for each in labels.values()))
        for place, (stack, grid) in zip(places, found.recovered.items(), strict=True):
            rows = [t("stack_input"), *map(str, range(len(grid) - 1))]
            titles: dict[str, Any] = {"title": t(stack), "row_title": t("after_layer")}
            drawing = matrix(
                grid, rows, labels[stack], scale="signed", limit=1, height=330, **titles
            )
            with place:
                lesson.figure(stack, drawing)
            for (row, i), value in np.ndenumerate(grid):
                table.append([stack, row - 1, i, labels[stack][i], value])
        lesson.say(_gap(lesson, found) + t("full_stop") + t("patched_positions"), small=True)
    header = ["stack", "after_layer", "position", "token", "recovered"]
    lesson.download(t("csv"), "patching.csv", partial(as_csv, header, table))


def _where_it_looked(lesson: Lesson, question: Question, head: Head) -> None:
    """The head's map, with a frame around the row that gives the answer."""
    trace, kind = prediction_picker.trace(lesson, question), head[0]
    queries, keys = trace.attention[kind].weights.shape[2:]
    row = queries - 1 if lesson.info.has_decoder else max(question.position, 0)
    outlines = [((row, row + 1), (0, keys), explanations.CHOSEN)]
    if kind == "encoder" and lesson.info.translates:
        outlines = []
    lesson.figure("map", pickers.head_figure(trace, *head, outlines=outlines, height=360))
    lesson.say(lesson.t("looked" if outlines else "looked_unframed"), small=True)


def _gap(lesson: Lesson, found: patching.Patched) -> str:
    return lesson.t("gap", low=signed(found.other_score), high=signed(found.score))


def _colours(lesson: Lesson, asked: Asked) -> str:
    key = "colours_alone" if asked.question.versus is None else "colours"
    return lesson.t(key, answer=asked.answer, versus=asked.versus)


def _labels(lesson: Lesson, ids: Ids, as_target: bool = False) -> list[str]:
    return [token.label for token in lesson.backend.tokenizer.tokens(ids, as_target)]


PAGE = Page(
    views={"words": which_words, "heads": which_heads, "cause": is_it_the_cause},
    tries=({"view": "heads"}, {"view": "cause", "by": "position"}),
    sentence=lambda backend: prediction_picker.example(backend).get("sentence"),
)
