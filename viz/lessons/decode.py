"""Generation step by step; for an encoder, the predictions behind a [MASK]."""

from collections.abc import Callable
from dataclasses import asdict

import streamlit as st

from attention_lab.model import Backend, Generation, Sampling, decoding
from attention_lab.model.analysis import predictions
from attention_lab.model.analysis.predictions import Replay
from attention_lab.model.decoding import Branch, Ids
from attention_lab.viz.figures import charts, markup
from attention_lab.viz.figures.payload import pack
from attention_lab.viz.shell import cache, draw, pickers, state, texts, widgets
from attention_lab.viz.shell.lesson import NOTHING, Lesson, Page, generate, run, shown

t = texts.scope("decode")

_MOST_MASKS = 3


@cache.shared
def _decode(
    backend: Backend, source: Ids, beam: int, sampling: Sampling | None, forced: Ids
) -> tuple[Generation, Replay]:
    if beam > 1 or sampling or forced:
        result = backend.search(source, beam, sampling, start=forced)
    else:
        result = generate(backend, source, NOTHING)
    trace = run(backend, source, result.ids, NOTHING, True)
    return result, predictions.replay(backend, source, result.ids, trace, sampling)


def _forced(backend: Backend, source: Ids) -> Ids:
    """The tokens that the visitor chose in the model's place."""

    def parse(stored: str) -> Ids:
        ids = tuple(map(int, stored.split(",")))
        if len(ids) > backend.room(source) or not all(
            0 <= i < backend.info.vocab_size for i in ids
        ):
            raise ValueError(stored)
        return ids

    return state.parsed("forced", parse, ())


def steps(lesson: Lesson) -> None:
    if not lesson.info.has_decoder:
        _fill_in(lesson)
        return
    backend, source = lesson.backend, lesson.ids()[0]
    beam, sampling, forced = 1, None, _forced(backend, source)
    with widgets.row():
        method = widgets.tabs(
            "method", t("method"), {name: t(name) for name in ("greedy", "sample", "beam")}
        )
        if method == "beam":
            beam = widgets.select(
                "width", t("width"), {n: str(n) for n in range(2, 7)}, 3, width=170
            )
        elif method == "sample":
            sampling = Sampling(
                widgets.slider("temperature", t("temperature"), 0.1, 3.0, 1.0, 0.1),
                widgets.slider("top_k", t("top_k"), 0, 50, 0, 1),
                widgets.slider("top_p", t("top_p"), 0.05, 1.0, 1.0, 0.05),
                widgets.slider("seed", t("seed"), 0, 99, 0, 1),
            )
        result, replay = _decode(backend, source, beam, sampling, forced)
        with st.popover(t("head")):
            layer, head = pickers.head(replay.trace, list(replay.weights)[-1])
        if forced:
            widgets.button(t("undo"), {"forced": None, "step": None})
        draw.result(shown(result))

    trace, branches = replay.trace, _branches(backend, result)
    last = max([len(result.ids) - 1, *(len(branch.ids) - 1 for branch in result.tree)])
    cross = replay.weights.get("cross")
    film = {
        "source": [token.label for token in trace.source],
        "fed": [token.label for token in trace.target],
        "following": [token.label for token in trace.following],
        "first": replay.first,
        "output": result.ids,
        "own": replay.weights["decoder"][layer, head].astype(float).round(4).tolist(),
        "cross": None if cross is None else cross[layer, head].astype(float).round(4).tolist(),
        "steps": [list(map(asdict, candidates)) for candidates in replay.steps],
        "sampled": sampling is not None,
        "branches": branches,
        "step": state.number("step", 0, last, min(5 if branches else 3, last)),
        "words": texts.table("player")
        | {
            name: t(name, layer=layer, head=head)
            for name in ("encoder_runs", "encoder_reused", "triangle")
        },
    }
    draw.view("film", pack("film", film))
    formulas: dict[str, tuple[str, list[Callable[..., object]]]] = {
        "greedy": (r"y_t = \arg\max\ \mathrm{softmax}(z_t)", [decoding.greedy]),
        "sample": (
            r"y_t \sim \mathrm{softmax}(z_t / T)",
            [decoding.sample, decoding.sampling_probabilities],
        ),
        "beam": (
            r"\mathrm{score}(y) = \sum_t \log P(y_t \mid y_{<t}, x) "
            r"\Big/ \left(\frac{5 + |y|}{6}\right)^{0.6}",
            [decoding.beam_search, decoding.beam_score],
        ),
    }
    lesson.explain(formulas[method][0], *formulas[method][1])


def _branches(backend: Backend, result: Generation) -> list[dict[str, object]]:
    """Each branch with its place in its step's column, and its parent's place in the one before."""
    columns: dict[int, list[Branch]] = {}
    for branch in result.tree:
        columns.setdefault(len(branch.ids) - 1, []).append(branch)
    ranks = {b.ids: rank for column in columns.values() for rank, b in enumerate(column)}
    return [
        {
            "step": len(branch.ids) - 1,
            "rank": ranks[branch.ids],
            "parent": ranks.get(branch.ids[:-1], 0),
            "label": backend.label(branch.ids[-1]),
            "score": branch.log_probability,
            "fate": branch.fate,
            "won": branch.ids == result.ids[: len(branch.ids)],
        }
        for branch in result.tree
    ]


def _fill_in(lesson: Lesson) -> None:
    backend, mask = lesson.backend, lesson.backend.mask_token
    lesson.needs(mask, "predictions")
    assert mask
    draw.say(t("fills_in", mask=mask.label))
    source = lesson.ids()[0]
    if mask.id not in source:
        with widgets.row():
            hidden = pickers.token(backend.tokens(source), t("hide"), 2)
        source = (*source[:hidden], mask.id, *source[hidden + 1 :])
    trace = run(backend, source, (), NOTHING, True)
    places = [i for i, token_id in enumerate(source) if token_id == mask.id]
    st.html(markup.chips([token.label for token in trace.source], marked=places))
    if len(places) > _MOST_MASKS:
        with widgets.row():
            places = [widgets.select("place", t("position"), {i: str(i) for i in places})]
    for column, place in zip(st.columns(len(places)), places, strict=True):
        best = predictions.candidates(backend, trace.logits[place])
        figure = charts.bars(
            [candidate.label for candidate in best],
            {"": [candidate.probability for candidate in best]},
            title=t("behind", position=place),
            value_title=t("probability"),
            sideways=True,
            value_format=".1%",
        )
        with column:
            draw.figure(f"mask-{place}", figure)
    lesson.explain(r"P(x_i \mid x_{\ne i}) = \mathrm{softmax}(z_i)", predictions.candidates)


PAGE = Page(
    views={"steps": steps}, tries=({"method": "sample", "temperature": 1.2}, {"method": "beam"})
)
