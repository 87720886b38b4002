"""A list of sentences, as people paste one or save it from a spreadsheet."""

import csv
import io
import re
from typing import Literal

from ..errors import LabError
from .layout import has_spreadsheet_quotes, is_sentence, named_columns

MOST_SENTENCES = 200
_MOST_CHARACTERS = 120_000  # less than the longest cell that the csv module reads
_TITLE_LINES = 3  # that may stand above a header
_COLUMN_NAME = re.compile(r"[\w#-]*( [\w#-]+){0,2}")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_sentences(text: str) -> list[str]:
    """One on each line. Of a table, the first column headed `text`, `sentence` or a language.

    A table without such a header needs tabs or numbered rows, since sentences have commas too.
    """
    if len(text) > _MOST_CHARACTERS:
        message = f"the sentences have {len(text)} characters; the limit is {_MOST_CHARACTERS}"
        raise LabError(message, "long_list", count=len(text), limit=_MOST_CHARACTERS)
    lines = [line for line in re.split(r"[\r\n]", text) if line.strip(" \t,;")]
    cells = _named_column(lines)
    if cells is None:
        cells = _unnamed_column(lines)
    sentences = [cell.strip() for cell in cells if cell.strip()]
    if len(sentences) > MOST_SENTENCES:
        message = f"there are {len(sentences)} sentences; the limit is {MOST_SENTENCES}"
        raise LabError(message, "many_in_list", count=len(sentences), limit=MOST_SENTENCES)
    return sentences


def _named_column(lines: list[str]) -> list[str] | None:
    for number, line in enumerate(lines[: _TITLE_LINES + 1]):
        delimiter = next((each for each in "\t;," if each in line), "")
        header = [cell.strip() for cell in _rows([line], delimiter)[0]]
        named = named_columns(header)
        if named and all(map(_COLUMN_NAME.fullmatch, header)) and (delimiter or number == 0):
            rows = _rows(lines[number + 1 :], delimiter)
            return [row[named[0]] for row in rows if len(row) > named[0]]
    return None


def _unnamed_column(lines: list[str]) -> list[str]:
    delimiter = "\t" if any("\t" in line.strip() for line in lines) else ""
    for each in ";,":
        if len(lines) > 1 and all(re.match(rf'"?\d+"?{each}\D', line) for line in lines):
            delimiter = each
    rows = _rows(lines, delimiter)
    return [next(filter(is_sentence, row), "") if len(row) > 1 else row[0] for row in rows]


def _rows(lines: list[str], delimiter: str) -> list[list[str]]:
    """With no delimiter, each line is one cell."""
    if not delimiter:
        return [[_unquoted(line.strip())] for line in lines]
    text = "\n".join(lines)
    quoted = delimiter != "\t" or has_spreadsheet_quotes(text)
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    file = io.StringIO(text)
    return list(csv.reader(file, delimiter=delimiter, quoting=quoting, skipinitialspace=True))


def _unquoted(line: str) -> str:
    quoted = _QUOTED.fullmatch(line)
    return quoted[1].replace('""', '"') if quoted else line
