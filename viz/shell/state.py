"""A visitor's choices. The URL holds those of the current view; the session keeps the rest.

Choices are stored as the text that stands in the URL, and checked each time that they are read,
because what is valid depends on the model and the sentence.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import streamlit as st

T = TypeVar("T")
Number = TypeVar("Number", int, float)

_ON_EVERY_PAGE = {"text", "model", "lang", "target", "kind", "layer", "head"}
# These describe one sentence on one model, and go when either changes.
_TIED = {
    "text": {"target", "forced", "step", "token"},
    "model": {"forced", "step", "token", "off", "part"},
}


@dataclass
class _State:
    choices: dict[tuple[str, str], str] = field(default_factory=dict)  # (page or "", name) → text
    page: str = ""
    url: dict[str, str] = field(default_factory=dict)  # as last written
    touched: bool = False  # by a widget, since the last run
    arrived: set[str] = field(default_factory=set)  # from the URL, in this run
    used: dict[str, str] = field(default_factory=dict)  # in this run
    rejected: list[str] = field(default_factory=list)

    def key(self, name: str, page: str | None = None) -> tuple[str, str]:
        return "" if name in _ON_EVERY_PAGE else page or self.page, name


def _state() -> _State:
    state: _State = st.session_state.setdefault("state", _State())
    return state


def peek(name: str) -> str | None:
    """A choice that every page has, before `begin`."""
    state = _state()
    stored = state.choices.get(state.key(name))
    return stored if state.touched else st.query_params.get(name, stored)


def begin(page: str) -> None:
    """Take in a URL that the visitor opened, or went back to."""
    state, url = _state(), st.query_params.to_dict()
    same_page, state.page = page == state.page, page
    state.arrived, state.used, state.rejected = set(), {}, []
    # After a click the browser's URL may lag behind what was last written.
    if not state.touched and (url != state.url or not same_page):
        for name in state.url.keys() - url.keys() - {"lang"} if same_page else ():
            state.choices.pop(state.key(name), None)
        state.choices |= {state.key(name): value for name, value in url.items()}
        state.arrived = set(url)
    state.url, state.touched = url, False


def finish() -> list[str]:
    """Write this view's URL. Returns the names of what made no sense in the one that arrived."""
    state = _state()
    if state.used != st.query_params.to_dict():
        st.query_params.from_dict(state.used)
    state.url = dict(state.used)
    return state.rejected


def finish_fragment() -> None:
    """A fragment that a click reran alone has no `begin` or `finish` around it."""
    if _state().touched:
        _state().touched = False
        finish()


def put(choices: Mapping[str, object], page: str | None = None) -> None:
    """Change choices. None goes back to the default."""
    state = _state()
    state.touched = True
    for name in choices.keys() & _TIED.keys():
        state.choices = {k: v for k, v in state.choices.items() if k[1] not in _TIED[name]}
    for name, value in choices.items():
        if value is None:
            state.choices.pop(state.key(name, page), None)
        else:
            state.choices[state.key(name, page)] = _written(value)


def replace(name: str, value: str | None) -> None:
    """Correct a choice that this run has already read."""
    state = _state()
    if value is None:
        state.choices.pop(state.key(name), None)
        state.used.pop(name, None)
    else:
        state.choices[state.key(name)] = state.used[name] = value


def forget_page() -> None:
    state = _state()
    state.choices = {key: value for key, value in state.choices.items() if key[0] != state.page}


def parsed(name: str, parse: Callable[[str], T], default: T) -> T:
    """`parse` raises ValueError for nonsense."""
    state = _state()
    stored = state.choices.get(state.key(name))
    if stored is None:
        return default
    try:
        value = parse(stored)
    except ValueError:
        if name in state.arrived:
            state.rejected.append(name)
            del state.choices[state.key(name)]
        return default
    if len(stored) <= 4000:  # servers refuse far longer URLs, and no model takes such a text
        state.used[name] = stored
    return value


def text(name: str, default: str = "") -> str:
    return parsed(name, str, default)


def choice(name: str, options: Sequence[T], default: T) -> T:
    return parsed(name, lambda stored: options[list(map(_written, options)).index(stored)], default)


def number(name: str, low: Number, high: Number, default: Number) -> Number:
    def parse(stored: str) -> Number:
        if not low <= (value := type(default)(stored)) <= high:
            raise ValueError(stored)
        return value

    return parsed(name, parse, default)


def _written(value: object) -> str:
    return str(int(value)) if isinstance(value, bool) else str(value)
