"""Streamlit remembers every widget that a session has ever had, with all that its callback holds.

Over a lecture that adds up. No public call frees them, so this reaches into the session's state,
and `pyproject.toml` pins the version of Streamlit.
"""

from collections import deque

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

_RUNS_KEPT = 3  # a browser that lags behind may still report a widget that has just gone


def went_through_history() -> bool:
    """By Back or Forward, or by a link that `web/shell/history.js` followed in the same way."""
    context = get_script_run_ctx()
    return bool(context and context.is_history_navigation)


def forget() -> None:
    """Call it at the start of a run."""
    context = get_script_run_ctx()
    assert context
    recent = st.session_state.setdefault("recent_widgets", deque(maxlen=_RUNS_KEPT))
    with context.session_state._lock:
        state = context.session_state._state
        widgets, keys = state._new_widget_state, state._key_id_mapper
        recent.append({*state._old_state, *widgets.states})
        kept = set().union(*recent)
        for widget_id in widgets.widget_metadata.keys() - kept:
            del widgets.widget_metadata[widget_id]
        keys.set_key_id_mapping({k: i for k, i in keys._key_id_mapping.items() if i in kept})
