"""The pages in teaching order, and the catalogues that they draw on. None of this needs torch."""

import tomllib
from functools import cache
from typing import Any

from ...texts import ASSETS

HOME = "overview"
BUNDLED, OWN_MODEL = "bundled", "mine"  # the models that need no folder or hub name

BLOCKS = ("tokens", "embedding", "positions", "attention", "norm", "ffn", "output")
# Each page's chapter, and the blocks of the model that it is about.
PAGES = {
    HOME: ("inside", ()),
    "embeddings": ("inside", ("tokens", "embedding")),
    "positions": ("inside", ("positions",)),
    "attention": ("inside", ("attention",)),
    "inside-a-head": ("inside", ("attention",)),
    "masks": ("inside", ("attention",)),
    "layers": ("inside", ("norm", "ffn")),
    "decode": ("inside", ("output",)),
    "training": ("learning", BLOCKS[1:]),
    "train-your-own": ("learning", BLOCKS[1:]),
    "heads": ("exploring", ("attention",)),
    "explain": ("exploring", ("output",)),
    "experiments": ("exploring", BLOCKS[1:-1]),
}

# These choices describe one output, and go when the sentence or the model changes.
_OF_THE_OUTPUT = {"forced", "step", "token", "at", "path"}
_TIED = {
    "text": {*_OF_THE_OUTPUT, "target"},
    "chat": _OF_THE_OUTPUT,
    "model": {*_OF_THE_OUTPUT, "off", "part"},
}
_OF_AN_EXPLANATION = {"position", "predict", "answer", "versus", "other"}


def is_tied(page: str, name: str, to: str) -> bool:
    """Whether a page's choice goes back to its default when the choice `to` changes."""
    if to not in _TIED:
        return False
    return name in _TIED[to] or (page == "explain" and name in _OF_AN_EXPLANATION)


@cache
def catalogue(name: str) -> dict[str, Any]:
    """A TOML file in assets/: `examples` or `models`."""
    return tomllib.loads((ASSETS / f"{name}.toml").read_text(encoding="utf-8"))
