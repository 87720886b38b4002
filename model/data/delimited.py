"""Cuts text into rows and cells at tabs, commas or semicolons, minding a spreadsheet's quotes."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ..errors import LabError
from .formats import Row, cell_text

BARS = "|||"  # the delimiter of fast_align and other aligners

_QUOTED_CELL = re.compile(r'(?:^|(?<=\t))"(?:[^"]|"")*+"(?=\t|$)', re.MULTILINE)
_QUOTED_OR_PLAIN_LINE = re.compile(r' *"((?:[^"]|"")*+)" *(?:\n|\Z)|(.*)\n|(.+)')
_DELIMITER_LINE = re.compile(r'"?sep=([,;|\t])"?[,;\t]*(?=\n)')  # Excel reads it, so exports add it


def filled(cells: Sequence[str]) -> int:
    return len([cell for cell in cells if cell])


def most(checks: Sequence[bool]) -> bool:
    """Whether at least half hold."""
    return bool(checks) and 2 * checks.count(True) >= len(checks)


def first_lines(text: str) -> list[str]:
    """Enough of the lines with content to judge the whole text by."""
    return [line.strip() for line in text[:100_000].split("\n")[:500] if line.strip()]


def without_delimiter_line(text: str) -> tuple[str, str]:
    """The text with a first line such as `sep=;` left empty, and the delimiter that it states."""
    stated = _DELIMITER_LINE.match(text)
    return (text[stated.end() :], stated[1]) if stated else (text, "")


def find_delimiter(text: str) -> str:
    """The one that splits the most rows into the same number of cells. Sentences hold no tabs."""
    lines = first_lines(text)
    for delimiter in BARS, "\t":
        if most([delimiter in line for line in lines]):
            return delimiter

    def agreeing_rows(delimiter: str) -> int:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if filled(row) >= 2).values(), default=0)

    return max("\t;|,", key=agreeing_rows)


def rows(text: str, delimiter: str, name: object) -> Iterator[Row]:
    """With no delimiter, each line is one cell."""
    if not delimiter:
        return _single_cells(text)
    if delimiter == BARS:
        lines = enumerate(text.removesuffix("\n").split("\n"), start=1)
        return ((n, [cell_text(cell) for cell in line.split(BARS)]) for n, line in lines)
    quoted = ".csv" in str(name).lower() or delimiter != "\t" or _has_spreadsheet_quotes(text)
    return _csv_rows(text, delimiter, quoted, name)


def _single_cells(text: str) -> Iterator[Row]:
    line = 1
    for match in _QUOTED_OR_PLAIN_LINE.finditer(text):
        quoted, *plain = match.groups("")
        yield line, [cell_text(quoted.replace('""', '"') + "".join(plain))]
        line += match[0].count("\n")


def _csv_rows(text: str, delimiter: str, quoted: bool, name: object) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            yield line, [cell_text(cell) for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        message = f"{name} is not a well-formed table: check the quotation marks on line {line}"
        raise LabError(f"{message} ({error})", "bad_quotes", name=str(name), line=line) from error


def _has_spreadsheet_quotes(text: str) -> bool:
    """In tab-separated corpora a quotation mark is text; a spreadsheet quotes whole cells."""
    cells, rest = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    if not cells or '"' in rest:
        return False
    every_cell = not any(map(str.isalpha, rest))
    had_to = all(re.search('[",\n\t]', cell[1:-1]) for cell in cells)
    return every_cell or (had_to and ('""' in text or "," not in rest))
