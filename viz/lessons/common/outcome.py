"""What a model gives when some of its parts are switched off."""

import math

from ....model import Trace
from ....model.analysis import importance
from ....model.analysis.question import answer_label
from ....model.backends.ablation import Off
from .lesson import Lesson


def own_task(lesson: Lesson) -> importance.Task:
    """The intact model's output for the visitor's sentence: the one that the page shows."""
    source = lesson.source()
    output = lesson.generate(source).ids if lesson.info.generates else ()
    return lesson.compute(importance.own_task, lesson.backend, source, output)


def show_outcome(lesson: Lesson, off: Off, title: str) -> Trace:
    """Write what the model gives without `off`. Returns its pass over the intact output."""
    backend, info, (source, output) = lesson.backend, lesson.info, lesson.ids()
    lesson.say(title, small=True)
    mask = backend.tokenizer.mask_token
    answers = bool(info.generates or info.labels or (info.predicts and mask and mask.id in source))
    if answers:
        task = own_task(lesson)
        fed = task.right if info.generates else ()
        loss, predicted = importance.loss(task, lesson.run(source, fed, off, logits=True))
        if info.generates:
            lesson.result(lesson.worded(lesson.generate(source, off)))
        else:
            lesson.chips([answer_label(backend, answer) for answer in predicted])
        what = "p_translation" if info.translates and info.generates else "p_masked"
        probability = math.exp(-loss * len(task.rows))
        lesson.say(lesson.t(what, probability=probability, loss=loss), small=True)
    return lesson.run(source, output, off, logits=answers)
