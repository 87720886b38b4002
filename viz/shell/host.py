"""What all visitors share while the server runs: the host's options, the lecture and the runner."""

import argparse
import threading

import streamlit as st
from cachetools import LRUCache
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from ..lessons.common.course import BUNDLED
from . import stops
from .runner.jobs import Jobs
from .runner.messages import Budget
from .runner.pages import Pages

COOKIE = "attention_lab_visitor"


class Host:
    def __init__(self, options: argparse.Namespace) -> None:
        self.models: list[str] = list(dict.fromkeys(options.models))
        self.default_model = self.models[0] if self.models else BUNDLED
        self.any_model: bool = options.any_model
        self.stops = stops.read(options.lecture or stops.BUILT_IN)
        budget = Budget(options.memory * 10**6)
        self.pages, self.jobs = Pages(budget), Jobs(budget, self._is_present)
        self._sessions: LRUCache[str, set[str]] = LRUCache(5000)  # each visitor's open tabs
        self._lock = threading.Lock()

    def visitor(self) -> str:
        """Who is asking. A cookie makes that the same after a reload."""
        if "visitor" not in st.session_state:
            context = get_script_run_ctx()
            assert context
            visitor = st.context.cookies.get(COOKIE) or context.session_id
            with self._lock:
                self._sessions.setdefault(visitor, set()).add(context.session_id)
            st.session_state["visitor"] = visitor
        return st.session_state["visitor"]

    def close(self) -> None:
        self.pages.close()
        self.jobs.close()

    def _is_present(self, visitor: str) -> bool:
        with self._lock:
            sessions = list(self._sessions.get(visitor, ()))
        return any(map(runtime.get_instance().is_active_session, sessions))


running: Host  # set when the server starts
