"""The sidebar's tools for a teacher: the lecture, this view as a stop, and the handout."""

from collections.abc import Mapping

import streamlit as st

from ..figures.markup import tag
from ..texts import Words
from . import choices, drawing, host, lecture, stops
from .runner.messages import ModelName, Request

_MOST_SENTENCES = 5


def show(page: str, url: Mapping[str, str], sentence: str, model: ModelName, t: Words) -> None:
    st.button(t("start_lecture"), key="lecture", on_click=lecture.begin, width="stretch")
    tools = st.popover(t("for_teachers"), key="teachers", on_change="rerun", width="stretch")
    if not tools.open:
        return
    with tools:
        st.html(tag("p", t("copy_stop")))
        own = {name: text for name, text in url.items() if name not in choices.OF_THE_SHELL}
        if "model" in url:
            own["model"] = url["model"]
        st.code(stops.as_toml(page, own, t("something_to_say")), language=None, wrap_lines=True)
        typed = st.text_area(t("handout_sentences", most=_MOST_SENTENCES), sentence, height=100)
        sentences = [line for line in typed.splitlines() if line.strip()]

        def make() -> bytes:
            return host.running.jobs.call("make_handout", model, sentences, t.language).result()[0]

        fits = 0 < len(sentences) <= _MOST_SENTENCES
        for text in sentences if fits else ():  # the masks page has the course's lowest limit
            masks = host.running.pages.record(
                Request("masks", model, t.language, (("text", text),))
            )
            if masks.refused:
                drawing.notice(masks.notices[-1])
                fits = False
        st.download_button(t("handout"), make, "handout.html", on_click="ignore", disabled=not fits)
