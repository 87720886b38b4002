"""Tokens and their vectors: neighbours, arithmetic and directions."""

import re

import numpy as np
import streamlit as st

from attention_lab.model import Backend, LabError, Transformer
from attention_lab.model.analysis import embeddings
from attention_lab.model.analysis.embeddings import Answer, Embeddings, Ranking, Term
from attention_lab.model.backends.loading import BUNDLED
from attention_lab.viz.figures import charts, markup, vectors
from attention_lab.viz.figures.heatmaps import heatmap
from attention_lab.viz.shell import cache, draw, models, texts, widgets
from attention_lab.viz.shell.lesson import Lesson, Page

t = texts.scope("embeddings")

_MOST_WORDS = 40
_COSINE = r"\cos(a, b) = \frac{a \cdot b}{\lVert a \rVert\,\lVert b \rVert}"


def tokens(lesson: Lesson) -> None:
    pieces = lesson.backend.tokens(lesson.backend.encode(lesson.text))
    labels, ids = [piece.label for piece in pieces], [piece.id for piece in pieces]
    st.html(markup.chips(labels, ids, faint=[i for i, p in enumerate(pieces) if p.special]))
    table = lesson.backend.embeddings.table
    figure = heatmap(
        table[ids],
        labels,
        scale="signed",
        title=t("rows_of_table", rows=len(table), columns=table.shape[1]),
        row_title=t("token"),
        column_title=t("dimension"),
    )
    draw.figure("vectors", figure)
    code = [Transformer.embed] if lesson.info.open_blocks else lesson.backend.code("stack")
    lesson.explain(
        r"x_i = E[\mathrm{id}_i], \qquad E \in \mathbb{R}^{|V| \times d_{\mathrm{model}}}", *code
    )


def _terms(space: Embeddings, typed: str) -> list[Term]:
    words = [word for word in re.split(r"[\s,，、;；]+", typed[:2000]) if word]
    if not words:
        raise LabError("no words", "empty")
    if len(words) > _MOST_WORDS or len(typed) > 2000:
        raise LabError("too many words", "many_words", limit=_MOST_WORDS)
    return [space.term(word) for word in words]


def _say_pieces(terms: list[Term] | tuple[Term, ...]) -> None:
    for term in terms:
        if len(term.pieces) > 1:
            pieces = " + ".join(piece.label for piece in term.pieces)
            draw.say(
                t("several_pieces", word=term.word, count=len(term.pieces), pieces=pieces), "small"
            )


def _ranking(name: str, ranked: Ranking, title: str, marked: str = "") -> None:
    words = [word for word, _ in ranked]
    figure = charts.bars(
        words,
        {"": [cosine for _, cosine in ranked]},
        title=title,
        value_title=t("cosine"),
        sideways=True,
        value_range=(0, 1),
        highlight=words.index(marked) if marked in words else None,
        height=370,
    )
    draw.figure(name, figure)


def similar(lesson: Lesson) -> None:
    space = lesson.backend.embeddings
    default = "cat dog tea coffee Monday Friday" + " 猫 茶" * (lesson.backend.name == BUNDLED)
    with widgets.row():
        terms = _terms(space, widgets.text("words", t("words"), default))
        measure = widgets.tabs("measure", t("measure"), {"dot": t("dot"), "cosine": t("cosine")})
        names = [term.word for term in terms]
        word = terms[widgets.select("word", t("neighbours_of"), dict(enumerate(names)), width=260)]
    rows = np.stack([term.vector for term in terms])
    left, *columns = st.columns([2, 1, 1])
    with left:
        values = rows @ rows.T if measure == "dot" else embeddings.cosines(rows)
        draw.figure("pairs", heatmap(values, names, names, scale="signed", title=t(measure)))
    for column, wide in zip(columns, (False, True), strict=True):
        if ranked := space.nearest(word.vector, 8, without=[word], wide=wide):
            with column:
                _ranking(f"near-{wide}", ranked, t("in_chinese" if wide else "in_english"))
    _say_pieces(terms)
    lesson.explain(
        rf"a \cdot b = \sum_i a_i b_i, \qquad {_COSINE}", Embeddings.nearest, Embeddings._cosines
    )


@cache.shared
def _solve(backend: Backend, expression: str, keep_inputs: bool) -> Answer:
    return backend.embeddings.solve(expression, 8, keep_inputs)


def arithmetic(lesson: Lesson) -> None:
    space, presets = lesson.backend.embeddings, models.CATALOGUE["analogies"]
    with widgets.row():
        expression = widgets.text("sum", t("sum"), presets[0]["sum"])
        expected = widgets.text("expect", t("expect"), width=220).strip()
        exclude = widgets.toggle("exclude", t("exclude"), True)
    answer = _solve(lesson.backend, expression, not exclude)
    without = answer.terms if exclude else ()
    left, right = st.columns([2, 3])
    with left:
        _ranking("answers", answer.ranked, t("answers"), expected)
    with right:
        _arrows(space, answer)

    baselines = [
        t("baseline", word=term.word, nearest=nearest, cosine=cosine)
        for term in answer.terms
        if term.weight > 0
        for nearest, cosine in space.nearest(term.vector, 1, without)
    ]
    draw.say(t("baselines", neighbours=", ".join(baselines)))
    wanted = [space.term(expected)] if expected else []
    for term in wanted:
        rank = space.rank(answer.vector, term, without)
        draw.say(t("rank" if rank else "no_rank", word=expected, rank=rank, count=len(space.words)))
    _say_pieces([*answer.terms, *wanted])
    with widgets.row():
        for preset in presets:
            widgets.button(
                preset["sum"].replace("-", "−"), {"sum": preset["sum"], "expect": preset["answer"]}
            )
    if lesson.backend.name == BUNDLED:
        draw.say(t("why_it_misses", **models.measurements()["sentences_with"]), "small")
        larger = models.CATALOGUE["larger_model"]
        entry = models.CATALOGUE["hub"][larger]
        widgets.button(t("larger", name=entry["label"], size=entry["megabytes"]), {"model": larger})
    lesson.explain(
        rf"\arg\max_w\ \cos(E_w,\ E_a - E_b + E_c), \qquad {_COSINE}",
        Embeddings.solve,
        Embeddings.nearest,
        embeddings.project,
    )


def _arrows(space: Embeddings, answer: Answer) -> None:
    """For a − b + c: the arrow from b to a, and the same arrow again from c."""
    points = {term.word: term.vector for term in answer.terms}
    fitted = len(points)
    points |= {word: space.vector(word) for word, _ in answer.ranked[:2] if word not in points}
    flat = embeddings.project(np.stack([*points.values(), answer.vector]), fitted)
    place, total = dict(zip(points, flat, strict=False)), flat[-1]
    added = [term for term in answer.terms if term.weight > 0]
    taken = [term for term in answer.terms if term.weight < 0]
    moves = [(place[added[-1].word], total)] if added and len(answer.terms) > 1 else []
    if len(added) == 2 and len(taken) == 1:
        moves.append((place[taken[0].word], place[added[0].word]))
    figure = vectors.arrows(
        list(points),
        flat[:-1],
        total,
        moves,
        title=t("projection"),
        total_label=t("total"),
        height=370,
    )
    draw.figure("arrows", figure)


def direction(lesson: Lesson) -> None:
    space, example = lesson.backend.embeddings, models.CATALOGUE["direction"]
    with widgets.row():
        expression = widgets.text("direction", t("direction"), example["sum"], width=320)
        terms = _terms(space, widgets.text("along", t("words"), example["words"]))
    answer = _solve(lesson.backend, expression, False)
    reach = embeddings.along(answer.vector, np.stack([term.vector for term in terms]))
    order = np.argsort(-reach)
    figure = charts.bars(
        [terms[i].word for i in order],
        {"": reach[order]},
        value_title=t("reach", direction=expression),
        sideways=True,
        height=440,
    )
    draw.figure("direction", figure)
    _say_pieces([*answer.terms, *terms])
    lesson.explain(r"\frac{E_w \cdot d}{\lVert d \rVert}", embeddings.along)


PAGE = Page(
    views={"tokens": tokens, "similar": similar, "arithmetic": arithmetic, "direction": direction},
    tries=(
        {"text": "Photosynthesis is unbelievable 🙂"},
        {"view": "arithmetic", "sum": "king - man + woman", "expect": "queen"},
    ),
)
