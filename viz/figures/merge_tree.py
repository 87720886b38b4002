"""Byte-pair encoding as a tree over each word, built one merge at a time by `merges.js`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from .payload import Drawing


@dataclass(frozen=True)
class Join:
    """At `step`, the piece at `place` in a word and its right neighbour become `label`."""

    step: int
    word: int
    place: int
    label: str


@dataclass(frozen=True)
class _Box:
    label: str
    start: int  # it covers these of the word's smallest pieces
    end: int
    level: int
    step: int


def merge_tree(
    words: Sequence[Sequence[str]],
    joins: Sequence[Join],
    captions: Sequence[str],
    *,
    step: int,
    headings: tuple[str, str, str],
    notes: Sequence[str] = (),
) -> Drawing:
    """`captions` has one for the start and one for each step, and `notes` one for each word.

    `headings` are the title of the figure's table, and those of its two columns.
    """
    tops = [[_Box(label, i, i + 1, 0, 0) for i, label in enumerate(word)] for word in words]
    boxes = [list(top) for top in tops]
    for join in joins:
        left, right = tops[join.word][join.place : join.place + 2]
        box = _Box(join.label, left.start, right.end, 1 + max(left.level, right.level), join.step)
        tops[join.word][join.place : join.place + 2] = [box]
        boxes[join.word].append(box)
    header = {
        "trees": [[asdict(box) for box in word] for word in boxes],
        "notes": list(notes),
        "captions": list(captions),
        "headings": headings,
        "step": step,
        "height": 340,
    }
    return Drawing("merges", header)
