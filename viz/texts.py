"""The app's words. assets/text/ has a folder for each language, and in it a file for each page."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

ASSETS = Path(__file__).resolve().parent.parent / "assets"
_TEXTS = ASSETS / "text"


@cache
def table(language: str, name: str) -> dict[str, str]:
    """One file's texts. Those that a language lacks are in English."""
    texts: dict[str, str] = {}
    for code in ("en", language):
        path = _TEXTS / code / f"{name}.toml"
        if path.exists():
            texts |= tomllib.loads(path.read_text(encoding="utf-8"))
    return texts


@cache
def languages() -> dict[str, str]:
    """Each language's code, and its own name for itself."""
    codes = sorted(folder.name for folder in _TEXTS.iterdir() if folder.is_dir())
    return {code: table(code, "frame")["language_name"] for code in codes}


class Words:
    """Call it with a key, and values for the text's {blanks}, to get one page's text."""

    def __init__(self, language: str, page: str) -> None:
        self.language = language
        self._texts = table(language, "common") | table(language, page)

    def __call__(self, key: str, /, **values: object) -> str:
        text = self._texts[key]
        return text.format(**values) if values else text

    def problem(self, message: str, code: str, details: Mapping[str, object]) -> str:
        """A `LabError` in this language. A page words its own codes as `error_<code>`."""
        errors = table(self.language, "errors")
        wording = self._texts.get(f"error_{code}") or errors.get(code) or errors["other"]
        return wording.format(cause=message, **details)
