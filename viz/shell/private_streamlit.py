"""All that the app needs of Streamlit's private interfaces.

`pyproject.toml` pins Streamlit's version, and test_private_streamlit.py fails if they change.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit import config, runtime
from streamlit.runtime.scriptrunner import ScriptRunContext, get_script_run_ctx

_RUNS_KEPT = 3  # a browser that lags behind may still report a widget that has just gone


def _context() -> ScriptRunContext:
    context = get_script_run_ctx()
    assert context, "this needs a run of the page"
    return context


def session_id() -> str:
    """The name of the browser tab that this run is for."""
    return _context().session_id


def is_connected(session: str) -> bool:
    return runtime.get_instance().is_active_session(session)


def set_address(address: str, port: int) -> None:
    """Tell Streamlit where it now listens. `st.set_option` refuses the server's options."""
    config.set_option("server.address", address)
    config.set_option("server.port", port)


def went_through_history() -> bool:
    """By Back or Forward, or by a link that `web/shell/history.js` followed in the same way."""
    return _context().is_history_navigation


def browser_has_widgets() -> bool:
    """Whether this run was asked for by a page that is already drawn."""
    return bool(_context().session_state._state._new_widget_state.states)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For a callback. A newer click would stop it at any use of `st.session_state`.

    Streamlit then takes the widget's new value as known, so what the visitor typed would be lost.
    """
    attributes = vars(_context().session_state)
    may_stop, attributes["_yield_callback"] = attributes["_yield_callback"], lambda: None
    try:
        yield
    finally:
        attributes["_yield_callback"] = may_stop


def free_upload(file_id: str) -> None:
    """Streamlit would keep every uploaded file until the session ends."""
    _context().uploaded_file_mgr.remove_file(session_id(), file_id)  # type: ignore[attr-defined]


def free_old_widgets() -> None:
    """Streamlit keeps every widget that a session has ever had, with all that its callback holds.

    Over a lecture that adds up. Call this at the start of a run.
    """
    session_state = _context().session_state
    recent = st.session_state.setdefault("recent_widgets", deque(maxlen=_RUNS_KEPT))
    with session_state._lock:
        state = session_state._state
        widgets, keys = state._new_widget_state, state._key_id_mapper
        recent.append({*state._old_state, *widgets.states})
        kept = set().union(*recent)
        for widget_id in widgets.widget_metadata.keys() - kept:
            # A component hears of clicks through a second widget, whose id holds its own.
            if not any(each in widget_id for each in keys._key_id_mapping.values() if each in kept):
                del widgets.widget_metadata[widget_id]
        keys.set_key_id_mapping({k: i for k, i in keys._key_id_mapping.items() if i in kept})
