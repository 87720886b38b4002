"""Choosing a head, a token or a batch, and drawing one head, the same way on every page."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....model import LabError, Trace
from ....model.analysis.heads import best_head
from ....model.trace import AttentionMap
from ... import glosses, texts
from ...figures import style
from ...figures.matrix import head_map, matrix
from ...figures.payload import Drawing
from . import examples
from .elements import INPUT
from .lesson import Batch, Lesson

MOST_SENTENCES, MOST_TOKENS = 8, 128  # in a batch


def kind(lesson: Lesson, default: str = "cross") -> str:
    names = texts.table(lesson.language, "explorer")
    kinds = {kind: names[kind] for kind in lesson.info.shapes}
    usual = default if default in kinds else None
    return lesson.tabs("kind", lesson.t("kind"), kinds, usual, shared=True)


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
        lesson.index(f"layer{suffix}", lesson.t("layer"), layers, layer, shared=not suffix),
        lesson.index(f"head{suffix}", lesson.t("head"), heads, head, shared=not suffix),
    )


def head_name(lesson: Lesson, kind: str, layer: int, head: int, which: str = "") -> str:
    """A figure's title, and so its file's name. `which` tells it from another of the same head."""
    words = texts.table(lesson.language, "explorer")
    numbers = words["layer_number"].format(layer=layer), words["head_number"].format(head=head)
    return " · ".join(filter(None, (which, words[kind], *numbers)))


def numbered(labels: Sequence[str]) -> dict[int, str]:
    """Tokens as the options of a list, in which equal ones can be told apart."""
    return {i: f"{i}  {each}" for i, each in enumerate(labels)}


def token(lesson: Lesson, labels: Sequence[str], label: str, default: int = 1) -> int:
    usual, reset_by = min(default, len(labels) - 1), (*INPUT, "kind", "stack")
    return lesson.select("token", label, numbered(labels), usual, width=280, reset_by=reset_by)


def target(lesson: Lesson) -> str:
    """What the model reads besides the sentence; its meaning depends on the kind of model."""
    name = lesson.info.by_family("target", "continuation", "second")
    label, hint = lesson.t(name), lesson.t(f"{name}_hint")
    return lesson.text_box("target", label, placeholder=hint, reset_by=("text",), shared=True)


def batch(lesson: Lesson) -> Batch:
    """The visitor's sentence, and the others from a folded editor."""
    t, usual = lesson.t, examples.sentences(lesson.backend)
    if examples.is_bilingual(lesson.backend) and glosses.is_chinese(lesson.text):
        usual = examples.in_chinese()
    with lesson.popover(t("edit_batch")):
        others = lesson.lines("batch", t("batch"), "\n".join(usual[1:3]), 160)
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
