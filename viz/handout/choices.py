"""Which of a view's choices a handout records. Each function here is given the view as it opens."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from ..lessons.common import page as pages
from ..lessons.common.elements import Button, Control, written
from ..lessons.common.lesson import Lesson
from . import sheets

Choices = dict[str, str]

_MOST_OPTIONS = 40  # of a list, such as the tokens
_SLIDER_STOPS = 5


def state_of(lesson: Lesson) -> Choices:
    """The choices that a sheet shows, apart from its sentence and its view."""
    controls = lesson.recording.controls()
    state = {name: written(value) for name, value in _clicked_head(lesson).items()}
    state |= {name: written(control.value) for name, control in controls.items()}
    return {name: value for name, value in state.items() if name not in ("text", "view")}


def _controls(lesson: Lesson) -> dict[str, Control]:
    """Those that may be varied."""
    controls, rules = lesson.recording.controls().items(), lesson.recording.rules
    return {name: each for name, each in controls if rules[name].get("in_handout", True)}


def _clicked_head(lesson: Lesson) -> Mapping[str, object]:
    """The head chosen in a figure that asks the server for each; the explorer has them all."""
    for drawing in lesson.drawings.values():
        if (choices := drawing.header.get("choices", {})).keys() == {"kind", "layer", "head"}:
            return choices
    return {}


def _kinds(lesson: Lesson) -> Iterator[Choices]:
    if "kind" in _controls(lesson):
        yield from ({"kind": kind} for kind in lesson.info.shapes)


def _switches(lesson: Lesson) -> Iterator[Choices]:
    """Each tab and toggle by itself, and what this view's buttons and "Try this" choose."""
    for name, control in _controls(lesson).items():
        if control.kind == "toggle":
            yield {name: written(not control.value)}
        elif control.kind == "tabs":
            yield from ({name: written(option)} for option in control.options)
    first_view = next(iter(pages.find(lesson.recording.page).views))
    offered = [(button, first_view) for button in lesson.recording.tries]
    for element in lesson.recording.elements():
        if isinstance(element, Button) and not element.page and not element.disabled:
            offered.append((element, lesson.recording.view))
    for button, usual_view in offered:
        choices = sheets.button_choices(button, lesson.backend.name)
        leads_here = choices.pop("view", usual_view) == lesson.recording.view
        if leads_here and not choices.keys() & {"text", "model"}:
            yield choices


def _heads(lesson: Lesson) -> Iterator[Choices]:
    """Every head of the kind that the view opens on."""
    state = state_of(lesson)
    if "kind" in state:
        yield from _heads_of(lesson, state["kind"])
    elif {"layer", "head"} <= state.keys():
        controls = lesson.recording.controls()
        for layer, head in itertools.product(controls["layer"].options, controls["head"].options):
            yield {"layer": written(layer), "head": written(head)}


def _heads_of_other_kinds(lesson: Lesson) -> Iterator[Choices]:
    if "kind" in state_of(lesson):
        for kind in lesson.info.shapes:
            yield from _heads_of(lesson, kind)


def _heads_of(lesson: Lesson, kind: str) -> Iterator[Choices]:
    if {"layer", "head"} <= state_of(lesson).keys():
        for layer, head in np.ndindex(lesson.info.shapes[kind]):
            yield {"kind": kind, "layer": written(layer), "head": written(head)}


def _lists(lesson: Lesson) -> Iterator[Choices]:
    for name, control in _controls(lesson).items():
        if control.kind == "select":
            yield from ({name: written(value)} for value in list(control.options)[:_MOST_OPTIONS])


def _sliders(lesson: Lesson) -> Iterator[Choices]:
    for name, control in _controls(lesson).items():
        if control.kind == "steps":
            yield from ({name: written(value)} for value in control.options)
        elif control.limits:
            low, high, step = control.limits
            for stop in np.linspace(0, round((high - low) / step), _SLIDER_STOPS).round():
                yield {name: written(type(low)(round(low + stop * step, 9)))}


# Those that teach most come first, in case the room runs out. Beside each stands the share of the
# room that one view may take for it.
ROUNDS = (
    (_kinds, 0.2),
    (_switches, 0.06),
    (_heads, 0.2),
    (_lists, 0.05),
    (_sliders, 0.02),
    (_heads_of_other_kinds, 0.05),
    (_sliders, 0.05),
)
