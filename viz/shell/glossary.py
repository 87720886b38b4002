"""The glossary, behind a button on every page."""

from functools import cache

import streamlit as st

from .. import texts
from ..figures.markup import annotated, tag
from ..texts import Words


def show(t: Words) -> None:
    """The terms are sent only while it is open."""
    popover = st.popover(t("glossary"), key="glossary", on_change="rerun", type="tertiary")
    if popover.open:
        popover.html(_terms(t.language))


@cache
def _terms(language: str) -> str:
    entries = list(texts.glossary(language).values())
    if language == "en":  # Chinese has no alphabet to go by, and keeps the course's order
        entries.sort(key=lambda entry: entry[0].lower())
    rows = (tag("div", tag("dt", name), tag("dd", meaning)) for name, meaning in entries)
    title = Words(language, "frame")("glossary")
    box = tag("section", tag("dl", *rows), class_="lab-glossary", tabindex=0, aria_label=title)
    return annotated(box, language, gloss=False)
