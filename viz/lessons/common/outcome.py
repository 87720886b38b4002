"""What a model gives when some of its parts are switched off."""

import math

from attention_lab.model import Trace
from attention_lab.model.analysis import heads, predictions
from attention_lab.model.analysis.ablation import Off

from .lesson import Lesson


def show_outcome(lesson: Lesson, off: Off, title: str) -> Trace:
    """Write what the model gives without `off`. Returns its pass over the intact output."""
    backend, (source, output) = lesson.backend, lesson.ids()
    intact = lesson.run(source, output, logits=True)
    trace = lesson.run(source, output, off, logits=True)
    lesson.say(title, small=True)
    rows = heads.judged(backend, intact)
    if lesson.info.generates:
        lesson.result(lesson.worded(lesson.generate(source, off)))
    elif rows:
        lesson.chips(predictions.likeliest(backend, trace.logits[rows])[0])
    if rows:
        loss = heads.loss_against(backend, trace, intact)
        what = lesson.info.by_family("p_translation", "p_text", "p_masked")
        lesson.say(lesson.t(what, probability=math.exp(-loss * len(rows)), loss=loss), small=True)
    return trace
