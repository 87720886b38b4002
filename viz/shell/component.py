"""The one Streamlit component, through which all data reaches `web/shell/component.js`."""

from functools import cache, partial
from typing import Any

import msgspec
import streamlit as st
from streamlit.components import v2

from ..lessons.common.course import PAGES
from . import choices, private_streamlit, static_files

_LOADER = """export default async (component) =>
  (await import(new URL("{folder}/shell/component.js", document.baseURI))).default(component)"""

Chosen = dict[str, str | int | float | bool | None]


class _Sent(msgspec.Struct):
    """What the browser sends back."""

    mark: str  # of the sentence and the model that it was showing
    choices: Chosen  # by their names in the URL
    page: str | None = None  # where a link leads
    there: Chosen | None = None  # that link's choices; with None the page stays as it was left


@cache
def _component() -> Any:
    script = _LOADER.format(folder=static_files.folder())
    return v2.component("attention_lab", js=script, isolate_styles=False)


def mount(key: str, data: bytes) -> None:
    """Only bytes: for any other data Streamlit would load pandas, which takes 70 MB."""
    _component()(key=key, data=data, on_choices_change=partial(_take, key))


def mount_figure(name: str, payload: bytes) -> None:
    mount(f"view-{name}", payload + choices.of_visitor().input_mark().encode())


@private_streamlit.uninterrupted()
def _take(key: str) -> None:
    try:
        sent = msgspec.convert(st.session_state[key].get("choices"), _Sent)
    except msgspec.ValidationError:
        return
    chosen = choices.of_visitor()
    chosen.put(chosen.still_valid(sent.choices, sent.mark))
    if sent.page not in PAGES:
        return
    if sent.there is not None:
        there = chosen.still_valid(sent.there, sent.mark)
        chosen.start_afresh(sent.page)
        chosen.put(there, sent.page)
    st.session_state["go_to"] = sent.page
