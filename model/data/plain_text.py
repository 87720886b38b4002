"""Reads a book or other plain text, and tells it from a file of pairs."""

import re
import unicodedata
from itertools import pairwise
from pathlib import Path

from ..errors import LabError
from ..text.cleaning import starts_wide, without_invisible
from . import files
from .columns import ends_a_sentence, usual_width
from .delimited import BARS, filled, first_lines, most
from .files import Decoded
from .headers import find_header
from .table import Table, read_table

_TABLE_ENDINGS = {".csv", ".tsv", ".json", ".jsonl", ".tmx", ".xlsx", ".parquet"}
_NARROWEST_PAGE, _WIDEST_PAGE = 30, 200  # columns


def read_plain_text(path: Path, encoding: str | None = None) -> Decoded:
    """A line for each paragraph of prose, and for each line of verse."""
    text, encoding = files.read_text(path, encoding)
    lines = [line.rstrip().expandtabs() for line in text.split("\n")]
    lines = [without_invisible(" ".join(line.split())) for line in _unwrapped(lines)]
    return Decoded(re.sub(r"\n{3,}", "\n\n", "\n".join(lines).strip()), encoding)


def is_plain_text(path: Path, encoding: str | None = None) -> bool:
    """False for a table, even one that holds no pairs: reading it as pairs will say why not."""
    if not _TABLE_ENDINGS.isdisjoint(path.name.lower().replace(".", " .").split()):
        return False
    try:
        table = read_table(files.read_bytes(path), path, encoding)
    except LabError as error:
        if error.code == "bad_quotes":  # as in any dialogue
            return True
        raise
    if table.delimiter is None:
        return False
    return not _is_delimited(table, first_lines(files.read_text(path, encoding).text))


def _is_delimited(table: Table, lines: list[str]) -> bool:
    rows = [cells for _, cells in table.sample if any(cells)]
    if not most([filled(cells) >= 2 for cells in rows]):
        return False
    if table.delimiter in ("\t", BARS):
        return True
    # Verse can have a comma in every line, so commas need more: a header, or whole entries.
    width = usual_width(rows)
    regular = [cells for cells in rows if len(cells) == width]
    if len(regular) < 0.9 * len(rows):
        return False
    two_scripts = most([len(set(map(starts_wide, cells))) == 2 for cells in regular])
    sentences = most([any(map(ends_a_sentence, cells[:-1])) for cells in regular])
    words = most([not re.search(r"[\s.。]", line) for line in lines])
    return two_scripts or sentences or words or find_header(table.sample)[0] > 0


def _unwrapped(lines: list[str]) -> list[str]:
    """Joins the lines that were broken only because they had reached the edge of the page."""
    widths = sorted(_width(line) for line in lines if line)
    page = widths[len(widths) * 9 // 10] if widths else 0
    if not _NARROWEST_PAGE <= page <= _WIDEST_PAGE:
        return lines

    def runs_on(line: str, following: str) -> bool:
        new_paragraph = ends_a_sentence(line) and _indent(following) > _indent(line)
        return bool(following) and _width(line) >= 0.75 * page and not new_paragraph

    breaks = [pair for pair in pairwise(lines) if runs_on(*pair)]
    # A line of verse tends to end on a mark or to begin with a capital. Wrapping falls anywhere.
    on_a_mark = most([not line[-1].isalnum() for line, _ in breaks])
    if on_a_mark or most([following.lstrip()[:1].isupper() for _, following in breaks]):
        return lines
    paragraphs = [[lines[0]]]
    for line, following in pairwise(lines):
        if not runs_on(line, following):
            paragraphs.append([])
        elif not (starts_wide(line[-1]) or starts_wide(following.lstrip())):
            paragraphs[-1].append(" ")
        paragraphs[-1].append(following.lstrip())
    return ["".join(parts) for parts in paragraphs]


def _width(line: str) -> int:
    """In columns, of which a Chinese character takes two."""
    if line.isascii():
        return len(line)
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in line)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
