"""Generation step by step; for an encoder or a classifier, its predictions."""

from collections.abc import Callable

from ...model import Backend, Generation, Sampling, decoding
from ...model.analysis import predictions
from ...model.backends.tokenizer import with_token
from ...model.decoding import Branch, Ids
from ..figures import charts
from ..figures.decoding import decoding_steps
from .common import comparisons, pickers
from .common.elements import INPUT
from .common.lesson import Lesson
from .common.page import LessonPage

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
_TRIES: dict[str, dict[str, object]] = {
    "sample": {"method": "sample", "temperature": 1.2},
    "beam": {"method": "beam", "width": 3},
    "greedy": {"method": "greedy"},
}
# For each kind of classifier, the name of its texts and its formula.
_CLASSIFIERS = {
    "one": ("one_label", r"P(\mathrm{label} \mid x) = \mathrm{softmax}(z)"),
    "independent": ("many_labels", r"P(\mathrm{label}_i \mid x) = \sigma(z_i)"),
    "regression": ("number", r"y = z"),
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
        if method != "beam":
            lesson.show_output(result)
    if method == "beam":  # a tree is low, so this leaves it in view
        _beside_greedy(lesson, method, result, new_tokens)
        if rare := lesson.rare_words():
            lesson.say(rare, small=True)
    _reword(lesson, method, beam, sampling)

    replay = lesson.compute(predictions.replay, backend, source, result.ids, trace, sampling)
    cross, last = replay.weights.get("cross"), len(result.ids) - 1
    # A tree opens whole. It may be longer than the winner, whose last step then shows all of it.
    opening = last if result.tree else min(3, last)
    step = lesson.number("step", 0, _steps_in(result) - 1, opening, reset_by=INPUT)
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
        step=min(step, last),
        layer=layer,
        head=head,
    )
    lesson.figure("steps", figure)
    if method == "sample" or (method == "greedy" and forced):
        _beside_greedy(lesson, method, result, new_tokens)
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
            seed=lesson.slider("seed", t("seed"), 0, 99, 0, 1, in_handout=False),
        )
    return 1, None


def _beside_greedy(lesson: Lesson, method: str, result: Generation, new_tokens: int | None) -> None:
    t, greedy = lesson.t, lesson.generate(result.source, new_tokens=new_tokens)
    title = t(f"wrote_{method}")
    if result.ids == greedy.ids:
        lesson.comparison(comparisons.line(lesson, t("same_as_greedy", wrote=title), result))
    else:
        lines = (
            comparisons.line(lesson, title, result),
            comparisons.line(lesson, t("wrote_alone"), greedy),
        )
        lesson.comparison(*lines)


def _reword(lesson: Lesson, method: str, beam: int, sampling: Sampling | None) -> None:
    """The words around the figure follow the method and its settings."""
    # Outputs are compared best in the reader's language, but a typed sentence is never replaced.
    example = None if "text" in lesson.recording.used else comparisons.example(lesson)
    sentence = {"text": example} if example else {}
    others = [name for name in _TRIES if name != method]
    lesson.reword(tries={f"try_{name}": _TRIES[name] | sentence for name in others})
    if method == "beam":
        lesson.reword(look="beam_look", note="beam_note", question="beam", width=beam)
    elif sampling:
        look = "sample_look"
        if sampling.top_k == 1:
            look = "no_choice_look"
        elif sampling.temperature != 1:
            look = "hot_look" if sampling.temperature > 1 else "cold_look"
        lesson.reword(look=look, note="sample_note", question="sample")
    elif not lesson.info.has_encoder:
        lesson.reword(question="continues")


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
    name, formula = _CLASSIFIERS[lesson.info.label_kind or "one"]
    tries = {"try_other_text": {"text": comparisons.english_example("weather")}}
    lesson.reword(look=f"{name}_look", note=f"{name}_note", question=name, tries=tries)
    with lesson.row():
        second = pickers.target(lesson)
    trace = lesson.trace(second, logits=True)
    lesson.chips([token.label for token in trace.source])
    best = predictions.candidates(lesson.backend, trace.logits[0])
    if name == "number" and len(best) == 1:
        number = f"{best[0].probability:z.2f}".replace("-", "−")
        lesson.result(lesson.t("output_is", number=number))
    else:
        _bars(lesson, "labels", best, lesson.t("labels"))
    lesson.explain(formula, predictions.candidates)


def _fill_in(lesson: Lesson) -> None:
    t, tokenizer = lesson.t, lesson.backend.tokenizer
    mask = tokenizer.mask_token
    lesson.needs(mask and lesson.info.predicts, "predictions")
    assert mask
    tries = {
        "try_hide": {"text": comparisons.english_example("later_word").format(mask=mask.label)}
    }
    lesson.reword("fills_in_look", "fills_in_note", "fills_in", tries, mask=mask.label)
    source = lesson.source()
    if mask.id not in source:
        with lesson.row():
            labels = [token.label for token in tokenizer.tokens(source)]
            hidden = pickers.token(lesson, labels, t("hide"), default=2)
        source = with_token(source, hidden, mask.id)
    trace = lesson.run(source, (), logits=True)
    places = [i for i, token_id in enumerate(source) if token_id == mask.id]
    lesson.chips([token.label for token in trace.source], marked=places)
    if len(places) > _MOST_MASKS:
        with lesson.row():
            names = {i: str(i) for i in places}
            places = [lesson.select("place", t("position"), names, reset_by=INPUT)]
    for column, place in zip(lesson.columns(*(1 for _ in places)), places, strict=True):
        with column:
            best = predictions.candidates(lesson.backend, trace.logits[place])
            _bars(lesson, f"mask-{place}", best, t("behind", position=place))
    lesson.explain(r"P(x_i \mid x_{\ne i}) = \mathrm{softmax}(z_i)", predictions.candidates)


def _bars(lesson: Lesson, name: str, best: list[predictions.Candidate], title: str) -> None:
    are_probabilities = lesson.info.label_kind != "regression"
    figure = charts.bars(
        [candidate.label for candidate in best],
        {"": [candidate.probability for candidate in best]},
        title=title,
        value_title=lesson.t("probability" if are_probabilities else "output"),
        sideways=True,
        value_format=".1%" if are_probabilities else ".2f",
    )
    lesson.figure(name, figure)


PAGE = LessonPage(views={"steps": steps})
