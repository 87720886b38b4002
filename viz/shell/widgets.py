"""Draws a control as a Streamlit widget that shows the control's value, whatever it held before."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from ..lessons.common.elements import Control
from . import choices, private_streamlit

_SLIDER_WIDTH = 150


@dataclass
class _Widget:
    look: object  # all of the control but its value
    generation: int = 0


def draw(control: Control) -> None:
    key = _key(control)
    known = control.value

    @private_streamlit.uninterrupted()
    def changed() -> None:
        """If one click overtakes another, this may be called for a widget that is unchanged."""
        nonlocal known
        if (value := st.session_state[key]) != known:
            known = value
            choices.of_visitor().put({control.name: value})

    _DRAW[control.kind](control, key=key, on_change=changed)


def _key(control: Control) -> str:
    """A widget mounts with its default, and from then on keeps what the visitor last set.

    So the default is always the control's value. When that value has changed in some other way,
    as by Back, a new key makes a new widget. Writing to the old one would not do: in a closed
    pop-up it hears nothing, and later reports its stale value as if the visitor had chosen it.
    """
    look = (choices.of_visitor().page, control.kind, control.label, control.options, control.limits)
    widget = st.session_state.setdefault("widgets", {}).setdefault(control.name, _Widget(look))
    held = st.session_state.get(f"{widget.generation}-choice-{control.name}", control.value)
    if widget.look != look or held != control.value:
        widget.look, widget.generation = look, widget.generation + 1
    return f"{widget.generation}-choice-{control.name}"


def _select(control: Control, **binding: Any) -> None:
    values = list(control.options)
    st.selectbox(
        control.label,
        values,
        values.index(control.value),
        lambda value: control.options.get(value, value),
        width=control.size or "stretch",
        accept_new_options=control.accepts_new,
        **binding,
    )


def _tabs(control: Control, **binding: Any) -> None:
    def label(option: object) -> str:
        """`web/shell/page.css` knows those that are set apart by their italics."""
        text = control.options[option]
        return f"*{text}*" if option in control.more else text

    st.segmented_control(
        control.label,
        list(control.options),
        default=control.value,
        format_func=label,
        required=True,
        label_visibility="collapsed",
        wrap=True,
        **binding,
    )


def _slider(control: Control, **binding: Any) -> None:
    assert control.limits
    low, high, step = control.limits
    st.slider(control.label, low, high, control.value, step, width=_SLIDER_WIDTH, **binding)


def _steps(control: Control, **binding: Any) -> None:
    values = list(control.options)
    st.select_slider(control.label, values, control.value, width=_SLIDER_WIDTH, **binding)


def _toggle(control: Control, **binding: Any) -> None:
    st.toggle(control.label, control.value, **binding)


def _text(control: Control, **binding: Any) -> None:
    st.text_input(
        control.label,
        control.value,
        autocomplete="off",
        placeholder=control.placeholder,
        width=control.size or "stretch",
        **binding,
    )


def _lines(control: Control, **binding: Any) -> None:
    st.text_area(control.label, control.value, height=control.size, **binding)


def _sentence(control: Control, **binding: Any) -> None:
    """It grows with its lines. `web/shell/typing.js` makes Enter submit it."""
    st.text_area(control.label, control.value, height="content", **binding)


_DRAW: dict[str, Callable[..., None]] = {
    "select": _select,
    "tabs": _tabs,
    "slider": _slider,
    "steps": _steps,
    "toggle": _toggle,
    "text": _text,
    "lines": _lines,
    "sentence": _sentence,
}
