"""Reads the rows of JSON, Parquet, TMX and Excel files. `table.py` tells which kind a file is."""

import datetime
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from ..errors import LabError
from ..nesting import MOST_LEVELS, check_json_depth, too_deep
from .files import check_size, damaged, unknown_kind

Row = tuple[int, list[str]]  # a line number and the cells on it
Record = tuple[int, dict[str, str]]  # a line number and its cells by name

_EXCEL_ROWS = 2**20
_EXCEL_CONTROL_CHARACTER = re.compile("_x00[01][0-9A-Fa-f]_")  # it survives into exported files
_XML_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["'](?!utf)([\w-]+)""", re.IGNORECASE)
_BREAK_CODE = re.compile(r"</?(br|p|li|div|t[dhr])\b|\\(n|r|t|par|line|tab)\b|&nbsp;|^\s+$", re.I)
_NEEDS_EXTRA = (
    'reading {} needs the corpora extra: in the project\'s folder, run pip install ".[corpora]"'
)


def cell_text(value: object) -> str:
    """What a cell shows, on one line."""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    text = "" if value is None else str(value)
    return " ".join(_EXCEL_CONTROL_CHARACTER.sub(" ", text).split())


def json_records(text: str, name: object) -> Iterator[Record]:
    """JSON Lines, or one JSON list."""
    check_json_depth(text.encode(errors="replace"), name)
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        pass
    else:
        if isinstance(whole, list):
            yield from enumerate(map(_cells, whole), start=1)
            return
        if "\n" in text.strip():
            raise unknown_kind(name, "is JSON, but not a list with an entry for each row")
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            if line.strip():
                yield number, _cells(json.loads(line))
        except (ValueError, RecursionError) as error:
            raise damaged(name, f"is not valid JSON on line {number}") from error


def parquet_records(data: bytes, name: object, limit: int) -> Iterator[Record]:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise LabError(_NEEDS_EXTRA.format(name)) from error
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        groups = [file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)]
        check_size(max(sum(groups), file.metadata.num_rows), name, limit)
        # A value that repeats is stored once, so even a few rows can be larger than the file.
        rows_at_once = min(1000, limit // max([1, *groups]))
        size = number = 0
        for batch in file.iter_batches(rows_at_once, use_threads=False):
            size += batch.nbytes
            check_size(size, name, limit)
            for record in batch.to_pylist():
                number += 1
                yield number, _cells(record)
    except LabError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise damaged(name, f"is a damaged Parquet file: {error}") from error


def _cells(record: Any) -> dict[str, str]:
    """A record's plain values. `datasets` nests a pair as {"translation": {"en": …, "zh": …}}."""
    if isinstance(record, list):
        record = {f"#{place}": value for place, value in enumerate(record, start=1)}
    if not isinstance(record, dict):
        record = {"text": record}
    if isinstance(record.get("translation"), dict):
        record = record["translation"]
    return {
        name: cell_text(value)
        for name, value in record.items()
        if not isinstance(value, dict | list)
    }


def declared_encoding(data: bytes) -> str | None:
    """The legacy encoding that an XML file names. Those that say GB2312 often hold more."""
    declaration = _XML_ENCODING.match(data)
    if declaration is None:
        return None
    encoding = declaration[1].decode().lower()
    return "gb18030" if encoding in ("gb2312", "gbk") else encoding


def tmx_records(text: str, name: object) -> Iterator[Record]:
    """Each translation unit's sentences by language, numbered from 1."""
    try:
        root = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError) as error:
        raise damaged(name, f"is not well-formed TMX: {error}") from error
    for number, unit in enumerate(root.iterfind(".//{*}tu"), start=1):
        sentences = {}
        for variant in unit.iterfind("{*}tuv"):
            tag = variant.get(_XML_LANGUAGE) or variant.get("lang", "")
            segments = [_segment_text(each, name) for each in variant.iterfind("{*}seg")]
            sentences[tag.lower().replace("_", "-")] = cell_text("".join(segments))
        yield number, _by_language(sentences)


def _by_language(sentences: dict[str, str]) -> dict[str, str]:
    """en-us and en-gb are both "en". Only a unit that has both keeps one of the longer names."""
    first_tags: dict[str, str] = {}
    for tag in sorted(sentences):
        first_tags.setdefault(tag.partition("-")[0], tag)
    languages = {tag: language for language, tag in first_tags.items()}
    return {languages.get(tag, tag): text for tag, text in sentences.items()}


def _segment_text(element: ElementTree.Element, name: object, level: int = 1) -> str:
    """<hi> marks a stretch of the sentence. The other inline tags hold formatting codes."""
    if level > MOST_LEVELS:
        raise too_deep(name)
    parts = [element.text or ""]
    for child in element:
        tag, after = child.tag.rpartition("}")[2], child.tail or ""
        if tag == "hi":
            parts.append(_segment_text(child, name, level + 1))
        elif _BREAK_CODE.search(child.text or "") or (tag == "ph" and after[:1].isalnum()):
            parts.append(" ")
        parts.append(after)
    return "".join(parts)


def excel_sheets(data: bytes, name: object, limit: int) -> dict[str, list[Row]]:
    """The rows with content, by sheet. Sheets that are hidden or empty are left out."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise damaged(name, "is a damaged workbook or zip archive") from error
    if "xl/workbook.xml" not in sizes:
        problem = "is a zip archive or a document, but not .xlsx: unpack it or save it as .xlsx"
        raise unknown_kind(name, problem)
    check_size(sum(sizes.values()), name, limit)  # zipfile reads no more than an entry declares
    try:
        import openpyxl
    except ImportError as error:
        raise LabError(_NEEDS_EXTRA.format(name)) from error
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about styles and extensions
            workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            sheets = {sheet.title: _sheet_rows(sheet, name, limit) for sheet in visible}
    except LabError:
        raise
    except Exception as error:  # a damaged workbook fails in zipfile, in XML or in openpyxl
        raise damaged(name, f"is a damaged workbook: {error}") from error
    return {title: rows for title, rows in sheets.items() if rows}


def _sheet_rows(sheet: Any, name: object, limit: int) -> list[Row]:
    sheet.reset_dimensions()  # the size that a sheet states is often wrong
    rows, size = [], 0
    for line, values in enumerate(sheet.values, start=1):
        if line > _EXCEL_ROWS:
            raise ValueError("it has more rows than Excel allows")
        size += sum(len(value) if isinstance(value, str) else 8 for value in values)
        check_size(size, name, limit)  # empty cells and repeated texts take no room in the file
        cells = [cell_text(value) for value in values]
        if any(cells):
            rows.append((line, cells))
    width = max((len(cells) for _, cells in rows), default=0)
    check_size(8 * width * len(rows), name, limit)
    return [(line, cells + [""] * (width - len(cells))) for line, cells in rows]
