"""The list of pages in teaching order, and the catalogues in assets/. None of this needs torch."""

import tomllib
from functools import cache
from typing import Any, NamedTuple

from ...texts import ASSETS

HOME = "overview"
# The models that need no folder or hub name.
BUNDLED, BUNDLED_LLM, OWN_MODEL = "bundled", "bundled-llm", "mine"


class CourseEntry(NamedTuple):
    group: str  # in the sidebar: "transformer", "learning", "today" or "investigate"
    model: str | None = None  # what the page opens on, if the visitor has chosen no model


# Each page has a file in viz/lessons/, and one in each folder of assets/text/.
PAGES = {
    HOME: CourseEntry("transformer"),
    "embeddings": CourseEntry("transformer"),
    "positions": CourseEntry("transformer"),
    "attention": CourseEntry("transformer"),
    "inside-a-head": CourseEntry("transformer"),
    "masks": CourseEntry("transformer"),
    "layers": CourseEntry("transformer"),
    "decode": CourseEntry("transformer"),
    "training": CourseEntry("learning"),
    "train-your-own": CourseEntry("learning"),
    "tokens": CourseEntry("today", BUNDLED_LLM),
    "modern": CourseEntry("today", BUNDLED_LLM),
    "cache": CourseEntry("today", BUNDLED_LLM),
    "context": CourseEntry("today", BUNDLED_LLM),
    "heads": CourseEntry("investigate"),
    "explain": CourseEntry("investigate"),
    "experiments": CourseEntry("investigate"),
}


@cache
def catalogue(name: str) -> dict[str, Any]:
    """A TOML file in assets/: `examples` or `models`."""
    return tomllib.loads((ASSETS / f"{name}.toml").read_text(encoding="utf-8"))
