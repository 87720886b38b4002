"""Puts figures and text on the page. Nothing here reads text as Markdown."""

from functools import cache
from pathlib import Path
from string import Template
from typing import Any

import streamlit as st
from streamlit.components import v1, v2
from streamlit.delta_generator import DeltaGenerator

from attention_lab.viz.figures.markup import tag
from attention_lab.viz.figures.payload import PLOTLY, WEB, pack
from attention_lab.viz.figures.style import Spec

from . import state, texts

_HERE = Path(__file__).parent


@cache
def _component() -> Any:
    """Every drawing goes through one component, and one copy of Plotly that this server hosts."""
    # Declaring a folder as a first-generation component makes Streamlit serve its files.
    web, plotly = (
        f"component/{v1.declare_component(name, path=folder).name}"
        for name, folder in (("web", WEB), ("plotly", PLOTLY.parent))
    )
    script = Template((_HERE / "view.js").read_text(encoding="utf-8"))
    js = script.substitute(web=web, plotly=f"{plotly}/{PLOTLY.name}")
    return v2.component("attention_lab", js=js, isolate_styles=False)


@cache
def _page_style() -> str:
    return f"<style>{(_HERE / 'page.css').read_text(encoding='utf-8')}</style>"


def prepare() -> None:
    """Set the browser loading its scripts while the server is still importing torch."""
    st.html(_page_style())
    _component()(key="preload")


def view(name: str, payload: bytes) -> None:
    """`name` tells apart the drawings of one page."""
    key = f"view-{name}"

    def take_choices() -> None:
        choices = dict(st.session_state[key].get("choices") or {})
        page = st.session_state["go_to"] = choices.pop("page", None)
        state.put(choices, page)

    _component()(key=key, data=payload, on_choices_change=take_choices)


def figure(name: str, figure: Spec) -> None:
    view(name, pack("figure", {"figure": figure}))


def say(text: str, kind: str = "") -> None:
    st.html(tag("p", text, class_=f"lab-say {kind}"))


def result(text: str) -> None:
    st.html(tag("p", text.replace("\n", "⏎") or "…", class_="lab-result"))


def reserve_notices() -> None:
    st.session_state["notices"] = st.container(key="notices")
    st.session_state["noticed"] = set()


def notices() -> DeltaGenerator:
    """The place for messages, just below the sentence box."""
    return st.session_state["notices"]


def notice(text: str, kind: str = "") -> None:
    if text not in st.session_state["noticed"]:
        st.session_state["noticed"].add(text)
        notices().html(tag("p", text, class_=f"lab-notice {kind}", role="alert"))


def problem(error: Any) -> None:
    """A `LabError`, in the visitor's language."""
    wording = texts.table("errors")
    notice(wording.get(error.code, wording["other"]).format(cause=error, **error.details))
