"""Choosing the prediction to explain, and what to compare it with."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ....model import Backend, LabError, Trace
from ....model.analysis import question as questions
from ....model.analysis.question import Question
from ....model.decoding import Ids, best_first
from ...figures import explanations
from ...figures.explanations import Head, Option
from . import comparisons, pickers
from .course import catalogue
from .elements import INPUT
from .lesson import Lesson

_CANDIDATES = 3
_MEAN = "<mean>"  # in the URL: compare with the mean logit


@dataclass(frozen=True)
class Prediction:
    """What the visitor chose to have explained."""

    question: Question
    answer: str  # its label
    versus: str
    target: str  # what the visitor gave the model to read besides the sentence
    source: Ids  # all that the model read before it wrote anything
    output: Ids  # the whole translation or continuation
    step: int  # the answer's place in that


def example(backend: Backend) -> dict[str, Any]:
    """This model's entry in assets/explanations.toml, if it has one."""
    return catalogue("explanations").get(backend.name, {})


def own_example(lesson: Lesson) -> dict[str, Any]:
    """The example, as long as the visitor has not typed another sentence."""
    entry = example(lesson.backend)
    return entry if entry.get("sentence") == lesson.text else {}


def ask(lesson: Lesson) -> Prediction:
    """Draw "Why … and not …?", and return what is chosen in it."""
    t, backend, info = lesson.t, lesson.backend, lesson.info
    questions.check_answers(backend)
    if info.labels:  # a second sentence is part of a classifier's input, so it is not folded away
        with lesson.row():
            target = pickers.target(lesson)
    main, side = lesson.columns(7, 1)
    with side, lesson.popover(t("options")):
        hint = t("label_hint" if info.labels else "token_hint")
        typed_answer, typed_versus = (
            lesson.text_box(name, t(f"typed_{name}"), placeholder=hint, reset_by=INPUT)
            for name in ("answer", "versus")
        )
        if not info.labels:
            target = pickers.target(lesson)
        source, output = lesson.ids(target)
        if info.generates and not output:
            output = lesson.generate(source, new_tokens=lesson.new_tokens()).ids
    with main:
        question, step = _unanswered(lesson, source, output)

    logits = lesson.compute(questions.answer_logits, backend, question)
    likeliest = best_first(logits, _CANDIDATES + 1).tolist()
    own_answer = output[step] if output else likeliest[0]
    answer = _typed(lesson, question, logits, typed_answer, own_answer)
    rivals = [token for token in likeliest if token != answer][:_CANDIDATES]
    versus = None
    if not info.outputs_compete:  # each output is explained for itself
        rivals = []
    if rivals and typed_versus != _MEAN:
        wanted = typed_versus or _example_rival(lesson, answer)
        versus = _typed(lesson, question, logits, wanted, rivals[0])
        if versus == answer:
            versus = rivals[0]
        if versus not in rivals:
            rivals[-1] = versus
    question = replace(question, answer=answer, versus=versus)
    label = questions.answer_label(backend, answer)
    rival = t("the_mean") if versus is None else questions.answer_label(backend, versus)
    asked = Prediction(question, label, rival, target, source, output, step)
    with main:
        _draw(lesson, asked, logits, likeliest, rivals)
    return asked


def trace(lesson: Lesson, question: Question) -> Trace:
    """The pass that the question is about. In a decoder its last row predicts the answer."""
    output = (*question.written, question.answer) if lesson.info.generates else ()
    return lesson.run(question.source, output)


def clicked_head(lesson: Lesson, grids: Mapping[str, np.ndarray]) -> Head:
    """The head chosen in a `head_grid`. Until one is, that with the highest number."""
    kind = lesson.choice(
        "kind", list(grids), max(grids, key=lambda kind: grids[kind].max()), shared=True
    )
    layers, heads = grids[kind].shape
    best_layer, best_head = divmod(int(grids[kind].argmax()), heads)
    layer = lesson.number("layer", 0, layers - 1, best_layer, shared=True)
    return kind, layer, lesson.number("head", 0, heads - 1, best_head, shared=True)


def show_where_it_looked(lesson: Lesson, question: Question, head: Head) -> None:
    """The head's map, with a frame around the row that gives the answer."""
    seen, kind = trace(lesson, question), head[0]
    queries, keys = seen.attention[kind].weights.shape[2:]
    row = queries - 1 if lesson.info.has_decoder else max(question.position, 0)
    outlines = [((row, row + 1), (0, keys), explanations.CHOSEN)]
    if kind == "encoder" and lesson.info.translates:
        outlines = []
    lesson.figure("map", pickers.head_figure(seen, *head, outlines=outlines, height=360))
    lesson.say(lesson.t("looked" if outlines else "looked_unframed"), small=True)


def labels_of(lesson: Lesson, ids: Ids, as_target: bool = False) -> list[str]:
    return [token.label for token in lesson.backend.tokenizer.tokens(ids, as_target)]


def what_the_colours_mean(lesson: Lesson, asked: Prediction) -> str:
    """A sentence that says what the score is, and what its signs stand for."""
    key = "colours"
    if lesson.info.label_kind == "regression":
        key = "colours_number"
    elif asked.question.versus is None:
        key = "colours_alone" if lesson.info.outputs_compete else "colours_label"
    return lesson.t(key, answer=asked.answer, versus=asked.versus)


def signed(number: float) -> str:
    return f"{number:+z.2f}".replace("-", "−")


def _draw(
    lesson: Lesson, asked: Prediction, logits: np.ndarray, likeliest: list[int], rivals: list[int]
) -> None:
    t, backend, question = lesson.t, lesson.backend, asked.question
    values = lesson.info.predictions(logits)
    written = signed if lesson.info.label_kind == "regression" else comparisons.percent

    def option(token: int, choice: str, chosen: int | None) -> Option:
        choices = {choice: questions.answer_name(backend, question, token, logits)}
        label = questions.answer_label(backend, token)
        return Option(label, choices, token == chosen, written(values[token]))

    if asked.output:
        answers = [
            Option(token.label, {"position": i, "answer": None, "versus": None})
            for i, token in enumerate(backend.tokenizer.tokens(asked.output, as_target=True))
        ]
        own = asked.output[asked.step]
        chosen, note = own == question.answer, written(values[own])
        answers[asked.step] = replace(answers[asked.step], chosen=chosen, note=note)
    else:
        answers = [option(token, "answer", question.answer) for token in likeliest]
    if not any(each.chosen for each in answers):  # the visitor typed another
        place = asked.step + 1 if asked.output else len(answers)
        answers.insert(place, option(question.answer, "answer", question.answer))
    others = [option(token, "versus", question.versus) for token in rivals]
    if lesson.info.outputs_compete:
        others.append(Option(t("the_mean"), {"versus": _MEAN}, question.versus is None))
    score = t("score_is", score=signed(float(question.score(torch.tensor(logits)[None, None]))))
    and_not = t("and_not") if others else ""
    lesson.figure("question", explanations.question(t("why"), answers, and_not, others, score))


def _unanswered(lesson: Lesson, source: Ids, output: Ids) -> tuple[Question, int]:
    """The question as yet without an answer, and its step in the output if there is one."""
    backend, info = lesson.backend, lesson.info
    if info.labels:
        return questions.about_labels(backend, source), 0
    if not info.generates:
        masks = questions.mask_positions(backend, source)
        position = masks[0]
        if len(masks) > 1:
            names = {i: str(i) for i in masks}
            position = lesson.select("position", lesson.t("position"), names, reset_by=INPUT)
        return Question(source, position=position), 0
    opening = _telling_step(lesson, output)
    step = lesson.number("position", 0, len(output) - 1, opening, reset_by=INPUT)
    if info.translates:
        return Question(source, output[:step]), step
    return Question(source + output[:step]), step


def _telling_step(lesson: Lesson, output: Ids) -> int:
    """Where the example's answer stands, or else the first token that is a word."""
    tokens = lesson.backend.tokenizer.tokens(output, as_target=True)
    wanted = own_example(lesson).get("answer", "").strip()
    steps = [i for i, token in enumerate(tokens) if token.label == wanted]
    steps += [i for i, token in enumerate(tokens) if any(map(str.isalnum, token.text))]
    return steps[0] if steps else 0


def _example_rival(lesson: Lesson, answer: int) -> str:
    entry, label = own_example(lesson), questions.answer_label(lesson.backend, answer)
    return entry["versus"] if entry.get("answer", "").strip() == label else ""


def _typed(lesson: Lesson, question: Question, logits: np.ndarray, text: str, default: int) -> int:
    """A text that is no token gets a notice, and the page goes on without it."""
    if not text:
        return default
    try:
        token = questions.answer_id(lesson.backend, question, text, logits)
    except LabError as error:
        lesson.notice(lesson.t.problem(str(error), error.code, error.details))
        return default
    if questions.answer_spelling(lesson.backend, token) == f" {text}":
        lesson.notice(lesson.t("spelling", typed=text))
    return token
