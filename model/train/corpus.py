"""Reads sentence pairs from the files that corpora and spreadsheets come in."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ..errors import LabError

Row = tuple[int, list[str]]  # a line number and the cells on it

_SAMPLE = 500  # rows from which a table's layout is worked out
_QUOTED_CELL = re.compile(r'(?:^|(?<=\t))"(?:[^"]|"")*"(?=\t|$)', re.MULTILINE)
_NOT_A_SENTENCE = re.compile(r"[\d\s.,:/-]*|CC[- ]?(BY|0).*")  # an id, a date or an attribution
_LANGUAGES = (
    "english|chinese|mandarin|german|deutsch|french|français|spanish|español|italian|portuguese|"
    "russian|japanese|korean|arabic|dutch|czech|en|eng|zh|zho|cn|cmn|de|deu|fr|fra|es|spa|it|pt|"
    "ru|ja|jpn|ko|ar|nl|cs|[英中汉德法日韩俄][文语]|西班牙语|日本語"
)
_HEADING = re.compile(
    f"(?:(?:{_LANGUAGES}|source|target|src|tgt|trg|sentence|text|translation|original|input|output"
    r"|simplified|language|column|原文|译文|翻译|句子|源语言|目标语言)[\W\d_]*)+(?<![.?!。？！])",
    re.IGNORECASE,
)


@dataclass
class Corpus:
    pairs: list[tuple[str, str]] = field(default_factory=list)
    skipped: dict[str, list[int]] = field(default_factory=dict)  # reason → line numbers

    def _skip(self, line: int, reason: str) -> None:
        self.skipped.setdefault(reason, []).append(line)

    def _add(self, line: int, source: str, target: str) -> None:
        if source.strip() and target.strip():
            self.pairs.append((" ".join(source.split()), " ".join(target.split())))
        elif source.strip() or target.strip():
            self._skip(line, "text on one side only")
        else:
            self._skip(line, "empty")


def read_pairs(
    path: Path | str,
    targets: Path | str | None = None,
    encoding: str = "utf-8",
    columns: Sequence[int] | None = None,
) -> Corpus:
    """Read a table of pairs, or two files with one sentence a line.

    `columns` names the table's two columns of sentences, counted from 0.
    """
    path = Path(path)
    text = read_text(path, encoding)
    if targets is None:
        try:
            corpus = _read_table(path, text, columns)
        except csv.Error as error:
            raise LabError(f"{path} is not a well-formed table: {error}") from error
    else:
        corpus = _read_parallel(path, text, read_text(Path(targets), encoding))
    if not corpus.pairs:
        raise LabError(
            f"{path} has no sentence pairs: give two columns split by tabs, commas or semicolons, "
            "or two files with one sentence a line"
        )
    return corpus


def read_text(path: Path, encoding: str = "utf-8") -> str:
    try:
        return path.read_text(encoding=encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise LabError(
            f"{path} is not {encoding.upper()} text: save it as UTF-8, or name its encoding with "
            '--encoding (Chinese Excel saves gbk; "Unicode text" is utf-16)'
        ) from error
    except LookupError as error:
        raise LabError(f"--encoding {encoding} is not a known text encoding") from error
    except OSError as error:
        raise LabError(f"cannot read {path}: {error.strerror}") from error


def _read_parallel(path: Path, sources: str, targets: str) -> Corpus:
    left, right = sources.rstrip().split("\n"), targets.rstrip().split("\n")
    if len(left) != len(right):
        raise LabError(
            f"{path} has {len(left)} lines and its translations have {len(right)}: "
            "the two files must match line for line"
        )
    corpus = Corpus()
    for line, (source, target) in enumerate(zip(left, right, strict=True), start=1):
        corpus._add(line, source, target)
    return corpus


def _read_table(path: Path, text: str, columns: Sequence[int] | None) -> Corpus:
    delimiter = _delimiter(text)
    quoted = delimiter != "\t" or path.suffix.lower() == ".csv" or _has_spreadsheet_quotes(text)
    sample = list(islice(_rows(text, delimiter, quoted), _SAMPLE))
    header, named = _header(sample)
    body = [cells for line, cells in sample if line > header and _filled(cells) >= 2]
    corpus = Corpus()
    if not body:
        return corpus
    first, second = columns or _sentence_columns(path, body, named)
    width = Counter(map(len, body)).most_common(1)[0][0]
    for line, cells in _rows(text, delimiter, quoted, strict=True):
        if line <= header and _filled(cells):
            corpus._skip(line, "a header" if line == header else "a title above the header")
        elif any(not _NOT_A_SENTENCE.fullmatch(cell) for cell in cells[width:]):
            corpus._skip(line, f"more than the usual {width} cells")
        else:
            cells += [""] * (max(first, second) + 1 - len(cells))
            corpus._add(line, cells[first], cells[second])
    return corpus


def _rows(text: str, delimiter: str, quoted: bool, strict: bool = False) -> Iterator[Row]:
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


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _delimiter(text: str) -> str:
    """The one that splits the most rows into the same number of cells. Sentences hold no tabs."""
    lines = [line for line in text[:100_000].split("\n")[:_SAMPLE] if line.strip()]
    if sum("\t" in line.strip() for line in lines) * 2 >= len(lines):
        return "\t"

    def agreeing_rows(delimiter: str) -> int:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if _filled(row) >= 2).values(), default=0)

    return max("\t;,", key=agreeing_rows)


def _has_spreadsheet_quotes(text: str) -> bool:
    """In tab-separated corpora a quotation mark is text; a spreadsheet quotes whole cells."""
    cells, rest = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    if not cells or '"' in rest:
        return False
    every_cell = not any(map(str.isalpha, rest))
    had_to = all(re.search('[",\n\t]', cell[1:-1]) for cell in cells)
    return every_cell or (had_to and ('""' in text or "," not in rest))


def _header(rows: list[Row]) -> tuple[int, list[int]]:
    """The header's line, or 0, and the columns that it calls by a language or a role."""
    header: tuple[int, list[int]] = 0, []
    for place, (line, cells) in enumerate([row for row in rows if _filled(row[1]) >= 2][:4]):
        named = [i for i, cell in enumerate(cells) if _HEADING.fullmatch(cell)]
        if len(named) >= 2:
            return line, named
        if named and place == 0:  # one of the languages may be one that we have no name for
            header = line, named
    return header


def _sentence_columns(path: Path, rows: list[list[str]], named: list[int]) -> list[int]:
    sentences = Counter(
        i for cells in rows for i, cell in enumerate(cells) if not _NOT_A_SENTENCE.fullmatch(cell)
    )
    found = sorted(i for i, count in sentences.items() if count > len(rows) / 2)
    if len(found) < 2 and all(_filled(cells) == 2 for cells in rows):  # one "language" is numbers
        found = [i for i, cell in enumerate(rows[0]) if cell]
    if len(found) > 2 and len(set(found) & set(named)) == 2:
        found = sorted(set(found) & set(named))
    if len(found) != 2:
        raise LabError(
            f"{path} has {len(found)} columns of text: name the two that hold the sentences "
            "with --columns, such as --columns 1 2"
        )
    return found
