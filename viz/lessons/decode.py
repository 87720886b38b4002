"""Generation step by step. For a model that writes nothing, the predictions that it does make."""

from collections.abc import Callable

from ...model import Backend, Generation, Sampling, decoding
from ...model.analysis import predictions
from ...model.decoding import Branch, Ids
from ..figures import charts
from ..figures.decoding import decoding_steps
from .common import pickers
from .common.course import BUNDLED
from .common.lesson import Lesson
from .common.page import Page

_MOST_MASKS = 3
_METHODS: dict[str, tuple[str, list[Callable[..., object]]]] = {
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


def steps(lesson: Lesson) -> None:
    if lesson.info.generates:
        _generate(lesson)
    elif lesson.info.labels:
        _classify(lesson)
    else:
        _fill_in(lesson)


def _generate(lesson: Lesson) -> None:
    t, backend, source = lesson.t, lesson.backend, lesson.source()
    with lesson.row():
        method = lesson.tabs("method", t("method"), {name: t(name) for name in _METHODS})
        beam, sampling = _settings(lesson, method)
        new_tokens = lesson.new_tokens()
        forced = lesson.forced(source, new_tokens)
        result = lesson.generate(
            source, new_tokens=new_tokens, beam=beam, sampling=sampling, start=forced
        )
        trace = lesson.run(source, result.ids)
        with lesson.popover(t("head")):
            kind = "cross" if lesson.info.translates else "decoder"
            layer, head = pickers.head(lesson, trace, kind)
        if forced:
            lesson.button(t("undo"), {"forced": None, "step": None})
        lesson.show_output(result)

    replay = lesson.compute(predictions.replay, backend, source, result.ids, trace, sampling)
    cross, last = replay.weights.get("cross"), len(result.ids) - 1
    figure = decoding_steps(
        source=[token.label for token in trace.source],
        fed=[token.label for token in trace.target],
        following=[token.label for token in trace.following],
        first=replay.first,
        output=result.ids,
        own=replay.weights["decoder"][layer, head],
        cross=None if cross is None else cross[layer, head],
        steps=[[vars(candidate) for candidate in step] for step in replay.steps],
        sampled=sampling is not None,
        branches=_branches(backend, result),
        # The tree may be longer than the winner, and links to its further steps show the last.
        step=min(lesson.number("step", 0, _steps_in(result) - 1, min(3, last)), last),
        layer=layer,
        head=head,
    )
    lesson.figure("steps", figure)
    formula, code = _METHODS[method]
    lesson.explain(formula, *code)


def _settings(lesson: Lesson, method: str) -> tuple[int, Sampling | None]:
    """The number of beams, and how to sample."""
    t = lesson.t
    if method == "beam":
        widths = {n: str(n) for n in range(2, 7)}
        return lesson.select("width", t("width"), widths, default=3, width=170), None
    if method == "sample":
        return 1, Sampling(
            temperature=lesson.slider("temperature", t("temperature"), 0.1, 3.0, 1.0, 0.1),
            top_k=lesson.slider("top_k", t("top_k"), 0, 50, 0, 1),
            top_p=lesson.slider("top_p", t("top_p"), 0.05, 1.0, 1.0, 0.05),
            seed=lesson.slider("seed", t("seed"), 0, 99, 0, 1),
        )
    return 1, None


def _steps_in(result: Generation) -> int:
    return max(len(ids) for ids in (result.ids, *(branch.ids for branch in result.tree)))


def _branches(backend: Backend, result: Generation) -> list[dict[str, object]]:
    """Each branch with its place in its step's column, and its parent's place in the one before."""
    columns: dict[int, list[Branch]] = {}
    for branch in result.tree:
        columns.setdefault(len(branch.ids), []).append(branch)
    ranks: dict[Ids, int] = {}
    for column in columns.values():
        ranks |= {branch.ids: rank for rank, branch in enumerate(column)}
    return [
        {
            "step": len(branch.ids) - 1,
            "rank": ranks[branch.ids],
            "parent": ranks.get(branch.ids[:-1], 0),
            "label": backend.tokenizer.label(branch.ids[-1]),
            "score": branch.log_probability,
            "fate": branch.fate,
            "won": branch.ids == result.ids[: len(branch.ids)],
        }
        for branch in result.tree
    ]


def _classify(lesson: Lesson) -> None:
    lesson.reword(look="classifies", note="classifies_note")
    trace = lesson.trace(logits=True)
    lesson.chips([token.label for token in trace.source])
    best = predictions.candidates(lesson.backend, trace.logits[0])
    _bars(lesson, "labels", best, lesson.t("labels"))
    lesson.explain(r"P(\mathrm{label} \mid x) = \mathrm{softmax}(z)", predictions.candidates)


def _fill_in(lesson: Lesson) -> None:
    t, tokenizer = lesson.t, lesson.backend.tokenizer
    mask = tokenizer.mask_token
    lesson.needs(mask and lesson.info.predicts, "predictions")
    assert mask
    lesson.reword(look="fills_in", note="fills_in_note", mask=mask.label)
    source = lesson.source()
    if mask.id not in source:
        with lesson.row():
            labels = [token.label for token in tokenizer.tokens(source)]
            hidden = pickers.token(lesson, labels, t("hide"), default=2)
        source = (*source[:hidden], mask.id, *source[hidden + 1 :])
    trace = lesson.run(source, (), logits=True)
    places = [i for i, token_id in enumerate(source) if token_id == mask.id]
    lesson.chips([token.label for token in trace.source], marked=places)
    if len(places) > _MOST_MASKS:
        with lesson.row():
            places = [lesson.select("place", t("position"), {i: str(i) for i in places})]
    for column, place in zip(lesson.columns(*(1 for _ in places)), places, strict=True):
        with column:
            best = predictions.candidates(lesson.backend, trace.logits[place])
            _bars(lesson, f"mask-{place}", best, t("behind", position=place))
    lesson.explain(r"P(x_i \mid x_{\ne i}) = \mathrm{softmax}(z_i)", predictions.candidates)


def _bars(lesson: Lesson, name: str, best: list[predictions.Candidate], title: str) -> None:
    figure = charts.bars(
        [candidate.label for candidate in best],
        {"": [candidate.probability for candidate in best]},
        title=title,
        value_title=lesson.t("probability"),
        sideways=True,
        value_format=".1%",
    )
    lesson.figure(name, figure)


PAGE = Page(
    views={"steps": steps},
    tries=(
        {"model": BUNDLED, "method": "sample", "temperature": 1.2},
        {"model": BUNDLED, "method": "beam"},
    ),
)
