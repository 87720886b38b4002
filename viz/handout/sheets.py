"""A recorded lesson as HTML. `web/handout/controls.js` then brings its controls to life."""

import json
import re
from collections.abc import Iterable
from functools import cache

from latex2mathml.converter import convert as latex_to_mathml
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from ..figures.markup import Markup, tag
from ..lessons.common import elements
from ..lessons.common.elements import Button, Control, Element, Group, written
from ..lessons.common.lesson import Lesson
from ..texts import Words


def words(lesson: Lesson) -> Words:
    return Words(lesson.language, "handout")


def above(lesson: Lesson) -> str:
    """From the tabs down to the last figure."""
    recording, model = lesson.recording, lesson.backend.name
    notices = list(recording.notices)
    if recording.failed:
        notices.append(words(lesson)("failed"))
    beside_sentence = [each for each in recording.top.children if not _is_sentence(each)]
    parts = (
        _all(beside_sentence + recording.tabs.children, model),
        *(tag("p", text, class_="lab-notice", role="alert") for text in notices),
        tag("p", recording.look, class_="lab-say") if recording.look else "",
        _all(recording.body.children, model),
    )
    return "".join(parts)


def below(lesson: Lesson) -> str:
    """The formula, the note, things to try, the question and the code."""
    recording, frame = lesson.recording, Words(lesson.language, "frame")
    tries = (_button(each, lesson.backend.name, class_="try") for each in recording.tries)
    question = tag("summary", frame("question", question=recording.question))
    parts = [
        tag("div", _formula(recording.formula), class_="formula"),
        _markdown(recording.note),
        tag("div", *tries, class_="sheet-row"),
        tag("details", question, _markdown(recording.answer), data_name="question"),
    ]
    if recording.code:
        summary = tag("summary", frame("code"))
        parts.append(tag("details", summary, Markup(recording.code), data_name="code"))
    return "".join(parts)


def button_choices(button: Button, model: str) -> dict[str, str]:
    """What a button sets, as in a URL. Asking for the handout's own model changes nothing."""
    choices = {name: written(value) for name, value in button.choices.items() if value is not None}
    if choices.get("model") == model:
        del choices["model"]
    return choices


def _is_sentence(element: Element) -> bool:
    return isinstance(element, Control) and element.kind == "sentence"


def _all(children: Iterable[Element], model: str) -> Markup:
    return Markup("".join(_element(child, model) for child in children))


def _element(element: Element, model: str) -> str:
    match element:
        case Control():
            return _control(element)
        case Group():
            return _group(element, model)
        case Button() if not element.disabled:
            return _button(element, model)
        case elements.Figure():
            return tag("div", data_figure=element.name)
        case elements.Html():
            return element.markup
        case elements.Download() | elements.Upload():
            return tag("button", element.label, class_="needs-model")
    return ""


def _group(group: Group, model: str) -> Markup:
    if group.kind == "columns":
        columns = (
            tag("div", _all([column], model), style=f"flex-grow: {width}")
            for column, width in zip(group.children, group.widths, strict=True)
        )
        return tag("div", *columns, class_="sheet-columns")
    content = _all(group.children, model)
    if group.kind == "popover":
        summary, folded = tag("summary", group.label), tag("div", content, class_="sheet-row")
        return tag("details", summary, folded, class_="sheet-popover", data_name=group.label)
    return tag("div", content, class_="sheet-row" if group.kind == "row" else "sheet-column")


def _button(button: Button, model: str, **attributes: str) -> Markup:
    choices = button_choices(button, model) | ({"page": button.page} if button.page else {})
    return tag("button", button.label, data_choices=json.dumps(choices), **attributes)


def _control(control: Control) -> Markup:
    name, value = control.name, written(control.value)
    options = {written(option): label for option, label in control.options.items()}
    match control.kind:
        case "tabs":
            tabs = (
                tag("button", label, data_name=name, value=option)
                for option, label in options.items()
            )
            return tag("div", *tabs, class_="sheet-tabs", role="group", aria_label=control.label)
        case "toggle":
            return tag(
                "label",
                tag("input", type="checkbox", data_name=name),
                control.label,
                class_="sheet-control",
            )
        case "select":
            listed = (tag("option", label, value=option) for option, label in options.items())
            field = tag("select", *listed, data_name=name, aria_label=control.label)
        case "slider" | "steps":
            slider = tag("input", type="range", data_name=name, aria_label=control.label)
            field = Markup(slider + tag("output", control.shown))
        case "lines":
            rows = value.count("\n") + 1
            field = tag("textarea", value, readonly="", rows=rows, data_name=name)
        case _:
            hint = control.placeholder
            field = tag("input", value=value, placeholder=hint, readonly="", data_name=name)
    return tag("label", tag("span", control.label), field, class_=f"sheet-control {control.kind}")


def _mathml(latex: str, display: str) -> str:
    """The converter does not know \\arg."""
    return latex_to_mathml(re.sub(r"\\arg\b", r"\\operatorname{arg}", latex), display=display)


@cache
def _formula(latex: str) -> Markup:
    return Markup(_mathml(latex, "block") if latex else "")


@cache
def _markdown(text: str) -> Markup:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.use(dollarmath_plugin, renderer=lambda latex, _: _mathml(latex, "inline"))
    return Markup(parser.render(text))
