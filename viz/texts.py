"""The app's words. assets/text/ has a folder for each language, and in it a file for each page."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

ASSETS = Path(__file__).resolve().parent.parent / "assets"
_TEXTS = ASSETS / "text"

TERM_LINK = re.compile(r"\[([^][]+)\]\(term:(\w+)\)")  # [tokens](term:token) links to the glossary
_FORMULA = re.compile(r"(\$.+?\$)")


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


@cache
def glossary(language: str) -> dict[str, tuple[str, str]]:
    """Each term's name in this language, and what it means."""
    texts = table(language, "glossary")
    terms = [key for key in texts if f"{key}_means" in texts]
    return {term: (texts[term], texts[f"{term}_means"]) for term in terms}


class LinkedText(str):
    """Plain text that remembers which of its parts are links to the glossary."""

    parts: list[tuple[str, str | None]]  # each part, and its term if it is a link


class Words:
    """Call it with a key, and values for the text's {blanks}, to get one page's text."""

    def __init__(self, language: str, page: str) -> None:
        self.language = language
        self._texts = table(language, "common") | table(language, page)

    def __call__(self, key: str, /, **values: object) -> str:
        pieces = TERM_LINK.split(self._texts[key])  # text, link, term, text, link, term, … text
        if len(pieces) == 1:
            return _filled(pieces[0], values)
        parts: list[tuple[str, str | None]] = [(_filled(pieces[0], values), None)]
        for link, term, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            parts += [(_filled(link, values), term), (_filled(after, values), None)]
        text = LinkedText("".join(part for part, _ in parts))
        text.parts = parts
        return text

    def label(self, key: str, /, **values: object) -> str:
        """For a button or a heading that reads Markdown: no links, and the values stay literal."""
        return str(self(key, **_literal_values(values)))

    def markdown(self, key: str, /, **values: object) -> str:
        """A text to be read as Markdown. The values stay literal, and $formulas$ have no blanks."""

        def link(match: re.Match[str]) -> str:
            meaning = glossary(self.language)[match[2]][1]
            return f'[{match[1]}](#term-{match[2]} "{meaning}")'

        pieces = _FORMULA.split(TERM_LINK.sub(link, self._texts[key]))
        pieces[::2] = [_filled(piece, _literal_values(values)) for piece in pieces[::2]]
        return "".join(pieces)

    def problem(self, message: str, code: str, details: Mapping[str, object]) -> str:
        """A `LabError` in this language. A page words its own codes as `error_<code>`."""
        errors = table(self.language, "errors")
        wording = self._texts.get(f"error_{code}") or errors.get(code) or errors["other"]
        return TERM_LINK.sub(r"\1", wording).format(cause=message, **details)


def _filled(text: str, values: Mapping[str, object]) -> str:
    return text.format(**values) if values else text


def _literal_values(values: Mapping[str, object]) -> dict[str, object]:
    return {name: _literal(v) if isinstance(v, str) else v for name, v in values.items()}


def _literal(text: str) -> str:
    """Markdown that shows `text` as it is. Only a code span is safe from links and emoji."""
    if all(character.isalnum() or character in " ," for character in text):
        return text
    fence = "`" * (text.count("`") + 1)
    return f"{fence} {' '.join(text.splitlines())} {fence}"
