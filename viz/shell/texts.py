"""The pages' words. Each language is one file in assets/text/."""

import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from attention_lab.viz.texts import languages
from attention_lab.viz.texts import table as _table

ASSETS = Path(__file__).resolve().parents[2] / "assets"


@cache
def read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def browser_language() -> str:
    code = (st.context.locale or "en").split("-")[0].lower()
    return code if code in languages() else "en"


def table(name: str) -> dict[str, str]:
    return _table(st.session_state.get("language", "en"), name)


def scope(name: str) -> Callable[..., str]:
    """A function from a key, and values for its {blanks}, to that table's text or a common one."""

    def text(key: str, /, **values: object) -> str:
        found = table(name).get(key) or table("common")[key]
        return found.format(**values) if values else found

    return text
