"""Works out which two columns of a corpus hold the sentences, from its first rows.

Where the table holds something other than translations, it is refused and not guessed at.
"""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..errors import LabError
from ..text.cleaning import starts_wide
from .delimited import filled, most
from .headers import is_heading, named_columns

_NOT_A_SENTENCE = re.compile(r"[\d\s.,:/-]*|CC[- ]?(BY|0).*")  # an id, a date or an attribution
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}([-_][A-Za-z]{2,4})?")
_SENTENCE_END = re.compile(r"[.?!。？！।؟]['\"”’」)]*$")


def no_pairs(path: Path, cause: str) -> LabError:
    return LabError(
        f"{path} has no sentence pairs: {cause}. Give a sentence and its translation on each row, "
        "or two files with one sentence a line; train --decoder also learns from plain text"
    )


def no_translations(path: Path) -> LabError:
    return no_pairs(path, "it has one column of sentences, with no translations beside them")


def is_sentence(cell: str) -> bool:
    return not _NOT_A_SENTENCE.fullmatch(cell)


def ends_a_sentence(cell: str) -> bool:
    return bool(_SENTENCE_END.search(cell))


def usual_width(rows: Sequence[list[str]]) -> int:
    return Counter(len(cells) for cells in rows if filled(cells) >= 2).most_common(1)[0][0]


def is_prose(rows: Sequence[list[str]], delimiter: str) -> bool:
    """Whether these are plain sentences, cut only where they happen to have the delimiter."""
    width = usual_width(rows)
    regular = [cells for cells in rows if len(cells) == width]
    uncut = [cells for cells in rows if len(cells) == 1]
    if len(uncut) > len(regular):
        return True
    return delimiter in ",;" and most([_is_cut_sentence(cells) for cells in regular])


def _is_cut_sentence(cells: list[str]) -> bool:
    """Text in one script, of which only the last cell ends as a sentence does."""
    *clauses, last = cells
    if not ends_a_sentence(last) or not all(map(is_sentence, cells)):
        return False
    return all(
        not ends_a_sentence(clause) and starts_wide(clause) == starts_wide(last)
        for clause in clauses
    )


def sentence_columns(path: Path, rows: Sequence[list[str]], header: list[str]) -> list[int]:
    """The two columns that hold the sentences. Every row has at least two filled cells."""
    columns = [
        [cells[column] if column < len(cells) else "" for cells in rows]
        for column in range(max(map(len, rows)))
    ]
    codes = [i for i, cells in enumerate(columns) if are_language_codes(cells)]
    if codes == [1] and _are_ids(columns[0]):
        raise no_pairs(path, "its rows are an id, a language and a sentence, with no translation")
    found = [i for i, cells in enumerate(columns) if are_sentences(cells) and i not in codes]
    if len(found) < 2 and not codes and all(filled(cells) == 2 for cells in rows):
        # One "language" may be numbers, as with dates. Numbers beside sentences are their ids.
        found = [i for i, cell in enumerate(rows[0]) if cell]
        first, second = (columns[i] for i in found)
        if _are_ids(first) and most([ends_a_sentence(cell) for cell in second]):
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
            "hold the sentences with --columns, such as --columns 1 2",
            "which_columns",
        )
    fewer, more = sorted(len(set(columns[i])) for i in found)
    if 20 * fewer < more:
        raise no_pairs(path, "one of its two columns holds a few labels, and no translations")
    return found


def are_sentences(cells: list[str]) -> bool:
    return len([cell for cell in cells if is_sentence(cell)]) > len(cells) / 2


def _are_ids(cells: list[str]) -> bool:
    return most([cell.isdigit() for cell in cells])


def are_language_codes(cells: list[str]) -> bool:
    """Short words such as "cat" look like codes too, but do not repeat or name languages."""
    if not most([bool(_LANGUAGE_CODE.fullmatch(cell)) for cell in cells]):
        return False
    return 2 * len(set(cells)) <= len(cells) or most([is_heading(c) for c in cells])
