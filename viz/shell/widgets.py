"""Widgets whose values live in the URL. Links hold values, never translated labels."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from . import state
from .state import Number

T = TypeVar("T")


def _bound(name: str, value: object, variant: object = None) -> dict[str, Any]:
    """A widget's `key` and `on_change`. One with other options or labels is another widget."""
    key = name if variant is None else f"{name}-{zlib.crc32(repr(variant).encode())}"
    key = f"choice-{key}"
    # The browser learns a value only in a run that writes it, and a widget that mounts without one
    # is blank. But writing in the run that the widget caused would undo quick key presses.
    if st.session_state.pop(f"changed-{key}", None) is None or st.session_state[key] != value:
        st.session_state[key] = value

    def changed(*resets: str) -> None:
        st.session_state[f"changed-{key}"] = True
        state.put({name: st.session_state[key], **dict.fromkeys(resets)})

    return {"key": key, "on_change": changed}


def row() -> DeltaGenerator:
    """Controls side by side, wrapping on a narrow screen."""
    return st.container(horizontal=True, vertical_alignment="center")


def _one_of(
    widget: Callable[..., object],
    name: str,
    label: str,
    options: Mapping[T, str],
    default: T | None,
    **more: Any,
) -> T:
    values = list(options)
    value = state.choice(name, values, values[0] if default is None else default)
    bound = _bound(name, value, tuple(options.items()))
    widget(label, values, format_func=lambda each: options.get(each, each), **bound, **more)
    return value


def select(
    name: str,
    label: str,
    options: Mapping[T, str],
    default: T | None = None,
    width: int = 240,
    free: bool = False,
    resets: Sequence[str] = (),
) -> T:
    """Its options are shown as plain text, so they may be tokens.

    `free` allows typing another option. A change puts the choices in `resets` back to default.
    """
    more = {"width": width, "accept_new_options": free, "args": tuple(resets)}
    return _one_of(st.selectbox, name, label, options, default, **more)


def tabs(name: str, label: str, options: Mapping[T, str], default: T | None = None) -> T:
    """Its options are read as Markdown, so they must be our own texts."""
    more = {"required": True, "label_visibility": "collapsed", "wrap": True}
    return _one_of(st.segmented_control, name, label, options, default, **more)


def index(name: str, label: str, count: int, default: int = 0) -> int:
    return select(name, label, {i: str(i) for i in range(count)}, default, width=130)


def slider(
    name: str, label: str, low: Number, high: Number, default: Number, step: Number
) -> Number:
    value = state.number(name, low, high, default)
    st.slider(label, low, high, step=step, width=150, **_bound(name, value, (label, low, high)))
    return value


def steps(name: str, label: str, options: Sequence[int], default: int) -> int:
    """A slider over a few values."""
    value = state.choice(name, options, default)
    st.select_slider(label, options, width=150, **_bound(name, value, (label, *options)))
    return value


def toggle(name: str, label: str, default: bool = False) -> bool:
    value = state.choice(name, [False, True], default)
    st.toggle(label, **_bound(name, value, "toggle"))
    return value


def text(name: str, label: str, default: str = "", **more: Any) -> str:
    value = state.text(name, default)
    st.text_input(label, autocomplete="off", **_bound(name, value), **more)
    return value


def lines(name: str, label: str, default: str, height: int) -> str:
    value = state.text(name, default)
    st.text_area(label, height=height, **_bound(name, value))
    return value


def button(label: str, choices: Mapping[str, object], **more: Any) -> None:
    st.button(label, on_click=state.put, args=(choices,), **more)
