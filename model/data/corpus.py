"""Reads sentence pairs from the files that corpora and spreadsheets come in.

A file's kind is told from its content, so a wrong or missing ending does no harm.
"""

import csv
import io
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from ..errors import LabError
from ..text.cleaning import without_invisible
from ..train import corpus_files as files
from ..train import corpus_layout as layout
from .files import Record, Row

Columns = Sequence[int] | None

# An object or a list of texts, after at most two lines such as a comment.
_JSON = re.compile(r'(.*\n){0,2}\s*(\{\s*"|\[\s*[\[{]\s*"|\["[^\n]*"\]\s*$)', re.MULTILINE)
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|xliff|refset|srcset)", re.IGNORECASE)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


@dataclass
class Corpus:
    pairs: list[tuple[str, str]] = field(default_factory=list)
    lines: "array[int]" = field(default_factory=lambda: array("q"))  # where each pair stood
    skipped: dict[str, list[int]] = field(default_factory=dict)  # reason → line numbers
    unread_sheets: list[str] = field(default_factory=list)

    def skip(self, line: int, reason: str) -> None:
        self.skipped.setdefault(reason, []).append(line)

    def add(self, line: int, source: str, target: str) -> None:
        source, target = _tidy(source), _tidy(target)
        if source and target:
            self.pairs.append((source, target))
            self.lines.append(line)
        elif source or target:
            self.skip(line, "text on one side only")
        else:
            self.skip(line, "empty")


def _tidy(cell: str) -> str:
    """Single spaces; and nothing at all for a cell with only invisible characters."""
    text = " ".join(cell.split())
    return text if text.isprintable() or without_invisible(text) else ""


def read_pairs(
    path: Path | str,
    targets: Path | str | None = None,
    encoding: str = "utf-8",
    columns: Columns = None,
) -> Corpus:
    """Read a file of pairs, or two files with one sentence a line.

    `columns` names the two columns of sentences, counted from 0.
    """
    path = Path(path)
    if targets is None:
        corpus = _read_file(path, encoding, columns)
    else:
        corpus = _read_parallel(path, Path(targets), encoding)
    if not corpus.pairs:
        raise layout.no_pairs(path, "no row has text on both sides")
    return corpus


def _read_file(path: Path, encoding: str, columns: Columns) -> Corpus:
    data = files.read_bytes(path)
    if data.startswith(b"PAR1"):
        return _read_records(path, files.parquet_records(path, data), columns)
    if data.startswith(b"PK\x03\x04"):
        return _read_workbook(path, data, columns)
    if data.startswith(_OLD_OFFICE):
        raise LabError(f"{path} is an old or password-protected Office file: save it as .xlsx")
    if b"<tmx" in data[:4000].replace(b"\0", b""):  # it may be UTF-16, which its first line says
        return _read_records(path, files.tmx_records(path, data), columns)
    text = files.decode(path, data, encoding)
    del data
    if _MARKUP.match(text):
        raise LabError(f"{path} is XML or HTML, and of those only TMX is read")
    if _JSON.match(text):
        return _read_records(path, files.json_records(path, text), columns)
    try:
        return _read_delimited(path, text, columns)
    except csv.Error as error:
        raise LabError(f"{path} is not a well-formed table: {error}") from error


def _read_parallel(sources: Path, targets: Path, encoding: str) -> Corpus:
    left, right = _sentence_lines(sources, encoding), _sentence_lines(targets, encoding)
    if len(left) != len(right):
        raise LabError(
            f"{sources} has {len(left)} lines and its translations have {len(right)}: "
            "the two files must match line for line"
        )
    corpus = Corpus()
    for line, (source, target) in enumerate(zip(left, right, strict=True), start=1):
        corpus.add(line, source, target)
    return corpus


def _sentence_lines(path: Path, encoding: str) -> list[str]:
    text = files.read_text(path, encoding)
    lines = text.rstrip().split("\n")
    tabled = [line for line in lines if "\t" in line.strip() or layout.BARS in line]
    is_table = len(tabled) > len(lines) / 2
    if is_table or _JSON.match(text) or _MARKUP.match(text):
        raise LabError(
            f"{path} does not hold one plain sentence a line, as each of two files must: "
            "to train on a second file of pairs, name it with --also"
        )
    return lines


def _read_workbook(path: Path, data: bytes, columns: Columns) -> Corpus:
    sheets = files.excel_sheets(path, data)
    if not sheets:
        return Corpus()
    first, *others = sheets
    corpus = _read_table(path, sheets[first], columns)
    corpus.unread_sheets = others
    return corpus


def _read_records(path: Path, records: Iterator[Record], columns: Columns) -> Corpus:
    """Records are a table whose header is the names of their entries."""
    sample = list(islice(records, layout.SAMPLE))
    fullest_first = sorted((record for _, record in sample), key=len, reverse=True)
    header = list(dict.fromkeys(name for record in fullest_first for name in record))
    rows = (
        (line, [record.get(name, "") for name in header]) for line, record in chain(sample, records)
    )
    return _read_table(path, rows, columns, header=(0, header))


def _read_delimited(path: Path, text: str, columns: Columns) -> Corpus:
    delimiter = layout.find_delimiter(text)
    if delimiter == layout.BARS:
        lines = enumerate(text.removesuffix("\n").split("\n"), start=1)
        rows = ((n, [cell.strip() for cell in line.split(delimiter)]) for n, line in lines)
        return _read_table(path, rows, columns)
    quoted = delimiter != "\t" or ".csv" in path.name.lower() or layout.has_spreadsheet_quotes(text)
    sample = list(islice(_rows(text, delimiter, quoted, strict=False), layout.SAMPLE))
    header_line, _ = layout.find_header(sample)
    body = [cells for line, cells in sample if line > header_line and any(cells)]
    if body and all(layout.filled(cells) < 2 for cells in body):
        raise layout.no_translations(path)
    if body and not columns and layout.is_prose(body, delimiter):
        raise layout.no_translations(path)
    return _read_table(path, _rows(text, delimiter, quoted, strict=True), columns)


def _rows(text: str, delimiter: str, quoted: bool, strict: bool) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"check the quotation marks on line {line} ({error})") from error


def _read_table(
    path: Path, rows: Iterable[Row], columns: Columns, header: Row | None = None
) -> Corpus:
    rows = iter(rows)
    sample = list(islice(rows, layout.SAMPLE))
    header_line, names = header or layout.find_header(sample)
    below = [cells for line, cells in sample if line > header_line and any(cells)]
    body = [cells for cells in below if layout.filled(cells) >= 2]
    if not below:
        return Corpus()
    if not body:
        raise layout.no_translations(path)
    first, second = columns or layout.sentence_columns(path, body, names)
    width = layout.usual_width(body)
    if columns and (first == second or max(columns) >= max(map(len, body))):
        raise LabError(f"--columns must name two different columns of the {width} in {path}")
    corpus = Corpus()
    for line, cells in chain(sample, rows):
        if line <= header_line and any(cells):
            corpus.skip(line, "a header" if line == header_line else "a title above the header")
        elif any(map(layout.is_sentence, cells[width:])):
            corpus.skip(line, f"more than the usual {width} cells")
        else:
            cells += [""] * (max(first, second) + 1 - len(cells))
            corpus.add(line, cells[first], cells[second])
    return corpus
