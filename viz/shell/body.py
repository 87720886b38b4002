"""A lesson from top to bottom: sentence, view, formula, things to try, question and code."""

import importlib
import inspect
import logging
import textwrap
from collections.abc import Callable, Mapping
from functools import cache as remember

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from attention_lab.model import LabError
from attention_lab.model.backends.loading import BUNDLED

from . import cache, draw, models, state, texts, widgets
from .lesson import Lesson, Page

t = texts.scope("frame")


def show(name: str, top: DeltaGenerator, waiting: DeltaGenerator) -> None:
    page: Page = importlib.import_module(f"attention_lab.viz.lessons.{name.replace('-', '_')}").PAGE
    words = texts.scope(name)
    backend = models.chosen()
    with top:
        text = widgets.text("text", t("sentence"), models.examples(backend)[0])
        models.picker()
    waiting.empty()
    view = next(iter(page.views))
    if len(page.views) > 1:
        view = widgets.tabs("view", t("view"), {each: words(f"{each}_tab") for each in page.views})
    draw.say(words(f"{view}_look"))
    lesson = Lesson(backend, text)
    with st.container(key=f"lesson-{name}-{view}"):
        try:
            backend.encode(text)
            page.views[view](lesson)
        except LabError as error:
            draw.problem(error)
        except Exception:
            logging.getLogger(__name__).exception("the view %s/%s failed", name, view)
            draw.notice(t("failed"), "failure")

    if lesson.formula:
        st.latex(lesson.formula)
    st.markdown(words(f"{view}_note"))
    with widgets.row():
        for number, choices in enumerate(page.tries, start=1):
            label = t("try", what=words(f"try_{number}"))
            st.button(label, key=f"try-{number}", on_click=_try, args=(choices,), wrap=True)
    st.expander(t("question", question=words("question"))).markdown(words("answer"))
    if lesson.code:
        listing = "\n\n".join(map(_source, lesson.code))
        st.expander(t("code")).code(listing, language="python")
    cache.collect_now_and_then()


def _try(choices: Mapping[str, object]) -> None:
    """The prompts were written for the bundled model, on a page with nothing else changed."""
    state.forget_page()
    model = None if models.default_name() == BUNDLED else BUNDLED
    state.put({"model": model, "text": None, "kind": None, "layer": None, "head": None, **choices})


@remember
def _source(function: Callable[..., object]) -> str:
    function = inspect.unwrap(function)
    origin = f"# {function.__module__.replace('.', '/')}.py: {function.__qualname__}"
    return f"{origin}\n{textwrap.dedent(inspect.getsource(function))}"
