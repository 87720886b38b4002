"""Tokens and their vectors: neighbours, arithmetic and directions."""

import re
from collections.abc import Sequence

import numpy as np

from ...model import Backend, LabError
from ...model.text import embeddings
from ...model.text.embeddings import Answer, Embeddings, Ranking, Term
from ..figures import charts, vectors
from ..figures.matrix import matrix
from .common.course import catalogue
from .common.lesson import Lesson
from .common.page import LessonPage

_MOST_WORDS, _MOST_CHARACTERS = 40, 2000
_USUAL_WORDS = ("cat", "dog", "tea", "coffee", "Monday", "Friday", "猫", "茶")
_COSINE = r"\cos(a, b) = \frac{a \cdot b}{\lVert a \rVert\,\lVert b \rVert}"


def tokens(lesson: Lesson) -> None:
    t = lesson.t
    pieces = lesson.run(lesson.source(), ()).source
    labels, ids = [piece.label for piece in pieces], [piece.id for piece in pieces]
    table = lesson.backend.embeddings.table
    figure = matrix(
        table[ids],
        labels,
        scale="signed",
        title=t("rows_of_table", rows=len(table), columns=table.shape[1]),
        row_title=t("token"),
        column_title=t("dimension"),
        height=420,
    )
    with lesson.answer():
        lesson.chips(labels, ids, faint=[i for i, piece in enumerate(pieces) if piece.special])
        lesson.figure("vectors", figure)
    if _knows_english(lesson.backend.embeddings):
        rare = "Photosynthesis is unbelievable"
        if lesson.can_spell(lesson.backend.tokenizer.encode("🙂")):
            lesson.reword(tries={"try_rare": {"text": f"{rare} 🙂"}})
        else:
            lesson.reword(tries={"try_rare_words": {"text": rare}})
    code = lesson.backend.code("stack")[:1]
    lesson.explain(
        r"x_i = E[\mathrm{id}_i], \qquad E \in \mathbb{R}^{|V| \times d_{\mathrm{model}}}", *code
    )


def similar(lesson: Lesson) -> None:
    t, space = lesson.t, lesson.backend.embeddings
    known = [word for word in _USUAL_WORDS if word in space or word.lower() in space]
    usual = known if len(known) > 2 else space.words[: len(_USUAL_WORDS)]
    with lesson.row():
        typed = lesson.text_box("words", t("words"), " ".join(usual))
        terms = _terms(space, typed)
        names = [term.word for term in terms]
        measure = lesson.tabs("measure", t("measure"), {"dot": t("dot"), "cosine": t("cosine")})
        options = dict(enumerate(names))
        word = terms[lesson.select("word", t("neighbours_of"), options, reset_by=("words",))]
    rows = np.stack([term.vector for term in terms])
    left, middle, right = lesson.columns(2, 1, 1)
    with left:
        values = rows @ rows.T if measure == "dot" else embeddings.cosines(rows)
        figure = matrix(values, names, names, scale="signed", title=t(f"{measure}_of_pairs"))
        lesson.figure("pairs", figure)
    chinese = space.nearest(word.vector, 8, without=[word], chinese=True)
    others = space.nearest(word.vector, 8, without=[word], chinese=False)
    with middle:
        _ranking(lesson, "nearest", others, t("nearest", word=word.word))
    with right:
        _ranking(lesson, "chinese", chinese, t("in_chinese", word=word.word))
    if chinese and _knows_english(space):
        lesson.say(t("two_languages"), small=True)
    _say_pieces(lesson, terms)
    _say_if_borrowed(lesson)
    if not _knows_english(space):
        lesson.reword(look="look_at_own_tokens")
    elif measure == "cosine":
        lesson.reword(look="look_at_cosines")
    else:
        lesson.reword(tries={"try_opposites": {"words": "hot cold big small red blue"}})
    lesson.explain(rf"a \cdot b = \sum_i a_i b_i, \qquad {_COSINE}", Embeddings.nearest)


def arithmetic(lesson: Lesson) -> None:
    t, space, presets = lesson.t, lesson.backend.embeddings, catalogue("examples")["analogies"]
    if not _knows_english(space):
        presets = []
        lesson.reword(look="look_at_own_sum", question="own_sum")
    usual = presets[0]["sum"] if presets else _own_sum(space, "{} - {} + {}")
    with lesson.row():
        expression = lesson.text_box("sum", t("sum"), usual)
        expected = lesson.text_box("expect", t("expect"), width=220).strip()
        exclude = lesson.toggle("exclude", t("exclude"), True)
    answer = lesson.compute(_solve, lesson.backend, expression, keep_inputs=not exclude)
    without = answer.terms if exclude else ()
    wanted = [space.term(expected)] if expected else []
    with lesson.answer():
        left, right = lesson.columns(2, 3)
        with left:
            _ranking(lesson, "answers", answer.ranked, t("answers"), expected)
        with right:
            _arrows(lesson, answer)
        _say_if_borrowed(lesson)
        _say_baselines(lesson, answer, without)
        for term in wanted:
            rank = space.rank(answer.vector, term, without)
            wording = "rank" if rank else "no_rank"
            lesson.say(t(wording, word=expected, rank=rank, count=len(space.words)))
    _say_pieces(lesson, [*answer.terms, *wanted])
    with lesson.row():
        for preset in presets:
            label = preset["sum"].replace("-", "−")
            lesson.button(label, {"sum": preset["sum"], "expect": preset["answer"]})
    if exclude:
        lesson.reword(tries={"try_inputs": {"sum": expression, "exclude": False}})
    lesson.explain(
        rf"\arg\max_w\ \cos(E_w,\ E_a - E_b + E_c), \qquad {_COSINE}",
        Embeddings.solve,
        Embeddings.nearest,
        embeddings.project,
    )


def direction(lesson: Lesson) -> None:
    t, space, example = lesson.t, lesson.backend.embeddings, catalogue("examples")["direction"]
    if _knows_english(space):
        jobs = {"direction": "she - he", "along": "king queen nurse doctor teacher driver"}
        lesson.reword(tries={"try_jobs": jobs})
    else:
        example = {"sum": _own_sum(space, "{} - {}"), "words": " ".join(space.words[:10])}
        lesson.reword(note="own_direction_note")
    with lesson.row():
        expression = lesson.text_box("direction", t("direction"), example["sum"], width=320)
        terms = _terms(space, lesson.text_box("along", t("words"), example["words"]))
    answer = lesson.compute(_solve, lesson.backend, expression, keep_inputs=False)
    reach = embeddings.along(answer.vector, np.stack([term.vector for term in terms]))
    order = np.argsort(-reach)
    figure = charts.bars(
        [terms[i].word for i in order],
        {"": reach[order]},
        value_title=t("reach", direction=expression),
        sideways=True,
        height=440,
    )
    lesson.figure("direction", figure)
    _say_pieces(lesson, [*answer.terms, *terms])
    _say_if_borrowed(lesson)
    lesson.explain(r"\frac{E_w \cdot d}{\lVert d \rVert}", embeddings.along)


def _knows_english(space: Embeddings) -> bool:
    """False of a model that was trained on a made-up task, or on other languages."""
    return all(word in space for word in ("the", "go", "went"))


def _own_sum(space: Embeddings, pattern: str) -> str:
    """An example for a model that knows no English, made of its first words."""
    return pattern.format(*space.words[:3], *"abc")


def _solve(backend: Backend, expression: str, keep_inputs: bool) -> Answer:
    return backend.embeddings.solve(expression, top=8, keep_inputs=keep_inputs)


def _terms(space: Embeddings, typed: str) -> list[Term]:
    words = [word for word in re.split(r"[\s,，、;；]+", typed[:_MOST_CHARACTERS]) if word]
    if not words:
        raise LabError("no words", "empty")
    if len(words) > _MOST_WORDS or len(typed) > _MOST_CHARACTERS:
        raise LabError("too many words", "many_words", limit=_MOST_WORDS)
    return [space.term(word) for word in words]


def _ranking(lesson: Lesson, name: str, ranked: Ranking, title: str, marked: str = "") -> None:
    if not ranked:
        return
    words, cosines = zip(*ranked, strict=True)
    figure = charts.bars(
        words,
        {"": cosines},
        title=title,
        value_title=lesson.t("cosine"),
        sideways=True,
        value_range=(-1 if min(cosines) < 0 else 0, 1),
        highlight=words.index(marked) if marked in words else None,
        height=370,
    )
    lesson.figure(name, figure)


def _arrows(lesson: Lesson, answer: Answer) -> None:
    """For a − b + c: the arrow from b to a, and the same arrow again from c."""
    space = lesson.backend.embeddings
    points = {term.word: term.vector for term in answer.terms}
    fitted = len(points)
    points |= {word: space.vector(word) for word, _ in answer.ranked[:2] if word not in points}
    flat = embeddings.project(np.stack([*points.values(), answer.vector]), fitted)
    place, total = dict(zip(points, flat[:-1], strict=True)), flat[-1]
    added = [term for term in answer.terms if term.weight > 0]
    taken = [term for term in answer.terms if term.weight < 0]
    moves = []
    if added and len(answer.terms) > 1:
        moves.append((place[added[-1].word], total))
    if len(added) == 2 and len(taken) == 1:
        moves.append((place[taken[0].word], place[added[0].word]))
    titles = {"title": lesson.t("projection"), "total_label": lesson.t("total")}
    lesson.figure(
        "arrows", vectors.arrows(list(points), flat[:-1], total, moves, height=370, **titles)
    )


def _say_baselines(lesson: Lesson, answer: Answer, without: Sequence[Term]) -> None:
    """Each added word's own nearest neighbour, which may already be the answer."""
    baselines = []
    for term in answer.terms:
        if term.weight > 0:
            for nearest, cosine in lesson.backend.embeddings.nearest(term.vector, 1, without):
                baselines.append(
                    lesson.t("baseline", word=term.word, nearest=nearest, cosine=cosine)
                )
    if baselines:
        lesson.say(lesson.t("baselines", neighbours=lesson.t("and").join(baselines)))


def _say_pieces(lesson: Lesson, terms: Sequence[Term]) -> None:
    for term in terms:
        if len(term.pieces) > 1:
            pieces = " + ".join(piece.label for piece in term.pieces)
            text = lesson.t("several_pieces", word=term.word, count=len(term.pieces), pieces=pieces)
            lesson.say(text, small=True)


def _say_if_borrowed(lesson: Lesson) -> None:
    if lender := lesson.backend.training.get("borrowed_from"):
        name = catalogue("models").get(lender, {}).get("label", lender)
        lesson.say(lesson.t("borrowed", name=name))


PAGE = LessonPage(
    views={"tokens": tokens, "similar": similar, "arithmetic": arithmetic, "direction": direction},
    more=("direction",),
)
