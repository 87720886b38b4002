"""Works out a table's layout from its first rows: delimiter, quoting, header and columns.

Where the table holds something other than translations, it is refused and not guessed at.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..errors import LabError
from ..text.cleaning import starts_wide
from .files import Row

SAMPLE = 500  # rows
BARS = "|||"  # the delimiter of fast_align and other aligners

_QUOTED_CELL = re.compile(r'(?:^|(?<=\t))"(?:[^"]|"")*"(?=\t|$)', re.MULTILINE)
_NOT_A_SENTENCE = re.compile(r"[\d\s.,:/-]*|CC[- ]?(BY|0).*")  # an id, a date or an attribution
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}([-_][A-Za-z]{2,4})?")
_SENTENCE_END = re.compile(r"[.?!。？！।؟]['\"”’」)]*$")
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


def no_pairs(path: Path, cause: str) -> LabError:
    return LabError(
        f"{path} has no sentence pairs: {cause}. Give a sentence and its translation on each row, "
        "or two files with one sentence a line"
    )


def no_translations(path: Path) -> LabError:
    return no_pairs(path, "it has one column of sentences, with no translations beside them")


def is_sentence(cell: str) -> bool:
    return not _NOT_A_SENTENCE.fullmatch(cell)


def filled(cells: Sequence[str]) -> int:
    return len([cell for cell in cells if cell])


def find_delimiter(text: str) -> str:
    """The one that splits the most rows into the same number of cells. Sentences hold no tabs."""
    lines = [line.strip() for line in text[:100_000].split("\n")[:SAMPLE] if line.strip()]
    for delimiter in BARS, "\t":
        if _most([delimiter in line for line in lines]):
            return delimiter

    def agreeing_rows(delimiter: str) -> int:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if filled(row) >= 2).values(), default=0)

    return max("\t;,", key=agreeing_rows)


def has_spreadsheet_quotes(text: str) -> bool:
    """In tab-separated corpora a quotation mark is text; a spreadsheet quotes whole cells."""
    cells, rest = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    if not cells or '"' in rest:
        return False
    every_cell = not any(map(str.isalpha, rest))
    had_to = all(re.search('[",\n\t]', cell[1:-1]) for cell in cells)
    return every_cell or (had_to and ('""' in text or "," not in rest))


def named_columns(header: Sequence[str]) -> list[int]:
    """The columns that a header calls by a language or a role."""
    return [column for column, cell in enumerate(header) if _HEADING.fullmatch(cell)]


def find_header(rows: Sequence[Row]) -> Row:
    """The header's line and cells; line 0 if there is none."""
    header: Row = 0, []
    candidates = [row for row in rows if filled(row[1]) >= 2][:4]
    for place, (line, cells) in enumerate(candidates):
        # A column that says "eng" on row after row is data.
        others = [other for _, other in candidates if other is not cells]
        named = [i for i in named_columns(cells) if not any(cells[i] in row for row in others)]
        if len(named) >= 2:
            return line, cells
        if named and place == 0:  # one of the languages may be one that we have no name for
            header = line, cells
    return header


def usual_width(rows: Sequence[list[str]]) -> int:
    return Counter(len(cells) for cells in rows if filled(cells) >= 2).most_common(1)[0][0]


def is_prose(rows: Sequence[list[str]], delimiter: str) -> bool:
    """Whether these are plain sentences, cut only where they happen to have the delimiter."""
    width = usual_width(rows)
    regular = [cells for cells in rows if len(cells) == width]
    uncut = [cells for cells in rows if len(cells) == 1]
    if len(uncut) > len(regular):
        return True
    return delimiter in ",;" and _most([_is_cut_sentence(cells) for cells in regular])


def _is_cut_sentence(cells: list[str]) -> bool:
    """Text in one script, of which only the last cell ends as a sentence does."""
    *clauses, last = cells
    if not _SENTENCE_END.search(last) or not all(map(is_sentence, cells)):
        return False
    return all(
        not _SENTENCE_END.search(clause) and starts_wide(clause) == starts_wide(last)
        for clause in clauses
    )


def sentence_columns(path: Path, rows: Sequence[list[str]], header: list[str]) -> list[int]:
    """The two columns that hold the sentences. Every row has at least two filled cells."""
    columns = [
        [cells[column] if column < len(cells) else "" for cells in rows]
        for column in range(max(map(len, rows)))
    ]
    codes = [i for i, cells in enumerate(columns) if _are_language_codes(cells)]
    if codes == [1] and _are_ids(columns[0]):
        raise no_pairs(path, "its rows are an id, a language and a sentence, with no translation")
    found = [i for i, cells in enumerate(columns) if _are_sentences(cells) and i not in codes]
    if len(found) < 2 and not codes and all(filled(cells) == 2 for cells in rows):
        # One "language" may be numbers, as with dates. Numbers beside sentences are their ids.
        found = [i for i, cell in enumerate(rows[0]) if cell]
        first, second = (columns[i] for i in found)
        if _are_ids(first) and _most([bool(_SENTENCE_END.search(cell)) for cell in second]):
            raise no_translations(path)
    if len(found) < 2:
        raise no_translations(path)
    named = [column for column in named_columns(header) if column in found]
    if len(found) > 2 and len(named) == 2:
        found = named
    if len(found) > 2:
        names = [" ".join([str(i + 1), *header[i : i + 1]]) for i in found]
        raise LabError(
            f"{path} has {len(found)} columns of text ({', '.join(names)}): name the two that "
            "hold the sentences with --columns, such as --columns 1 2"
        )
    fewer, more = sorted(len(set(columns[i])) for i in found)
    if 20 * fewer < more:
        raise no_pairs(path, "one of its two columns holds a few labels, and no translations")
    return found


def _are_sentences(cells: list[str]) -> bool:
    return len([cell for cell in cells if is_sentence(cell)]) > len(cells) / 2


def _are_ids(cells: list[str]) -> bool:
    return _most([cell.isdigit() for cell in cells])


def _are_language_codes(cells: list[str]) -> bool:
    """Short words such as "cat" look like codes too, but do not repeat or name languages."""
    if not _most([bool(_LANGUAGE_CODE.fullmatch(cell)) for cell in cells]):
        return False
    return 2 * len(set(cells)) <= len(cells) or _most([bool(_HEADING.fullmatch(c)) for c in cells])


def _most(checks: list[bool]) -> bool:
    """Whether at least half hold."""
    return bool(checks) and 2 * checks.count(True) >= len(checks)
