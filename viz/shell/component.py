"""The one Streamlit component, through which all data reaches `web/shell/component.js`."""

from functools import cache
from typing import Any

import streamlit as st
from streamlit.components import v2

from . import choices, static_files

_LOADER = """export default async (component) =>
  (await import(new URL("{folder}/shell/component.js", document.baseURI))).default(component)"""


@cache
def _component() -> Any:
    script = _LOADER.format(folder=static_files.folder())
    return v2.component("attention_lab", js=script, isolate_styles=False)


def mount(key: str, data: bytes) -> None:
    """The browser's side can send back choices, by their names in the URL.

    Only bytes: for any other data Streamlit would load pandas, which takes 70 MB.
    """

    def take_choices() -> None:
        sent = st.session_state[key].get("choices")
        choices.of_visitor().put(sent if isinstance(sent, dict) else {})

    _component()(key=key, data=data, on_choices_change=take_choices)
