"""What a model gives with all of its parts on, and with some switched off."""

import math
from collections.abc import Sequence

from ....model import Trace
from ....model.analysis import importance
from ....model.analysis.question import answer_label
from ....model.backends.ablation import Off
from ...figures import markup
from ...texts import Words
from . import comparisons, pickers
from .lesson import NOTHING, Lesson


def second_sentence(lesson: Lesson) -> str:
    """A classifier may read a pair of sentences, so it gets a box for the second."""
    return pickers.target(lesson) if lesson.info.labels else ""


def own_task(lesson: Lesson, second: str = "") -> importance.Task:
    """The output that the model gives for the visitor's sentence with all of its parts on."""
    source, _ = lesson.ids(second)
    output = lesson.generate(source).ids if lesson.info.generates else ()
    return lesson.compute(importance.own_task, lesson.backend, source, output)


def has_outcome(lesson: Lesson) -> bool:
    """False for an encoder that has neither labels nor a hidden word to guess."""
    info, mask = lesson.info, lesson.backend.tokenizer.mask_token
    fills_in = info.predicts and mask and mask.id in lesson.source()
    return bool(info.generates or info.labels or fills_in)


def show_outcomes(lesson: Lesson, off: Off, titles: Sequence[str], second: str = "") -> None:
    """Compare the output with all parts on to that without `off`. `titles` names the two."""
    t, task = Words(lesson.language, "outputs"), own_task(lesson, second)
    fed = task.right if lesson.info.generates else ()
    lines, losses = [], []
    for title, parts in zip(titles, (NOTHING, off), strict=True):
        trace = lesson.run(task.source, fed, parts, logits=True)
        losses.append(importance.loss(task, trace)[0])
        if lesson.info.generates:
            lines.append(comparisons.line(lesson, title, lesson.generate(task.source, parts)))
        else:
            lines.append(markup.Output(title, _answers(lesson, task, trace) or [t("no_label")]))
    lesson.comparison(*lines)
    if task.kind == "one":
        before, after = (comparisons.percent(math.exp(-loss * len(task.rows))) for loss in losses)
        numbers = {"before": before, "after": after, "loss": losses[0], "loss_after": losses[1]}
        lesson.say(t("probabilities", **numbers), small=True)


def _answers(lesson: Lesson, task: importance.Task, trace: Trace) -> list[str]:
    """The guessed words or the label; independent labels and a regression with their numbers."""
    _, predicted = importance.loss(task, trace)
    labels = [answer_label(lesson.backend, answer) for answer in predicted]
    if task.kind == "one":
        return labels
    values = lesson.info.predictions(trace.logits[0])[list(predicted)]
    if task.kind == "independent":
        return [f"{label} {value:.0%}" for label, value in zip(labels, values, strict=True)]
    return [f"{value:z.2f}".replace("-", "−") for value in values]
