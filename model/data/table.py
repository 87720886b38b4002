"""The one reader of tables, for corpora and for lists of sentences: any file in, rows of cells out.

A file's kind is told from its content, so a wrong or missing ending does no harm.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from . import delimited, files, formats
from .formats import Record, Row

SAMPLE = 500  # the rows from which a table's layout is worked out

# An object or a list of objects, lists or texts, after at most two lines such as a comment.
_JSON = re.compile(
    r'(.*\n){0,2}\s*+(\{\s*"|\[[\[{\s]*+"([^"\\\n]|\\.)*+"\s*(:|,\s*["\d]|\]\s*([,\]]|$))|\[{9})',
    re.MULTILINE,
)
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|xliff|refset|srcset)", re.IGNORECASE)
_CODE_FENCE = re.compile(r"```\w* *(?=\n)")  # around a table that was copied from a chat
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


@dataclass
class Table:
    rows: Iterator[Row]
    names: list[str] | None = None  # of the columns, in the formats that name every value
    delimiter: str | None = None  # in a text file; "" if each line is one cell
    encoding: str = "utf-8"
    unread_sheets: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.sample = list(islice(self.rows, SAMPLE))
        self.rows = chain(self.sample, self.rows)


def read_table(
    content: bytes | str,
    name: object,
    encoding: str | None = None,
    limit: int | None = None,
    find_delimiter: Callable[[str], str] = delimited.find_delimiter,
) -> Table:
    """`content` is a file's bytes, or typed text. `limit` is the most bytes it may unpack to."""
    if isinstance(content, str):
        return _from_text(content, name, find_delimiter)
    limit = limit or files.unpacked_limit(content)
    data = files.decompress(content, name, limit)
    if data.startswith(b"PAR1"):
        return _from_records(formats.parquet_records(data, name, limit))
    if data.startswith(b"PK\x03\x04"):
        return _from_sheets(formats.excel_sheets(data, name, limit))
    if data.startswith(_OLD_OFFICE):
        problem = "is an old or password-protected Office file: save it as .xlsx"
        raise files.unknown_kind(name, problem)
    text, encoding = files.decode(data, name, encoding or formats.declared_encoding(data))
    del data
    table = _from_text(files.with_line_feeds(text), name, find_delimiter)
    table.encoding = encoding
    return table


def is_json_or_markup(text: str) -> bool:
    return bool(_JSON.match(text) or _MARKUP.match(text))


def _from_text(text: str, name: object, find_delimiter: Callable[[str], str]) -> Table:
    if "<tmx" in text[:4000] and text.lstrip().startswith("<"):
        return _from_records(formats.tmx_records(text, name))
    if _MARKUP.match(text):
        raise files.unknown_kind(name, "is XML or HTML, and of those only TMX is read")
    if fenced := _CODE_FENCE.match(text):
        text = re.sub(r"\n```\s*\Z", "", text[fenced.end() :])
    if _JSON.match(text):
        return _from_records(formats.json_records(text, name))
    text, stated = delimited.without_delimiter_line(text)
    delimiter = stated or find_delimiter(text)
    return Table(delimited.rows(text, delimiter, name), delimiter=delimiter)


def _from_sheets(sheets: dict[str, list[Row]]) -> Table:
    """The first sheet, unless it is a cover: up to three lines of text before a sheet's table."""
    if not sheets:
        return Table(iter([]))
    first, *others = sheets
    is_cover = len(sheets[first]) <= 3 and _width(sheets[first]) == 1
    tables = [title for title in others if _width(sheets[title]) > 1]
    taken = tables[0] if is_cover and tables else first
    return Table(iter(sheets[taken]), unread_sheets=[title for title in sheets if title != taken])


def _width(rows: list[Row]) -> int:
    return max(delimited.filled(cells) for _, cells in rows)


def _from_records(records: Iterator[Record]) -> Table:
    """Records are a table whose header is the names of their entries."""
    sample = list(islice(records, SAMPLE))
    fullest_first = sorted((record for _, record in sample), key=len, reverse=True)
    names = list(dict.fromkeys(name for record in fullest_first for name in record))
    rows = (
        (line, [record.get(name, "") for name in names]) for line, record in chain(sample, records)
    )
    return Table(rows, names)
