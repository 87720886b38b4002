"""Tables as CSV files for spreadsheets."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Text is quoted, and numbers are not. The byte order mark tells Excel that this is UTF-8."""
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_cell(value) for value in row] for row in [header, *rows])
    return file.getvalue().encode("utf-8-sig", errors="replace")


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running a text as a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    if isinstance(value, int):
        return value
    return float(f"{value:.6g}") if value == value else ""  # NaN is not equal to itself


def head_rows(grids: Mapping[str, np.ndarray]) -> list[list[object]]:
    """A row of kind, layer, head and value for every head, from each kind's (layers, heads)."""
    return [
        [kind, layer, head, value]
        for kind, grid in grids.items()
        for (layer, head), value in np.ndenumerate(grid)
    ]
