"""Parses word arithmetic such as `father + (she - he)` or `0.5 * cat + dog`."""

import re
import unicodedata

from ..errors import LabError

MOST_WORDS = 32
_SIGNS = str.maketrans("−–—×’", "---*'")
_PART = re.compile(r"\d+(?:\.\d+)?\s*\*|[-+()*]|[^-+()*\s]+")


def parse(expression: str) -> list[tuple[float, str]]:
    """The words of a sum, each with its weight once the brackets are multiplied out."""
    text = unicodedata.normalize("NFKC", expression[: 100 * MOST_WORDS]).translate(_SIGNS)
    text = "".join(c for c in text if unicodedata.category(c) != "Cf")
    parts = _PART.findall(re.sub(r"=\s*\??\s*$", "", text))
    if not parts:
        raise LabError("the expression is empty: try king - man + woman", "empty")
    terms: list[tuple[float, str]] = []
    brackets = [1.0]  # the weight outside each open bracket
    weight, needs_word = 1.0, True
    for part in parts:
        if part in "+-":
            weight, needs_word = (-weight if part == "-" else weight), True
        elif part == ")" and not needs_word and len(brackets) > 1:
            brackets.pop()
        elif not needs_word or part in ")*":
            raise _unreadable(part)
        elif part == "(":
            brackets.append(brackets[-1] * weight)
            weight = 1.0
        elif part.endswith("*"):
            weight *= float(part[:-1])
        else:
            terms.append((brackets[-1] * weight, part))
            weight, needs_word = 1.0, False
    if len(terms) > MOST_WORDS or len(expression) > 100 * MOST_WORDS:
        raise LabError(f"a sum may have up to {MOST_WORDS} words", "many_words", limit=MOST_WORDS)
    if needs_word or len(brackets) > 1:
        raise _unreadable(parts[-1] if needs_word else "(")
    return terms


def _unreadable(part: str) -> LabError:
    return LabError(
        f"cannot read the sum at '{part}': join single words with + and -, and close each bracket",
        "expression",
        part=part,
    )
