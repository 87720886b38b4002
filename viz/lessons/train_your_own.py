"""A visitor trains a small model on a made-up task, and watches it learn."""

from typing import Any

from ...model.analysis.heads import aligning_head
from ...model.train import optimiser, toy
from ...model.train.toy import Progress, Recipe
from ..figures import charts
from ..figures.matrix import head_map
from .common import pickers
from .common.course import OWN_MODEL
from .common.lesson import Lesson
from .common.page import Page


def train(lesson: Lesson) -> None:
    t = lesson.t
    with lesson.row():
        task = lesson.tabs("task", t("task"), {name: t(name) for name in toy.TASKS})
        layers = lesson.select("layers", t("layers"), _numbers(1, 2, 3), 2, width=140)
        heads = lesson.select("heads", t("heads"), _numbers(1, 2, 4, 8), 4, width=140)
        epsilon = lesson.select("epsilon", t("smoothing"), _numbers(0.0, 0.1, 0.3), 0.1, width=230)
    with lesson.row():
        positional = lesson.toggle("positional", t("positional"), True)
        causal = lesson.toggle("causal", t("causal"), True)
        recipe = Recipe(task, layers, heads, epsilon, positional, causal)
        run = lesson.training(toy.train, recipe)
        if run.value and run.status not in ("waiting", "running"):
            start_afresh = {"model": OWN_MODEL, "text": None, "layer": None, "head": None}
            lesson.button(t("open"), start_afresh, page="attention")
            lesson.download(t("download"), "my-model.zip", run.value.zipped)

    progress = run.value or lesson.compute(toy.untrained, recipe)
    status = run.status if run.value else "untrained"
    numbers = {"step": len(progress.losses), "steps": toy.STEPS, "seconds": progress.seconds}
    lesson.say(t(status, accuracy=progress.accuracy[-1][1], **numbers))
    _show(lesson, progress)
    with lesson.answer():
        if not causal:
            lesson.say(t("without_causal"))
        if not positional:
            lesson.say(t("without_positional"))
    lesson.explain(
        r"\mathcal{L} = -\frac{1}{n} \sum_t \sum_y q_t(y) \log P(y \mid y_{<t}, x)",
        toy.train,
        optimiser.train_step,
    )


def _numbers(*values: Any) -> dict[Any, str]:
    return {value: str(value) for value in values}


def _show(lesson: Lesson, progress: Progress) -> None:
    t, watched = lesson.t, progress.watched
    axes: dict[str, Any] = {"x_title": t("step"), "x_range": (0, toy.STEPS), "height": 200}
    left, right = lesson.columns(1, 1)
    with left:
        losses = {"": (range(1, len(progress.losses) + 1), progress.losses)}
        lesson.figure(
            "loss", charts.lines(losses, title=t("training_loss"), y_range=(0, 6), **axes)
        )
        steps, shares = zip(*progress.accuracy, strict=True)
        matches = {"": (steps, [100 * share for share in shares])}
        chart = charts.lines(matches, title=t("accuracy"), y_range=(-5, 105), **axes)
        lesson.figure("accuracy", chart)
    with right:
        row = [watched["text"], progress.right, watched["translation"][:40]]
        lesson.table([row], [t("unseen_input"), t("right"), t("answer_now")])
        layer, head = aligning_head(watched)
        labels = pickers.snapshot_rows(watched), watched["source"]
        figure = head_map(
            watched["cross"][layer][head],
            None,
            *labels,
            kind="cross",
            layer=layer,
            head=head,
            height=340,
        )
        lesson.figure("attention", figure)


PAGE = Page(views={"train": train}, tries=({"causal": False}, {"positional": False}))
