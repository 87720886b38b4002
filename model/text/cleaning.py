"""Turns text as people type and paste it into the form that our models are trained on."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import opencc
import regex

CLEANING = 2  # the version of these rules; a checkpoint keeps the one that it was trained with
AS_WRITTEN = 0  # in place of a version, for a model of plain text: it keeps lines and capitals

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_CHINESE = _HAN + "，。？！：；、“”《》（）"
_HAS_HAN = re.compile(f"[{_HAN}]")
_HAS_KANA = re.compile("[\u3040-\u30ff]")
_SPACE_BY_CHINESE = re.compile(f"(?<=[{_CHINESE}]) | (?=[{_CHINESE}])")
# Not inside 1,000 or 8:30.
_ASCII_PUNCTUATION = re.compile(r"[?!;]|(?<!\d)[,:]|[,:](?!\d)")
_ASCII_FULL_STOP = re.compile(f"(?<=[{_HAN}])\\.(?![.A-Za-z0-9])")
_FULL_WIDTH = str.maketrans(",?!:;", "，？！：；")
_APOSTROPHES = str.maketrans("‘’ʼ´`‐‑", "'''''--")
_PLAIN_PUNCTUATION = str.maketrans("“”„。", '""".')
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")

# U+200C and U+200D are spelling in the Arabic and Indic scripts, and the second also joins emoji.
_JOINER_IN_SPELLING = regex.compile(
    r"(?<=[\u0600-\u0dff\u0f00-\u109f\u1780-\u18af])[\u200c\u200d]"
    r"|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f])\u200d(?=\p{Extended_Pictographic})"
)
_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)


def normalise(text: str, chinese: bool = True, version: int = CLEANING) -> str:
    """One spelling for each sentence. `chinese` says that Han characters are Chinese."""
    if version == AS_WRITTEN:
        return "\n".join(_as_written(line, chinese) for line in text.split("\n"))
    text = unicodedata.normalize("NFKC", text.translate(_APOSTROPHES))
    text = " ".join(text.split())
    if not text.isprintable():
        text = without_invisible(text, keep_joiners=version >= 2)
    if _HAS_HAN.search(text):
        return _tidy_chinese(text) if chinese else text
    # Shouting, but not an abbreviation such as TV or USA.
    if text.isupper() and sum(map(str.isupper, text)) > 3:
        text = text.lower()
    return text.translate(_PLAIN_PUNCTUATION) if chinese else text


def _as_written(line: str, chinese: bool) -> str:
    """Only what a typed prompt would spell otherwise is changed: spaces and quotation marks."""
    line = without_invisible(" ".join(unicodedata.normalize("NFC", line).split()))
    return line if chinese else line.translate(_STRAIGHT_QUOTES)


def without_invisible(text: str, keep_joiners: bool = True) -> str:
    """Drops zero-width spaces, soft hyphens, direction marks and the like."""
    spelling = {match.start() for match in _JOINER_IN_SPELLING.finditer(text) if keep_joiners}
    visible = (
        character
        for place, character in enumerate(text)
        if place in spelling or unicodedata.category(character) not in ("Cf", "Cc", "Cs")
    )
    return " ".join("".join(visible).split())


def is_unspaced(sentences: Sequence[str]) -> bool:
    """Whether most of these are in a script that puts no spaces between words."""
    return sum(1 for each in sentences if _UNSPACED.search(each)) > len(sentences) / 2


def is_traditional(text: str) -> bool:
    return bool(_converter("t2s").convert(text) != text)


def is_chinese(sentences: Sequence[str]) -> bool:
    """Whether most of these have Han characters, and not the kana that would make them Japanese."""
    found = [each for each in sentences if _HAS_HAN.search(each) and not _HAS_KANA.search(each)]
    return len(found) > len(sentences) / 2


def without_final_punctuation(text: str) -> str:
    return text.rstrip(".?!。？！") or text


def starts_wide(text: str) -> bool:
    """Scripts with wide characters put no spaces between words."""
    return bool(text) and (unicodedata.east_asian_width(text[0]) in "WF" or text[0] == "“")


def _tidy_chinese(text: str) -> str:
    # Taiwan's table would also change text that is already Simplified (显著 to 显着).
    if is_traditional(text):
        text = _converter("tw2s").convert(text).replace("幺", "么")
    text = _ASCII_PUNCTUATION.sub(lambda mark: mark[0].translate(_FULL_WIDTH), text)
    return _ASCII_FULL_STOP.sub("。", _SPACE_BY_CHINESE.sub("", text))


@cache
def _converter(table: str) -> opencc.OpenCC:
    return opencc.OpenCC(table)
