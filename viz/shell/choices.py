"""A visitor's choices. The URL holds those of the current view; the session keeps the rest.

They are kept as the text that stands in the URL. A lesson checks each one as it reads it, because
what is valid depends on the model and the sentence.
"""

from collections.abc import Iterable, Mapping
from urllib.parse import quote_plus

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from ..lessons.common.course import is_tied
from ..lessons.common.elements import written

OF_THE_SHELL = {"lang", "model", "lecture", "reveal", "room_text", "room_model"}
_ON_EVERY_PAGE = {*OF_THE_SHELL, "text", "chat", "target", "kind", "layer", "head"}
_LONGEST_IN_URL = 24_000  # servers refuse far longer addresses


class Choices:
    def __init__(self) -> None:
        self.page = ""
        self.arrived: set[str] = set()  # the names that came with a new URL, in this run
        self._kept: dict[tuple[str, str], str] = {}  # by (page, name); "" for every page
        self._url: dict[str, str] = {}  # as last written
        self._touched = False  # by a control, since the last run

    def get(self, name: str) -> str | None:
        return self._kept.get(self._key(name))

    def for_lesson(self) -> tuple[tuple[str, str], ...]:
        own = {name: text for (page, name), text in self._kept.items() if page in ("", self.page)}
        return tuple(sorted((name, own[name]) for name in own.keys() - OF_THE_SHELL))

    def put(self, changes: Mapping[str, object], page: str | None = None) -> None:
        """What a control does. None goes back to the default."""
        self._touched = True
        for name in changes:
            self._kept = {k: text for k, text in self._kept.items() if not is_tied(*k, to=name)}
        self.correct(changes, page)

    def correct(self, changes: Mapping[str, object], page: str | None = None) -> None:
        for name, value in changes.items():
            if value is None:
                self._kept.pop(self._key(name, page), None)
            else:
                self._kept[self._key(name, page)] = written(value)

    def forget_page(self, page: str) -> None:
        self._kept = {key: text for key, text in self._kept.items() if key[0] != page}

    def next_language(self) -> str | None:
        """The page's links need it before `arrive` can know the page."""
        if _went_through_history():
            return st.query_params.get("lang")
        return self.get("lang") if self._touched else st.query_params.get("lang", self.get("lang"))

    def arrive(self, page: str) -> None:
        """Take in a URL that the visitor opened, or went back to."""
        url, same_page = st.query_params.to_dict(), page == self.page
        self.page, self.arrived = page, set()
        if _went_through_history():  # then the URL is all that counts
            self._kept = {k: text for k, text in self._kept.items() if k[0] not in ("", page)}
            self._take(url)
        elif not self._touched and not same_page:
            self._take(url)
        elif not self._touched and url != self._url:  # after a click the URL may lag behind
            self.correct(dict.fromkeys(self._url.keys() - url.keys() - {"lang"}))
            self._take(url)
        self._url, self._touched = url, False

    def reject(self, names: Iterable[str]) -> list[str]:
        """Forget the nonsense in a URL, and return its names.

        What is only wrong for this model, such as a head that it lacks, is kept for the next.
        """
        nonsense = [name for name in dict.fromkeys(names) if name in self.arrived]
        self.correct(dict.fromkeys(nonsense))
        return nonsense

    def write_url(self, used: Mapping[str, str]) -> None:
        url = {
            name: text for name, text in used.items() if len(quote_plus(text)) <= _LONGEST_IN_URL
        }
        if url != st.query_params.to_dict():
            st.query_params.from_dict(url)
        self._url = url

    def _take(self, url: Mapping[str, str]) -> None:
        self.correct(url)
        self.arrived = set(url)

    def _key(self, name: str, page: str | None = None) -> tuple[str, str]:
        return "" if name in _ON_EVERY_PAGE else page or self.page, name


def of_visitor() -> Choices:
    if "choices" not in st.session_state:
        st.session_state["choices"] = Choices()
    return st.session_state["choices"]


def _went_through_history() -> bool:
    """By Back or Forward, or by a link that `web/shell/history.js` followed in the same way."""
    context = get_script_run_ctx()
    return bool(context and context.is_history_navigation)
