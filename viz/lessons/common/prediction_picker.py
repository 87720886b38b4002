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
from ....model.trace import softmax
from ...figures import explanations
from ...figures.explanations import Head, Option
from . import pickers
from .course import catalogue
from .lesson import Lesson

_CANDIDATES = 3
_MEAN = "<mean>"  # in the URL: compare with the mean logit


@dataclass(frozen=True)
class Asked:
    question: Question
    answer: str  # its label
    versus: str
    target: str  # what the visitor gave the model to read besides the sentence
    output: Ids  # the whole translation or continuation
    step: int  # the answer's place in that


def example(backend: Backend) -> dict[str, Any]:
    """This model's entry in assets/explanations.toml, if it has one."""
    return catalogue("explanations").get(backend.name, {})


def own_example(lesson: Lesson) -> dict[str, Any]:
    """The example, as long as the visitor has not typed another sentence."""
    entry = example(lesson.backend)
    return entry if entry.get("sentence") == lesson.text else {}


def ask(lesson: Lesson) -> Asked:
    """Draw "Why … and not …?", and return what is chosen in it."""
    t, backend = lesson.t, lesson.backend
    questions.check_answers(backend)
    main, side = lesson.columns(7, 1)
    with side, lesson.popover(t("options")):
        typed_answer = lesson.text_box("answer", t("typed_answer"), placeholder=t("token_hint"))
        typed_versus = lesson.text_box("versus", t("typed_versus"), placeholder=t("token_hint"))
        target = pickers.target(lesson)
        new_tokens = lesson.new_tokens() if lesson.info.generates else None
    with main:
        question, output, step = _prediction(lesson, target, new_tokens)

    logits = lesson.compute(questions.answer_logits, backend, question)
    likeliest = best_first(logits, _CANDIDATES + 1).tolist()
    answer = _typed(lesson, question, typed_answer, output[step] if output else likeliest[0])
    rivals = [token for token in likeliest if token != answer][:_CANDIDATES]
    versus = None
    if rivals and typed_versus != _MEAN:
        versus = _typed(lesson, question, typed_versus or _example_rival(lesson, answer), rivals[0])
        if versus == answer:
            versus = rivals[0]
        if versus not in rivals:
            rivals[-1] = versus
    question = replace(question, answer=answer, versus=versus)
    rival = t("the_mean") if versus is None else questions.answer_label(backend, versus)
    asked = Asked(question, questions.answer_label(backend, answer), rival, target, output, step)
    with main:
        _draw(lesson, asked, logits, likeliest, rivals)
    return asked


def trace(lesson: Lesson, question: Question) -> Trace:
    """The pass that the question is about. In a decoder its last row predicts the answer."""
    output = (*question.written, question.answer) if lesson.info.generates else ()
    return lesson.run(question.source, output)


def clicked_head(lesson: Lesson, grids: Mapping[str, np.ndarray]) -> Head:
    """The head chosen in a `head_grid`. Until one is, that with the highest number."""
    kind = lesson.choice("kind", list(grids), max(grids, key=lambda kind: grids[kind].max()))
    layers, heads = grids[kind].shape
    best_layer, best_head = divmod(int(grids[kind].argmax()), heads)
    layer = lesson.number("layer", 0, layers - 1, best_layer)
    return kind, layer, lesson.number("head", 0, heads - 1, best_head)


def signed(number: float) -> str:
    return f"{number:+z.2f}".replace("-", "−")


def _draw(
    lesson: Lesson, asked: Asked, logits: np.ndarray, likeliest: list[int], rivals: list[int]
) -> None:
    t, backend, question = lesson.t, lesson.backend, asked.question
    probabilities = softmax(logits)

    def option(token: int, choice: str, chosen: int | None) -> Option:
        choices = {choice: questions.answer_name(backend, question, token)}
        label = questions.answer_label(backend, token)
        return Option(label, choices, token == chosen, _percent(probabilities[token]))

    if asked.output:
        answers = [
            Option(token.label, {"position": i, "answer": None, "versus": None})
            for i, token in enumerate(backend.tokenizer.tokens(asked.output, as_target=True))
        ]
        own = asked.output[asked.step]
        chosen, note = own == question.answer, _percent(probabilities[own])
        answers[asked.step] = replace(answers[asked.step], chosen=chosen, note=note)
    else:
        answers = [option(token, "answer", question.answer) for token in likeliest]
    if not any(each.chosen for each in answers):  # the visitor typed another
        place = asked.step + 1 if asked.output else len(answers)
        answers.insert(place, option(question.answer, "answer", question.answer))
    others = [option(token, "versus", question.versus) for token in rivals]
    others.append(Option(t("the_mean"), {"versus": _MEAN}, question.versus is None))
    score = t("score_is", score=signed(float(question.score(torch.tensor(logits)[None, None]))))
    lesson.figure("question", explanations.question(t("why"), answers, t("and_not"), others, score))


def _prediction(lesson: Lesson, target: str, new_tokens: int | None) -> tuple[Question, Ids, int]:
    """The question as yet without an answer, the output if there is one, and the step in it."""
    backend, info = lesson.backend, lesson.info
    source, output = lesson.ids(target)
    if info.labels:
        return Question(source), (), 0
    if not info.generates:
        masks = questions.mask_positions(backend, source)
        position = masks[0]
        if len(masks) > 1:
            position = lesson.select("position", lesson.t("position"), {i: str(i) for i in masks})
        return Question(source, position=position), (), 0
    output = output or lesson.generate(source, new_tokens=new_tokens).ids
    step = lesson.number("position", 0, len(output) - 1, _telling_step(lesson, output))
    if info.translates:
        return Question(source, output[:step]), output, step
    return Question(source + output[:step]), output, step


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


def _typed(lesson: Lesson, question: Question, text: str, default: int) -> int:
    """A text that is no token gets a notice, and the page goes on without it."""
    if not text:
        return default
    try:
        return questions.answer_id(lesson.backend, question, text)
    except LabError as error:
        lesson.notice(lesson.t.problem(str(error), error.code, error.details))
        return default


def _percent(probability: float) -> str:
    if probability < 0.001:
        return "<0.1%"
    if probability > 0.999:
        return ">99.9%"
    return f"{probability:.0%}" if 0.095 < probability < 0.99 else f"{probability:.1%}"
