"""Reads a list of sentences, as people paste one or save it in any format that a corpus has."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

from ..errors import LabError
from ..text.cleaning import starts_wide
from . import delimited
from .columns import are_language_codes, are_sentences, ends_a_sentence, is_sentence
from .delimited import filled, most
from .files import MEGABYTE, check_size
from .headers import is_column_name, is_heading, names_text, translate_each_other
from .table import read_table

MOST_SENTENCES = 200
MOST_BYTES = 5 * MEGABYTE  # of a file, when it is unpacked
_MOST_CHARACTERS = 120_000
_MOST_COLUMNS = 100  # that are offered
_TITLE_LINES = 3  # that may stand above a header

Cells = list[str]


@dataclass(frozen=True)
class SentenceList:
    sentences: list[str]
    columns: list[str]  # the name of each column with content: its header, or its number from 1
    column: int  # the place in `columns` of the one that was taken
    encoding: str  # "utf-8", or the one that a file was found to have


def read_sentence_list(
    content: bytes | str, column: int | None = None, name: str = "the list"
) -> SentenceList:
    """One sentence on each line, or one column of a table.

    `content` is a file's bytes or typed text. If `column` is None, or the table has no such
    column, the one that holds the sentences is taken.
    """
    if isinstance(content, str):
        _check_characters(len(content))
        content = re.sub(r"\r\n?", "\n", content.removeprefix("\ufeff"))
    else:
        check_size(len(content), name, MOST_BYTES)
    table = read_table(content, name, limit=MOST_BYTES, find_delimiter=_find_delimiter)
    with_content = (cells for _, cells in table.rows if "".join(cells).strip(",;"))
    rows = [cells[:_MOST_COLUMNS] for cells in islice(with_content, 10 * MOST_SENTENCES)]
    unread = sum(1 for _ in with_content)
    header, rows = _split_header(rows) if table.names is None else (table.names, rows)
    if table.delimiter in (",", ";"):
        rows = _with_cut_sentences_joined(rows, header, table.delimiter)
    columns = _columns(rows, header)
    if not columns:
        return SentenceList([], [], 0, table.encoding)
    if column is None or column not in range(len(columns)):
        column = _sentence_column(columns)
    sentences = [unicodedata.normalize("NFC", cell) for cell in columns[column][1] if cell]
    if (count := len(sentences) + unread) > MOST_SENTENCES:
        message = f"there are {count} sentences; the limit is {MOST_SENTENCES}"
        raise LabError(message, "many_in_list", count=count, limit=MOST_SENTENCES)
    _check_characters(sum(map(len, sentences)))
    return SentenceList(sentences, [name for name, _ in columns], column, table.encoding)


def _check_characters(count: int) -> None:
    if count > _MOST_CHARACTERS:
        message = f"the sentences have {count} characters; the limit is {_MOST_CHARACTERS}"
        raise LabError(message, "long_list", count=count, limit=_MOST_CHARACTERS)


def _find_delimiter(text: str) -> str:
    """Sentences have commas too, so a comma cuts them only where something shows a table."""
    lines = delimited.first_lines(text)
    for delimiter in delimited.BARS, "\t":
        if most([delimiter in line for line in lines]):
            return delimiter
    for delimiter in dict.fromkeys([delimited.find_delimiter(text), *";,"]):
        if _shows_a_table(lines, delimiter):
            return delimiter
    return ""


def _shows_a_table(lines: list[str], delimiter: str) -> bool:
    """A header does; so does a number, or a whole sentence, beside the delimiter on every row."""
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    header, _ = _split_header([[cell.strip() for cell in row] for row in rows])
    if len(header) > 1:
        return True
    mark = re.escape(delimiter)
    edge = re.compile(
        rf'^"?\d+"?{mark}\D|[^\d\s]{mark}\d+$|[.?!。？！]"?{mark}(\S|$)|"{mark}"|^".*"{mark}\S'
        rf'|\S{mark}".*"$|[ -~]{mark}[\u2e80-\ud7ff].*(?<![ -~])$|{mark}{mark}$'
    )
    # A cell with a line break leaves a line that has no edge.
    rows_of_text = re.findall(r'(?:"[^"]*+"|[^\n])+', "\n".join(lines))
    shown = [bool(edge.search(row[:1000].replace("\n", " "))) for row in rows_of_text]
    return len(shown) > 1 and shown.count(True) >= 0.8 * len(shown)


def _split_header(rows: list[Cells]) -> tuple[Cells, list[Cells]]:
    """The header, which is empty if there is none, and the rows below it."""
    for place, cells in enumerate(rows[: _TITLE_LINES + 1]):
        above, below = rows[:place], rows[place + 1 :]
        if _is_header(cells, below) and all(_is_title(row, cells) for row in above):
            return cells, below
    if most([filled(row) > 1 for row in rows]):  # a title may stand above a table with no header
        for _ in range(_TITLE_LINES):
            if len(rows[0]) == 1 and not ends_a_sentence(rows[0][0]):
                rows = rows[1:]
    return [], rows


def _is_title(row: Cells, header: Cells) -> bool:
    if filled(header) == 1:  # in a list of words, "text" is one more word
        return header[0].lower().startswith("sentence") and not ends_a_sentence(row[0])
    return filled(row) < filled(header) or not any(map(ends_a_sentence, row))


def _is_header(cells: Cells, below: list[Cells]) -> bool:
    names = [cell for cell in cells if cell]
    known = [name for name in names if is_column_name(name)]
    if not all(name in known or _is_short_name(name) for name in names):
        return False
    if len(known) == 2 and all(map(is_heading, known)) and translate_each_other(*known):
        return False
    # A column that says "en" on row after row is data.
    known = [name for name in known if not any(name in row for row in below[:3])]
    sentences_below = most([any(map(ends_a_sentence, row)) for row in below])
    if len(names) == 1:  # "date" or "English" may as well begin a list of words
        return bool(known) and (names_text(names[0]) or sentences_below)
    if len(known) >= 2 or any(is_heading(name) and len(name) > 3 for name in known):
        return True
    # Names that we do not know still stand out above rows of numbers and sentences.
    regular = bool(below) and all(len(row) == len(cells) for row in below)
    numbers_below = most([not all(map(is_sentence, filter(None, row))) for row in below])
    one_word_each = all(" " not in name and is_sentence(name) for name in names)
    one_known = any(len(name) > 3 for name in known)  # not "no"
    return regular and one_word_each and (numbers_below or (one_known and sentences_below))


def _is_short_name(cell: str) -> bool:
    return len(cell.split()) <= 3 and len(cell) <= 30 and not ends_a_sentence(cell)


def _with_cut_sentences_joined(rows: list[Cells], header: Cells, delimiter: str) -> list[Cells]:
    """In a table that was typed by hand, a sentence's own commas are not in quotes."""
    width = len(header) or min((len(row) for row in rows if len(row) > 1), default=1)
    regular = [row for row in rows if len(row) == width] or [row[:width] for row in rows]
    lengths = [sum(len(row[i]) for row in regular if i < len(row)) for i in range(width)]
    place = next((i for i, name in enumerate(header) if names_text(name)), None)
    start = lengths.index(max(lengths)) if place is None else place
    joined = []
    for row in rows:
        end = start + 1 + len(row) - width
        if any(row[width:]):
            row = [*row[:start], f"{delimiter} ".join(row[start:end]), *row[end:]]
        joined.append(row)
    return joined


def _columns(rows: list[Cells], header: Cells) -> list[tuple[str, Cells]]:
    """The name and the cells of each column that has any content."""
    columns = []
    for place in range(max(map(len, rows), default=0)):
        cells = [row[place] if place < len(row) else "" for row in rows]
        name = header[place] if place < len(header) else ""
        if any(cells):
            columns.append((name or str(place + 1), cells))
    return columns


def _sentence_column(columns: Sequence[tuple[str, Cells]]) -> int:
    """The column that is headed as the text, or else the first one with long cells."""
    texts = [
        place
        for place, (_, cells) in enumerate(columns)
        if are_sentences(cells) and not are_language_codes(cells)
    ] or list(range(len(columns)))
    for place in texts:
        if names_text(columns[place][0]):
            return place
    words = {place: fmean(map(_word_count, columns[place][1])) for place in texts}
    return next(place for place in texts if words[place] >= 0.6 * max(words.values()))


def _word_count(cell: str) -> float:
    return len(cell) / 2 if starts_wide(cell) else len(cell.split())
