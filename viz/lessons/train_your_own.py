"""A visitor trains a small model on a made-up task, and watches it learn."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import streamlit as st
import torch

from attention_lab.model.store import checkpoint
from attention_lab.model.train import history, learning, toy
from attention_lab.model.train.toy import Progress, Recipe, ToyRun
from attention_lab.viz.figures import charts, markup
from attention_lab.viz.shell import cache, draw, state, texts, turns, widgets
from attention_lab.viz.shell.lesson import Lesson, Page

from .training import snapshot_figure

t = texts.scope("train-your-own")

AT_ONCE, MOST_WAITING = 2, 10
_trainers = ThreadPoolExecutor(AT_ONCE, initializer=torch.set_num_threads, initargs=(1,))
_places = threading.Semaphore(AT_ONCE + MOST_WAITING)


@cache.shared
def _untrained(recipe: Recipe) -> Progress:
    return ToyRun(recipe).progress


def _start(recipe: Recipe) -> None:
    if (job := st.session_state.get("job")) and not job[1].done():
        return
    st.session_state["no_place"] = not _places.acquire(blocking=False)
    if st.session_state["no_place"]:
        return
    run = ToyRun(recipe)
    future = _trainers.submit(run.train, turns.give_way)
    future.add_done_callback(_leave)
    st.session_state["job"] = run, future


def _leave(future: Future[None]) -> None:
    _places.release()
    if not future.cancelled() and (error := future.exception()):
        logging.getLogger(__name__).error("a training run failed", exc_info=error)


def _stop(run: ToyRun, future: Future[None]) -> None:
    run.stop.set()
    future.cancel()  # if it was still waiting


def _open() -> None:
    state.put({"model": toy.NAME, "text": None, "layer": None, "head": None})
    st.session_state["go_to"] = "attention"


def train(lesson: Lesson) -> None:
    run, future = st.session_state.get("job", (None, None))
    running = future is not None and not future.done()
    with widgets.row():
        task = widgets.tabs("task", t("task"), {name: t(name) for name in toy.TASKS})
        layers = widgets.select("layers", t("layers"), {n: str(n) for n in (1, 2, 3)}, 2, width=140)
        heads = widgets.select("heads", t("heads"), {n: str(n) for n in (1, 2, 4, 8)}, 4, width=140)
        epsilon = widgets.select(
            "epsilon", t("smoothing"), {e: str(e) for e in (0.0, 0.1, 0.3)}, 0.1, width=220
        )
    with widgets.row():
        positional, causal = (
            widgets.toggle(name, t(name), True) for name in ("positional", "causal")
        )
        recipe = Recipe(task, layers, heads, epsilon, positional, causal)
        if running:
            st.button(t("stop"), on_click=_stop, args=(run, future))
        else:
            st.button(t("start"), key="start", type="primary", on_click=_start, args=(recipe,))
        if run and (result := run.progress.result):
            st.button(t("open"), on_click=_open)
            archive = lambda: checkpoint.zipped(result.checkpoint, "my-model")  # noqa: E731
            st.download_button(t("download"), archive, "my-model.zip", on_click="ignore")
    if st.session_state.pop("no_place", False):
        draw.notice(t("busy"))

    @st.fragment(run_every=1 if running else None)
    def watch() -> None:
        if running and future.done():
            st.rerun()
        if run and (running or run.recipe == recipe):
            _progress(run.progress, run.recipe, waiting=running and not future.running())
        else:
            _progress(_untrained(recipe), recipe, waiting=False)

    watch()
    lesson.explain(
        r"\mathcal{L} = -\frac{1}{n} \sum_t \sum_y q_t(y) \log P(y \mid y_{<t}, x)",
        ToyRun.train,
        learning.train_step,
    )


def _progress(progress: Progress, recipe: Recipe, waiting: bool) -> None:
    step, watched = len(progress.losses), progress.watched
    accuracy = progress.accuracy[-1][1] if progress.accuracy else 0
    status = "waiting" if waiting else "done" if progress.result else "running" if step else "ready"
    st.progress(
        step / toy.STEPS,
        t(status, step=step, steps=toy.STEPS, seconds=progress.seconds, accuracy=accuracy),
    )
    left, right = st.columns(2)
    axes: dict[str, Any] = {"x_title": t("step"), "x_range": (0, toy.STEPS), "height": 200}
    with left:
        losses = {"": (range(1, step + 1), progress.losses)}
        draw.figure("loss", charts.lines(losses, title=t("training_loss"), y_range=(0, 6), **axes))
        matches = {"": ([s for s, _ in progress.accuracy], [100 * a for _, a in progress.accuracy])}
        draw.figure(
            "accuracy", charts.lines(matches, title=t("accuracy"), y_range=(-5, 105), **axes)
        )
    with right:
        row = [watched["text"], progress.right, watched["translation"][:40]]
        st.html(markup.table([row], [t("unseen_input"), t("right"), t("answer_now")]))
        draw.figure("attention", snapshot_figure(watched, *history.aligning_head(watched), 340))
    for name in ("causal", "positional"):
        if not getattr(recipe, name):
            draw.say(t(f"without_{name}"))


PAGE = Page(views={"train": train}, tries=({"causal": False}, {"positional": False}))
