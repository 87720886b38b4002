"""Finds a table's header, by the words with which people name their columns."""

import re
from collections.abc import Sequence

from .delimited import filled
from .formats import Row

# Each line holds words that translate one another, so a row of two of them is a glossary's entry.
_LANGUAGES = (
    "english en eng englisch anglais inglés 英文 英语 英語",
    "chinese mandarin zh zho cn cmn chinesisch chinois 中文 汉语 漢語 汉文 中语 普通话",
    "german deutsch de deu allemand 德文 德语",
    "french français fr fra französisch 法文 法语",
    "spanish español es spa spanisch 西班牙语",
    "italian italiano it 意大利语",
    "portuguese português pt 葡萄牙语",
    "russian русский ru 俄文 俄语",
    "japanese ja jpn 日文 日语 日本語",
    "korean ko 韩文 韩语 한국어",
    "arabic ar 阿拉伯语",
    "dutch nederlands nl 荷兰语",
    "czech čeština cs 捷克语",
)
_TEXTS = ("sentence sentences satz 句子", "text texts texte texto 文本 文字")
_ROLES = (
    "source src original quelle 原文 源语言 来源",
    "target tgt trg ziel 目标语言 目标",
    "translation translations übersetzung traduction 译文 翻译",
    "input eingabe 输入",
    "output ausgabe 输出",
    "simplified 简体",
    "language sprache 语言",
    "column spalte 列",
)
# Too common as a glossary's first entry to make a header without a second name beside them.
_ENTRIES = (
    *("word words 单词 词语", "term terms 术语", "meaning definition 意思 释义 定义"),
    *("front 正面", "back 背面"),  # of a flash card
)

_MEANINGS = {
    word: line for line in (*_LANGUAGES, *_TEXTS, *_ROLES, *_ENTRIES) for word in line.split()
}
_NAME = re.compile("|".join(sorted(_MEANINGS, key=len, reverse=True)))
_HEADING = re.compile(f"(?:(?:{_NAME.pattern})[\\W\\d_]*+)+(?<![.?!。？！#])")
_OTHER_NAME = re.compile(
    r"#|\w+ (#|id|no\.|number)|(\w+_)?(id|idx|index|no|nr|num|number|label|class|category|score"
    r"|rating|sentiment|date"
    r"|author|lang|topic|notes?|reviews?|comments?|tweets?|content|body|title|questions?|prompts?"
    r"|examples?|phrases?|utterances?|messages?)\.?|序号|编号|标签|类别|评论|内容|例句|备注"
)


def is_heading(cell: str) -> bool:
    """Whether it names a language or a role, as `English`, `text_zh` and `译文` do."""
    return len(cell) < 50 and bool(_HEADING.fullmatch(cell.lower()))


def names_text(cell: str) -> bool:
    """Whether it says that its column holds the text, as `Sentence` and `Text (English)` do."""
    return is_heading(cell) and not _meanings(cell).isdisjoint(_TEXTS)


def is_column_name(cell: str) -> bool:
    """A heading, or another usual name of a column, such as `id`, `review` or `label`."""
    return is_heading(cell) or (len(cell) < 25 and bool(_OTHER_NAME.fullmatch(cell.lower())))


def named_columns(header: Sequence[str]) -> list[int]:
    return [column for column, cell in enumerate(header) if is_heading(cell)]


def find_header(rows: Sequence[Row]) -> Row:
    """The line and cells of a corpus's header; line 0 if it has none."""
    header: Row = 0, []
    candidates = [row for row in rows if filled(row[1]) >= 2][:4]
    for place, (line, cells) in enumerate(candidates):
        # A column that says "eng" on row after row is data.
        others = [other for _, other in candidates if other is not cells]
        names = [c for c in cells if is_heading(c) and not any(c in row for row in others)]
        if len(names) == 2 and translate_each_other(*names):
            continue
        if len(names) >= 2:
            return line, cells
        # The other column may be in a language that we have no name for.
        if place == 0 and names and _is_enough_alone(names[0], cells):
            header = line, cells
    return header


def _meanings(cell: str) -> set[str]:
    return {_MEANINGS[word] for word in _NAME.findall(cell.lower())}


def translate_each_other(first: str, second: str) -> bool:
    """`Chinese, 中文` is a pair of words. `Sentence 1, Sentence 2` and `zh, zh-CN` are headers."""
    return _meanings(first) == _meanings(second) and (first + second).isalpha()


def _is_enough_alone(name: str, cells: Sequence[str]) -> bool:
    """`it, 它` and `word, Wort` are pairs of words, but `it, sv` is a header."""
    if name.isascii() and len(name) <= 3:
        return all(cell.isascii() for cell in cells)
    return not _meanings(name) <= set(_ENTRIES)
