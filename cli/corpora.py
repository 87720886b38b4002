"""How `train` and `evaluate` are given their pairs."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from .common import COUNT

if TYPE_CHECKING:
    from ..model.data.corpus import Corpus


def add_corpus_arguments(parser: argparse.ArgumentParser, required: bool = True) -> None:
    add = parser.add_argument
    add(
        "pairs",
        type=Path,
        nargs=None if required else "?",
        metavar="PAIRS",
        help="sentence pairs: a table, JSON Lines, TMX, .xlsx or Parquet",
    )
    add(
        "targets",
        type=Path,
        nargs="?",
        metavar="TARGETS",
        help="the translations, if PAIRS has only one sentence a line",
    )
    add("--encoding", help="of the files, such as gbk; default: detected")
    add(
        "--columns",
        type=COUNT,
        nargs=2,
        metavar="N",
        help="the two columns of PAIRS to read, counted from 1",
    )


def read_corpus(args: argparse.Namespace, path: Path, targets: Path | None = None) -> "Corpus":
    """--columns is for PAIRS, and for any other file that has more than two columns of text."""
    from ..model.data.corpus import read_pairs
    from ..model.errors import LabError

    columns = args.columns and [column - 1 for column in args.columns]
    try:
        corpus = read_pairs(path, targets, args.encoding, columns if path == args.pairs else None)
    except LabError as error:
        if error.code != "which_columns" or not columns:
            raise
        corpus = read_pairs(path, targets, args.encoding, columns)
    for file, encoding in corpus.encodings.items():
        report_encoding(args, file, encoding)
    for reason, lines in corpus.skipped.items():
        report_skipped(path, reason, lines)
    if corpus.unread_sheets:
        sheets = ", ".join(corpus.unread_sheets)
        print(f"{path.name}: read one sheet, and not {sheets}", file=sys.stderr)
    return corpus


def report_encoding(args: argparse.Namespace, path: Path, encoding: str) -> None:
    if encoding != "utf-8" and not args.encoding:
        print(f"{path.name}: read as {encoding}; --encoding names another", file=sys.stderr)


def report_skipped(path: Path, reason: str, lines: list[int]) -> None:
    where = ", ".join(map(str, lines[:5])) + (", …" if len(lines) > 5 else "")
    print(f"{path.name}: skipped {len(lines)} ({reason}) on line {where}", file=sys.stderr)
