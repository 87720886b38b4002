"""The lecture on the projector. `lecture.js` moves from stop to stop, by changing the URL."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import streamlit as st

from ..figures.markup import Markup, annotated, tag
from ..lessons.common.course import HOME
from ..lessons.common.elements import Element, Figure, Group, Html
from ..texts import Words
from . import choices, host, stops
from .stops import Stop, in_language

CHOICES = stops.PLACE_CHOICES
_OF_THE_ROOM = {*CHOICES, "lang", "gloss", "text", "model"}  # these name no view


@dataclass(frozen=True)
class Place:
    number: int  # from 1
    stop: Stop
    answered: bool

    @property
    def asking(self) -> bool:
        return bool(self.stop.question) and not self.answered


_read_once = cache(stops.read)


def _stops() -> list[Stop]:
    """Those of the visitor's lecture. A topic that does not exist has none."""
    topic = choices.of_visitor().get("topic")
    if topic is None:
        return host.running.stops
    return _read_once(stops.TOPICS[topic]) if topic in stops.TOPICS else []


def place() -> Place | None:
    """None outside the lecture."""
    chosen = choices.of_visitor()
    by_number = {str(number): stop for number, stop in enumerate(_stops(), start=1)}
    number = chosen.get("lecture")
    if number is None or number not in by_number:
        return None
    return Place(int(number), by_number[number], chosen.get("reveal") == "1")


def begin(topic: str | None = None) -> None:
    choices.of_visitor().put({"lecture": 1, "topic": topic})
    st.session_state["go_to"] = _open(_stops()[0])


def open_bare_link(at: Place, is_new_visit: bool) -> str:
    """A link such as `/?lecture=3` names a stop and not its view. Returns the page to show."""
    chosen = choices.of_visitor()
    bare = "lecture" in chosen.arrived and chosen.arrived <= _OF_THE_ROOM
    if bare and (is_new_visit or chosen.page == HOME):
        return _open(at.stop)
    return chosen.page


def _open(stop: Stop) -> str:
    chosen, changes = choices.of_visitor(), dict[str, str | None](stop.choices)
    for name in "text", "model":
        if name in changes and chosen.get(name) != changes[name]:
            changes[f"room_{name}"] = chosen.get(name) or "-"
    chosen.start_afresh(stop.page)
    chosen.correct(changes, stop.page)
    return stop.page


def stops_for_browser() -> list[dict[str, Any]]:
    return [
        {"path": "" if s.page == HOME else s.page, "choices": s.choices, "asks": bool(s.question)}
        for s in _stops()
    ]


def show(at: Place, t: Words) -> None:
    count, stop = len(_stops()), at.stop
    status = t("stop_of", number=at.number, count=count)
    if stop.minute is not None:
        status += " · " + t("minute", minute=f"{stop.minute:g}")
    buttons = [
        tag(
            "button",
            sign,
            data_lecture=action,
            title=t(f"lecture_{action}"),
            aria_label=t(f"lecture_{action}"),
        )
        for action, sign in (("back", "‹"), ("on", "›"), ("leave", "✕"))
    ]
    bar = tag(
        "div",
        tag("progress", value=at.number, max=count, aria_label=status),
        tag("span", status),
        *buttons,
        class_="bar",
    )
    lines = _slide(stop, t.language) if not stop.link else []
    if stop.say:
        lines.append(tag("p", in_language(stop.say, t.language), class_="say"))
    if stop.question:
        parts = [tag("b", in_language(stop.question, t.language))]
        if at.answered:
            parts.append(tag("span", in_language(stop.answer, t.language), class_="answer"))
        lines.append(tag("p", *parts, class_="question"))
    chosen = choices.of_visitor()
    if not stop.link:  # no lesson is there to write the address
        chosen.write_url(
            {name: text for name in sorted(_OF_THE_ROOM) if (text := chosen.get(name))}
        )
        lines = [tag("div", *lines, class_="lab-slide")]
    gloss = chosen.get("gloss") != "0" and t.language != "zh"
    st.html(annotated(tag("div", bar, *lines, class_="lab-lecture"), t.language, gloss))


def _slide(stop: Stop, language: str) -> list[Markup]:
    title = [tag("h1", in_language(stop.title, language))] if stop.title else []
    points = [tag("li", in_language(point, language)) for point in stop.points]
    return [*title, tag("ul", *points)] if points else title


def covered(body: Group, at: Place, t: Words) -> list[Element]:
    """While a question is open, a lesson's answer is not sent. If it marks none, no figure is."""
    if not at.asking:
        return body.children
    cover = Html(tag("div", tag("b", "?"), t("answer_hidden"), class_="lab-cover"))
    if not any(isinstance(each, Group) and each.kind == "answer" for each in body.walk()):
        return [*(each for each in body.children if not _shows_a_result(each)), cover]

    def cover_answers(element: Element) -> Element:
        if not isinstance(element, Group):
            return element
        if element.kind == "answer":
            has_figure = any(isinstance(each, Figure) for each in element.walk())
            return cover if has_figure else Html(tag("div", "?", class_="lab-cover low"))
        return replace(element, children=[cover_answers(each) for each in element.children])

    return [cover_answers(each) for each in body.children]


def _shows_a_result(element: Element) -> bool:
    inside = element.walk() if isinstance(element, Group) else [element]
    return any(isinstance(each, Figure | Html) for each in inside)
