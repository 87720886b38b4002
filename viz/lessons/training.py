"""How the model is trained: teacher forcing, gradients, label smoothing and dropout."""

import numpy as np

from ...model import Backend, Trace, teacher_forcing
from ...model.analysis import experiments, predictions, simulations
from ...model.analysis.question import first_stack
from ...model.backends import tracing
from ...model.decoding import Ids
from ...model.transformer import dropout
from ..figures import charts, markup
from ..figures.matrix import matrix
from .common import comparisons
from .common.lesson import Lesson
from .common.page import LessonPage
from .training_history import replay, schedule

_CLASSES, _RIGHT_CLASS = 5, 2
_MOST_PASSES_LISTED = 5
_MOST_DIMENSIONS = 64


def forcing(lesson: Lesson) -> None:
    lesson.needs(lesson.info.generates, "decoder")
    t, (source, output, is_right) = lesson.t, _example(lesson)
    if not output:
        lesson.reword(look="own_text_look", note="own_text_note")
    elif not is_right:
        lesson.reword(look="no_answer_look")
    if not lesson.info.causal:
        lesson.reword(note="no_mask_note")
    _suggest_a_surprise(lesson)
    trace = lesson.run(source, output)
    scored = _scored_rows(trace, output)
    losses, logits = trace.losses()[scored], trace.logits[scored]
    fed, right = trace.target[scored], trace.following[scored]
    count = len(right)
    guesses, _ = predictions.likeliest(lesson.backend, logits)
    guess_chips = [
        markup.chips([guess], marked=[] if row.argmax() == token.id else [0])
        for guess, row, token in zip(guesses, logits, right, strict=True)
    ]
    rows = [
        [t("fed"), *(markup.chips([token.label]) for token in fed)],
        [
            t("right" if is_right else "own_token"),
            *(markup.chips([token.label]) for token in right),
        ],
        [t("guess"), *guess_chips],
        [t("p_right"), *map(markup.weight, np.exp(-losses))],
    ]
    lesson.table(rows, kind="batch")
    one_pass, many_passes = lesson.columns(3, 2)
    with one_pass:
        chart = charts.bars(
            [token.label for token in right],
            {"": losses},
            title=t("one_pass", loss=losses.mean()),
            value_title=t("loss"),
            height=300,
        )
        lesson.figure("losses", chart)
    with many_passes:
        lesson.say(t("many_passes", count=count))
        labels = [token.label for token in (fed[0], *right)]
        passes: list[list[object]] = [
            [i, markup.chips(labels[:i]), "→", markup.chips([labels[i]])]
            for i in range(1, min(count, _MOST_PASSES_LISTED) + 1)
        ]
        if count > _MOST_PASSES_LISTED:
            passes.append(["…"])
        lesson.table(passes)
    lesson.explain(r"\mathcal{L} = -\frac{1}{n} \sum_t \log P(y_t \mid y_{<t}, x)", Trace.losses)


def gradients(lesson: Lesson) -> None:
    lesson.needs(lesson.info.has("ffn.hidden"), "own_network")
    t, (source, output, is_right) = lesson.t, _example(lesson)
    if not is_right:
        lesson.reword(look="no_answer_look")
    _suggest_a_surprise(lesson)
    epsilon = lesson.backend.training.get("label_smoothing", 0.0)
    result = lesson.compute(experiments.gradient_norms, lesson.backend, source, output, epsilon)
    numbers = {
        "target": len(output) or len(source) - 1,
        "vocabulary": lesson.info.vocab_size,
        "epsilon": epsilon,
        "loss": result.loss,
        "total": float(np.linalg.norm(list(result.norms.values()))),
        "count": sum(lesson.info.parameters.values()),
    }
    left, right = lesson.columns(2, 3)
    with left:
        third = "step_3_smoothed" if epsilon else "step_3"
        keys = "step_1", "step_2", third, "step_4", "step_5"
        lesson.table([[n, t(key, **numbers)] for n, key in enumerate(keys, start=1)])
    with right:
        names = []
        for part in result.norms:
            stack, _, layer = part.partition(".")
            names.append(f"{t(stack)} {layer}".strip())
        lengths = {"": list(result.norms.values())}
        chart = charts.bars(names, lengths, title=t("gradient_norms"), sideways=True, height=420)
        lesson.figure("gradients", chart)
    lesson.explain(
        r"\theta \leftarrow \theta - \eta\; \mathrm{Adam}(\nabla_\theta \mathcal{L})",
        teacher_forcing.batch_loss,
        experiments.gradient_norms,
    )


def smoothing(lesson: Lesson) -> None:
    t = lesson.t
    epsilon = lesson.slider("epsilon", t("epsilon"), 0.0, 0.5, 0.1, 0.05)
    target = simulations.smoothed_target(_CLASSES, _RIGHT_CLASS, epsilon)
    if epsilon:
        tries = {"try_no_smoothing": {"epsilon": 0.0}}
        lesson.reword(look="smoothing_look", tries=tries, right=target[_RIGHT_CLASS])
    else:
        tries = {"try_smoothing": {"epsilon": 0.2}}
        lesson.reword(look="no_smoothing_look", note="no_smoothing_note", tries=tries)
    left, right = lesson.columns(1, 1)
    with left:
        chart = charts.bars(
            [t("right_class" if i == _RIGHT_CLASS else "other_class") for i in range(_CLASSES)],
            {"": target},
            title=t("target_distribution"),
            value_range=(0, 1.05),
            highlight=_RIGHT_CLASS,
            height=380,
        )
        lesson.figure("target", chart)
    with right:
        confidences = np.append(np.linspace(0.2, 0.95, 31), 1 - np.geomspace(0.04, 1e-4, 15))
        series = {
            f"ε = {e:g}": (confidences, simulations.loss_by_confidence(confidences, _CLASSES, e))
            for e in (epsilon, 0.0)
        }
        chart = charts.lines(
            series,
            title=t("over_confidence"),
            x_title=t("confidence"),
            y_title=t("loss"),
            marks={target[_RIGHT_CLASS]: ""} if epsilon else None,
        )
        lesson.figure("loss", chart)
    if epsilon:
        lesson.say(t("convention", right=target[_RIGHT_CLASS], other=1 - epsilon), small=True)
    lesson.explain(
        r"q(y) = (1 - \varepsilon)\,[y = y^*] + \varepsilon / |V|, \qquad "
        r"\mathcal{L} = -\sum_y q(y) \log p(y)",
        teacher_forcing.smoothed_loss,
    )


def dropping(lesson: Lesson) -> None:
    lesson.needs(lesson.info.has("ffn.hidden"), "own_network")
    t, (source, output, _) = lesson.t, _example(lesson)
    trace = lesson.run(source, output)
    seed = 0
    if lesson.info.dropout:
        seed = lesson.slider("seed", t("seed"), 0, 99, 0, 1, in_handout=False)
        lesson.reword(tries={"try_seed": {"seed": (seed + 1) % 100}})
    else:
        lesson.reword(look="no_dropout_look")
    word = next((i for i, token in enumerate(trace.source) if not token.special), 0)
    inputs, probabilities = lesson.compute(_four_passes, lesson.backend, source, output, seed)
    vectors, scored = inputs[:, word, :_MOST_DIMENSIONS], _scored_rows(trace, output)
    modes = [t(mode, number=n) for mode in ("training_mode", "evaluation_mode") for n in (1, 2)]
    figure = matrix(
        vectors,
        modes,
        scale="signed",
        allowed=vectors != 0,
        title=t("dropped", share=lesson.info.dropout, token=trace.source[word].label),
        column_title=t("dimension"),
        height=200,
    )
    lesson.figure("dropped", figure)
    rows = [
        [mode, *(markup.weight(p, 3) for p in row[scored])]
        for mode, row in zip(modes, probabilities, strict=True)
    ]
    right = [markup.token(token.label) for token in trace.following[scored]]
    lesson.table(rows, [t("p_right"), *right], "numbers")
    lesson.explain(
        r"\mathrm{dropout}(x) = \frac{m \odot x}{1 - p}, \qquad m_i \sim \mathrm{Bernoulli}(1 - p)",
        dropout,
    )


def _four_passes(backend: Backend, source: Ids, output: Ids, seed: int) -> tuple[np.ndarray, ...]:
    """Two with dropout and two without: the first layer's input, and each right token's p."""
    name = f"{first_stack(backend.info)}.input"
    traces = [
        tracing.record(backend, [source], [output], dropout_seed=s, keep=(name,))[0]
        for s in (2 * seed, 2 * seed + 1, None, None)
    ]
    inputs = np.stack([trace.tensors[name] for trace in traces])
    return inputs, np.stack([np.exp(-trace.losses()) for trace in traces])


def _example(lesson: Lesson) -> tuple[Ids, Ids, bool]:
    """The source, the output that the model is to learn, and whether that is a right answer.

    A model that only continues a text learns the text itself, so its output is empty.
    """
    t, backend = lesson.t, lesson.backend
    source = lesson.source()
    if not (lesson.info.translates or lesson.chat):
        lesson.needs(len(source) > 1, "two_tokens")
        return source, (), True
    with lesson.row():
        answer = lesson.text_box(
            "target",
            t("right_answer"),
            comparisons.right_answer(lesson),
            placeholder=t("no_answer_hint"),
            reset_by=("text",),
            shared=True,
        )
    if not answer.strip():
        return source, lesson.generate(source).ids, False
    source, output = tracing.with_target(backend, lesson.text, answer, lesson.chat)
    if backend.asks_for_translation(source) and output[-1] not in backend.end_ids:
        output += (min(backend.end_ids),)  # the model must also learn where to stop
    backend.tokenizer.within_limit(backend.decoder_input(source, output[:-1]))
    return source, output, True


def _scored_rows(trace: Trace, output: Ids) -> slice:
    """The rows that predict the output. In a text alone, all but the last have a right answer."""
    return slice(len(trace.target) - len(output), None) if output else slice(-1)


def _suggest_a_surprise(lesson: Lesson) -> None:
    tries: dict[str, dict[str, object]] = {}
    if not (lesson.info.translates or lesson.chat):
        tries["try_repeat"] = {"text": comparisons.english_example("repeat")}
    elif sentence := comparisons.example(lesson):
        wrong = comparisons.example(lesson, "wrong_answer")
        tries["try_wrong_answer"] = {"text": sentence, "target": wrong}
    if comparisons.watched(lesson.backend):
        tries["try_replay"] = {"view": "replay"}
    lesson.reword(tries=tries)


PAGE = LessonPage(
    views={
        "forcing": forcing,
        "gradients": gradients,
        "replay": replay,
        "smoothing": smoothing,
        "dropout": dropping,
        "schedule": schedule,
    },
    more=("smoothing", "dropout", "schedule"),
    opens_with=comparisons.example,
)
