"""Opens the kinds of file that corpora come in. `corpus.py` finds the pairs in what they hold."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ..errors import LabError

Row = tuple[int, list[str]]  # a line number and the cells on it
Record = tuple[int, dict[str, str]]  # a line number and its cells by name

_DECOMPRESSORS = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh9": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
}
_XML_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_NEEDS_EXTRA = (
    'reading {} needs the corpora extra: in the project\'s folder, run pip install ".[corpora]"'
)


def read_bytes(path: Path) -> bytes:
    """The file's content, decompressed."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise LabError(f"cannot read {path}: {error.strerror}") from error
    for signature, decompress in _DECOMPRESSORS.items():
        if data.startswith(signature):
            try:
                data = decompress(data)
            except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
                raise LabError(f"{path} is compressed, and damaged: {error}") from error
    if data[257:263] in (b"ustar\0", b"ustar "):
        raise LabError(f"{path} is a tar archive: unpack it, and name the file with the pairs")
    return data


def read_text(path: Path, encoding: str = "utf-8") -> str:
    return decode(path, read_bytes(path), encoding)


def decode(path: Path, data: bytes, encoding: str) -> str:
    """Text whose lines end in a line feed. A stray carriage return ends no line."""
    wrong_encoding = LabError(
        f"{path} is not {encoding.upper()} text: save it as UTF-8, or name its encoding with "
        '--encoding (Chinese Excel saves gbk; "Unicode text" is utf-16)'
    )
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise wrong_encoding from error
    except LookupError as error:
        raise LabError(f"--encoding {encoding} is not a known text encoding") from error
    if text.count("\0") > len(text) / 10:  # UTF-16 with no byte-order mark
        raise wrong_encoding
    text = text.replace("\r\n", "\n")
    if text.count("\r") > 5 * text.count("\n"):  # as Excel for the Mac saves "CSV (Macintosh)"
        return text.replace("\r", "\n")
    return text.replace("\r", " ")


def json_records(path: Path, text: str) -> Iterator[Record]:
    """JSON Lines, or one JSON list."""
    try:
        whole = json.loads(text)
    except ValueError:
        pass
    else:
        if isinstance(whole, list) and not all(isinstance(each, str) for each in whole):
            yield from enumerate(map(_cells, whole), start=1)
            return
        if "\n" in text.strip():
            raise LabError(f"{path} is JSON, but not a list with an entry for each pair")
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            if line.strip():
                yield number, _cells(json.loads(line))
        except ValueError as error:
            raise LabError(f"{path} is not valid JSON on line {number}") from error


def parquet_records(path: Path, data: bytes) -> Iterator[Record]:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise LabError(_NEEDS_EXTRA.format(path)) from error
    try:
        records = pyarrow.parquet.ParquetFile(io.BytesIO(data)).read(use_threads=False).to_pylist()
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise LabError(f"{path} is a damaged Parquet file: {error}") from error
    return enumerate(map(_cells, records), start=1)


def _cells(record: Any) -> dict[str, str]:
    """A record's plain values. `datasets` nests a pair as {"translation": {"en": …, "zh": …}}."""
    if isinstance(record, list):
        record = {f"#{place}": value for place, value in enumerate(record, start=1)}
    if not isinstance(record, dict):
        record = {"text": record}
    if isinstance(record.get("translation"), dict):
        record = record["translation"]
    return {
        name: _cell(value) for name, value in record.items() if not isinstance(value, dict | list)
    }


def _cell(value: object) -> str:
    return "" if value is None else str(value).strip()


def tmx_records(path: Path, data: bytes) -> Iterator[Record]:
    """Each translation unit's sentences by language, numbered from 1."""
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise LabError(f"{path} is not well-formed TMX: {error}") from error
    for number, unit in enumerate(root.iterfind(".//{*}tu"), start=1):
        sentences = {}
        for variant in unit.iterfind("{*}tuv"):
            language = variant.get(_XML_LANGUAGE) or variant.get("lang", "")
            segments = variant.iterfind("{*}seg")
            sentences[language.lower()] = "".join(map(_segment_text, segments)).strip()
        yield number, sentences


def _segment_text(element: ElementTree.Element) -> str:
    """<hi> marks a stretch of the sentence. The other inline tags hold formatting codes."""
    text = element.text or ""
    for child in element:
        if child.tag.endswith("hi"):
            text += _segment_text(child)
        text += child.tail or ""
    return text


def excel_sheets(path: Path, data: bytes) -> dict[str, list[Row]]:
    """The sheets that are not empty, by name."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile as error:
        raise LabError(f"{path} is a damaged workbook or zip archive") from error
    if "xl/workbook.xml" not in names:
        raise LabError(
            f"{path} is a zip archive or a document, but not .xlsx: unpack it or save it as .xlsx"
        )
    try:
        import openpyxl
    except ImportError as error:
        raise LabError(_NEEDS_EXTRA.format(path)) from error
    try:
        workbook = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except Exception as error:  # a damaged workbook fails in zipfile, in XML or in openpyxl
        raise LabError(f"{path} is a damaged workbook: {error}") from error
    sheets = {}
    for sheet in workbook.worksheets:
        rows = [[_cell(value) for value in values] for values in sheet.values]
        if any(map(any, rows)):
            sheets[sheet.title] = list(enumerate(rows, start=1))
    return sheets
