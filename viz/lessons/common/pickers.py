"""Choosing a head, a token or a batch, and drawing one head, the same way on every page."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....model import LabError, Trace
from ....model.analysis.heads import best_head
from ....model.trace import AttentionMap
from ... import texts
from ...figures import style
from ...figures.matrix import head_map, matrix
from ...figures.payload import Drawing
from . import examples
from .lesson import Batch, Lesson

MOST_SENTENCES, MOST_TOKENS = 8, 128  # in a batch


def kind(lesson: Lesson, default: str = "cross") -> str:
    names = texts.table(lesson.language, "explorer")
    kinds = {kind: names[kind] for kind in lesson.info.shapes}
    return lesson.tabs("kind", lesson.t("kind"), kinds, default if default in kinds else None)


def telling_head(lesson: Lesson, trace: Trace, kind: str) -> tuple[int, int]:
    """A head worth a first look: the best at aligning, or at finding the previous token."""
    measured = examples.measurements(lesson.backend).get("alignment")
    if kind == "cross" and measured:  # against known translations
        return measured["layer"], measured["head"]
    return best_head([trace.attention[kind]], "alignment" if kind == "cross" else "previous")


def head(
    lesson: Lesson,
    trace: Trace,
    kind: str,
    suffix: str = "",
    default: tuple[int, int] | None = None,
) -> tuple[int, int]:
    layers, heads = lesson.info.shapes[kind]
    layer, head = default or telling_head(lesson, trace, kind)
    return (
        lesson.index(f"layer{suffix}", lesson.t("layer"), layers, layer),
        lesson.index(f"head{suffix}", lesson.t("head"), heads, head),
    )


def token(lesson: Lesson, labels: Sequence[str], label: str, default: int = 1) -> int:
    names = {i: f"{i}  {each}" for i, each in enumerate(labels)}
    return lesson.select("token", label, names, min(default, len(names) - 1), width=250)


def target(lesson: Lesson) -> str:
    """What the model reads besides the sentence; its meaning depends on the kind of model."""
    name = lesson.info.by_family("target", "continuation", "second")
    return lesson.text_box("target", lesson.t(name), placeholder=lesson.t(f"{name}_hint"))


def batch(lesson: Lesson) -> Batch:
    """The visitor's sentence, and the others from a folded editor."""
    t, usual = lesson.t, "\n".join(examples.sentences(lesson.backend)[1:3])
    with lesson.popover(t("edit_batch")):
        others = lesson.lines("batch", t("batch"), usual, 160)
    sentences = [lesson.text, *(line for line in others.splitlines() if line.strip())]
    if len(sentences) > MOST_SENTENCES:
        raise LabError("too many sentences", "many_sentences", limit=MOST_SENTENCES)
    longest = max(len(lesson.source(text)) for text in sentences)
    if longest > MOST_TOKENS:
        raise LabError("too long for a batch", "long_in_batch", count=longest, limit=MOST_TOKENS)
    return tuple(lesson.ids(text=text) for text in sentences)


def query_title(lesson: Lesson, kind: str) -> str:
    """A decoder's rows name two tokens, and their axis says so."""
    words = texts.table(lesson.language, "explorer")
    return words["queries" if kind == "encoder" else "decoder_queries"]


def token_map(
    lesson: Lesson, attention: AttentionMap, kind: str, values: np.ndarray, **options: Any
) -> Drawing:
    """Any (queries, keys) matrix, with that attention's labels."""
    return matrix(
        values,
        attention.rows,
        attention.columns,
        row_title=query_title(lesson, kind),
        column_title=texts.table(lesson.language, "explorer")["keys"],
        colours=(style.QUERY, style.KEY),
        **options,
    )


def head_figure(trace: Trace, kind: str, layer: int, head: int, **options: Any) -> Drawing:
    seen = trace.attention[kind]
    cells = seen.weights[layer, head], seen.allowed[layer]
    return head_map(*cells, seen.rows, seen.columns, kind=kind, layer=layer, head=head, **options)


def snapshot_rows(sentence: dict[str, Any]) -> list[str]:
    """The row labels of one sentence in a training run's snapshot."""
    pairs = zip(sentence["target"], sentence["expected"], strict=True)
    return [f"{fed} → {expected}" for fed, expected in pairs]
