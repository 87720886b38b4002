"""Reads sentence pairs from the files that corpora and spreadsheets come in."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import LabError
from ..text.cleaning import without_invisible
from . import files
from .columns import is_prose, is_sentence, no_pairs, no_translations, sentence_columns, usual_width
from .delimited import BARS, filled
from .headers import find_header
from .table import is_json_or_markup, read_table

Columns = Sequence[int] | None


@dataclass
class Corpus:
    pairs: list[tuple[str, str]] = field(default_factory=list)
    lines: "array[int]" = field(default_factory=lambda: array("q"))  # where each pair stood
    skipped: dict[str, list[int]] = field(default_factory=dict)  # reason → line numbers
    unread_sheets: list[str] = field(default_factory=list)
    encodings: dict[Path, str] = field(default_factory=dict)  # as which each file was read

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
    encoding: str | None = None,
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
        raise no_pairs(path, "no row has text on both sides")
    return corpus


def _read_file(path: Path, encoding: str | None, columns: Columns) -> Corpus:
    table = read_table(files.read_bytes(path), path, encoding)
    corpus = Corpus(unread_sheets=table.unread_sheets, encodings={path: table.encoding})
    header_line, names = find_header(table.sample) if table.names is None else (0, table.names)
    below = [cells for line, cells in table.sample if line > header_line and any(cells)]
    if not below:
        return corpus
    body = [cells for cells in below if filled(cells) >= 2]
    if not body or (table.delimiter and not columns and is_prose(below, table.delimiter)):
        raise no_translations(path)
    first, second = columns or sentence_columns(path, body, names)
    width = usual_width(body)
    if columns and (first == second or max(columns) >= max(map(len, body))):
        raise LabError(f"--columns must name two different columns of the {width} in {path}")
    for line, cells in table.rows:
        if line <= header_line and any(cells):
            corpus.skip(line, "a header" if line == header_line else "a title above the header")
        elif any(map(is_sentence, cells[width:])):
            corpus.skip(line, f"more than the usual {width} cells")
        else:
            cells += [""] * (max(first, second) + 1 - len(cells))
            corpus.add(line, cells[first], cells[second])
    return corpus


def _read_parallel(sources: Path, targets: Path, encoding: str | None) -> Corpus:
    corpus, sides = Corpus(), []
    for path in sources, targets:
        text, corpus.encodings[path] = files.read_text(path, encoding)
        sides.append(_sentence_lines(path, text))
    left, right = sides
    if len(left) != len(right):
        raise LabError(
            f"{sources} has {len(left)} lines and its translations have {len(right)}: "
            "the two files must match line for line"
        )
    for line, (source, target) in enumerate(zip(left, right, strict=True), start=1):
        corpus.add(line, source, target)
    return corpus


def _sentence_lines(path: Path, text: str) -> list[str]:
    lines = text.rstrip().split("\n")
    tabled = [line for line in lines if "\t" in line.strip() or BARS in line]
    if len(tabled) > len(lines) / 2 or is_json_or_markup(text):
        raise LabError(
            f"{path} does not hold one plain sentence a line, as each of two files must: "
            "to train on a second file of pairs, name it with --also"
        )
    return lines
