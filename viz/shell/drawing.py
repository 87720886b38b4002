"""Draws a recording's elements with Streamlit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import streamlit as st

from ..figures.markup import tag
from ..lessons.common.elements import (
    Button,
    Control,
    Download,
    Element,
    Figure,
    Group,
    Html,
    Job,
    Upload,
    UploadedFile,
)
from ..texts import Words
from . import choices, component, host, progress, widgets
from .runner.messages import Request

_MOST_UPLOADED = 1  # megabytes


@dataclass(frozen=True)
class Painter:
    request: Request  # that the elements came from
    t: Words

    def draw(self, elements: Sequence[Element]) -> None:
        for element in _joined(elements):
            match element:
                case Control():
                    widgets.draw(element)
                case Html():
                    st.html(element.markup)
                case Figure():
                    component.mount(f"view-{element.name}", element.payload)
                case Group():
                    self._group(element)
                case Button():
                    self.button(element, partial(_press, element))
                case Download():
                    self._download(element)
                case Upload():
                    self._upload(element)
                case Job():
                    progress.show(element, self.request, self.t)

    def button(self, button: Button, on_click: Callable[[], None], key: str | None = None) -> None:
        st.button(button.label, key=key, on_click=on_click, disabled=button.disabled, wrap=True)

    def _group(self, group: Group) -> None:
        if group.kind == "columns":
            for place, column in zip(st.columns(group.widths), group.children, strict=True):
                with place:
                    self.draw([column])
        elif group.kind == "row":
            with row():
                self.draw(group.children)
        elif group.kind == "popover":
            with st.popover(group.label):
                self.draw(group.children)
                if any(isinstance(each, Control) and each.kind == "lines" for each in group.walk()):
                    # Leaving the box applies it, so the button has only to be there.
                    st.button(self.t("apply"), key=f"apply-{group.label}", type="primary")
        else:
            self.draw(group.children)

    def _download(self, download: Download) -> None:
        def make() -> bytes:
            return host.running.pages.file(self.request, download.file_name).result()[0]

        st.download_button(
            download.label, make, download.file_name, on_click="ignore", disabled=download.disabled
        )

    def _upload(self, upload: Upload) -> None:
        key = f"upload-{upload.name}"

        def take_text() -> None:
            if (file := st.session_state[key]) and not upload.as_text:
                choices.of_visitor().put({upload.name: UploadedFile(file.name, file.getvalue())})
            elif file:
                try:
                    choices.of_visitor().put({upload.name: file.getvalue().decode("utf-8-sig")})
                except UnicodeDecodeError:
                    st.session_state["message"] = self.t("not_utf8", name=file.name)

        st.file_uploader(upload.label, key=key, on_change=take_text, max_upload_size=_MOST_UPLOADED)


def row(key: str | None = None) -> st.delta_generator.DeltaGenerator:
    return st.container(key=key, horizontal=True, vertical_alignment="center")


def notice(text: str, kind: str = "") -> None:
    st.html(tag("p", text, class_=f"lab-notice {kind}", role="alert"))


def _press(button: Button) -> None:
    choices.of_visitor().put(button.choices, button.page)
    st.session_state["go_to"] = button.page


def _joined(elements: Sequence[Element]) -> list[Element]:
    """Pieces of HTML that follow one another become one, since each element costs the server."""
    joined: list[Element] = []
    for element in elements:
        if isinstance(element, Html) and joined and isinstance(joined[-1], Html):
            joined[-1] = replace(element, markup=joined[-1].markup + element.markup)
        else:
            joined.append(element)
    return joined
