"""A lesson from top to bottom: sentence, view, formula, things to try, question and code."""

from functools import partial

import streamlit as st

from .. import texts
from ..figures.markup import tag
from ..lessons.common.elements import Button, Control, Recording
from ..lessons.common.recorder import with_links
from ..texts import Words
from . import choices, drawing, lecture, models, progress, teachers, widgets
from .drawing import Painter
from .runner.messages import ModelName, Request, WorkerLost


def show(page: str, t: Words, place: lecture.Place | None) -> None:
    visitors_choices = choices.of_visitor()
    top, notices = drawing.row(key="top"), st.container(key="notices")
    waiting = notices.empty()
    if "model_in_use" not in st.session_state:
        waiting.info(f"{t('welcome')}\n\n{t('starting')}")
    nonsense = _reject_shell_choices(place)

    def show_queue(ahead: int) -> None:
        waiting.progress(0.0, t("job_waiting", place=ahead) if ahead else t("model_runs"))

    def record(model: ModelName) -> tuple[Request, Recording]:
        request = Request(page, model, t.language, visitors_choices.for_lesson())
        return progress.record_with_jobs(
            request, show_queue, start_training="reveal" in visitors_choices.arrived
        )

    previous = st.session_state.get("model_in_use", models.default(page))
    try:
        (request, recording), problems = models.with_chosen(record, previous, t.language, waiting)
    except WorkerLost:
        with waiting.container():
            drawing.notice(t("worker_lost"), "failure")
            st.button(t("again"))
        return
    waiting.empty()
    visitors_choices.learn(recording.rules)
    st.session_state["model_in_use"] = request.model.name
    picker = models.picker(request.model.name, t.language)
    controls = recording.controls() | {"model": picker}

    if nonsense := nonsense + visitors_choices.reject(recording.rejected):
        problems.append(t("bad_link", names=", ".join(nonsense)))
    of_the_shell = {
        name: text for name in sorted(choices.OF_THE_SHELL) if (text := visitors_choices.get(name))
    }
    url = recording.used | of_the_shell
    visitors_choices.write_url(url)

    painter = Painter(request, t)
    with top:
        painter.draw(recording.top.children)
        widgets.draw(picker)
    with notices:
        for text in *_what_changed(controls, t), *problems, *recording.notices:
            drawing.notice(text)
        if recording.failed:
            drawing.notice(t("failed"), "failure")
    with st.sidebar:
        progress.show_elsewhere(recording, t)
    if place:
        if not recording.reads_sentence:  # the box would seem to belong to the figure
            st.html("<style>:has(> .st-key-top) { display: none; }</style>")
        with st.container(key=f"lesson-{page}-{recording.view}"):
            painter.draw(lecture.covered(recording.body, place, t))
        return
    painter.draw(recording.tabs.children)
    if recording.look:
        st.html(tag("p", *with_links(recording.look, t.language), class_="lab-say"))
    with st.container(key=f"lesson-{page}-{recording.view}"):
        painter.draw(recording.body.children)
    _footer(recording, painter, controls)
    with st.sidebar:
        teachers.show(page, url, controls["text"].value, request.model, t)


def _reject_shell_choices(place: lecture.Place | None) -> list[str]:
    visitors_choices, wrong = choices.of_visitor(), []
    if visitors_choices.get("lang") not in (None, *texts.languages()):
        wrong.append("lang")
    if (name := visitors_choices.get("model")) is not None and not models.is_allowed(name):
        wrong.append("model")
    if visitors_choices.get("lecture") is not None and place is None:
        wrong.append("lecture")
    visitors_choices.correct(dict.fromkeys(wrong))
    if place is None:
        visitors_choices.correct(dict.fromkeys(lecture.CHOICES))
    return wrong


def _footer(recording: Recording, painter: Painter, controls: dict[str, Control]) -> None:
    t = painter.t
    formula = f"$$\n{recording.formula}\n$$\n\n" if recording.formula else ""
    st.markdown(formula + recording.note)
    with drawing.row():
        for number, button in enumerate(recording.tries, start=1):
            painter.button(button, partial(_try, button, controls), key=f"try-{number}")
    if recording.question:
        st.expander(t("question", question=recording.question)).markdown(recording.answer)
    if recording.code:
        st.expander(t("code")).html(recording.code)


def _try(button: Button, controls: dict[str, Control]) -> None:
    """The prompts were written for a page on which nothing else has been changed."""
    visitors_choices = choices.of_visitor()
    changes = dict(button.choices)
    if changes.get("model") == models.default(visitors_choices.page):
        changes["model"] = None
    visitors_choices.start_afresh(visitors_choices.page)
    visitors_choices.put(changes)
    st.session_state["before_try"] = {name: control.value for name, control in controls.items()}
    st.session_state["tried"] = set(button.choices)
    st.session_state["scrolls"] = st.session_state.get("scrolls", 0) + 1


def _what_changed(controls: dict[str, Control], t: Words) -> list[str]:
    """A message that the visitor's last action left, or what "Try this" has just done."""
    if message := st.session_state.pop("message", None):
        return [message]
    before, tried = st.session_state.pop("before_try", None), st.session_state.pop("tried", ())
    if before is None:
        return []
    changes = []
    for name, control in controls.items():
        if control.value != before[name] if name in before else name in tried:
            shown = (
                t("on" if control.value else "off") if control.kind == "toggle" else control.shown
            )
            changes.append(f"{control.label} → {shown}")
    return [t("changed", changes=" · ".join(changes)) if changes else t("nothing_changed")]
