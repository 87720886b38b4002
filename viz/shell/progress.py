"""Long work on the page: starting it, its place in the queue, its progress, and Stop."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from ..figures.markup import tag
from ..lessons.common.elements import Job, Recording
from ..texts import Words
from . import host
from .runner.jobs import Run
from .runner.messages import JobState, ModelName, Request

_MOST_ROUNDS = 8  # one job's result may call for another job


def record_with_jobs(
    request: Request, waiting: Callable[[int], object], start_training: bool
) -> tuple[Request, Recording]:
    """Record a page, start the work that it waits for, and record it again with what is known.

    `start_training` is for the lecture, where a clicker cannot press Start.
    """
    pages, jobs, visitor = host.running.pages, host.running.jobs, host.running.visitor()
    # Only what a visitor does may end their other job, or two tabs would end each other's for ever.
    by_visitor = not st.session_state.pop("redrawn_for_a_job", False)
    recording = pages.record(request, waiting)
    for _ in range(_MOST_ROUNDS):
        wanted = _jobs(recording)
        if by_visitor or not jobs.current(visitor):
            _start_next(wanted, request.model, start_training)
        runs = [run for job in wanted if (run := jobs.find(visitor, job))]
        # A page is the same before a job and while it waits for the job's first result.
        told = [run for run in runs if run.job.trains or run.value or not run.alive]
        states = tuple(JobState(run.job.key, run.status, run.value) for run in told)
        if states == request.jobs:
            break
        request = replace(request, jobs=states)
        recording = pages.record(request, waiting)
    return request, recording


def show(job: Job, request: Request, t: Words) -> None:
    jobs, visitor = host.running.jobs, host.running.visitor()
    run, current = jobs.find(visitor, job), jobs.current(visitor)
    if run and run.alive:
        _watch(run, t, redraws=True)
        return
    if run and JobState(job.key, run.status, run.value) not in request.jobs:
        st.rerun()  # it has ended since the page was recorded
    if run and run.status == "finished" and not job.trains:
        return
    status = ""
    if run and run.refusal:
        status = t.problem(*run.refusal.args)
    elif run and run.status == "failed":
        status = t("job_failed")
    elif current and (current.job.trains or job.trains):
        status = t("stops_training" if current.job.trains else "stops_other_work")
    elif run and not job.trains:
        status = t("job_stopped")
    elif current:
        st.html(tag("p", t("job_is_next"), class_="lab-say small"))
        return
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        start = partial(jobs.start, visitor, job, request.model)
        st.button(
            t("start"),
            key="start" if job.trains else f"start-{job.key}",
            on_click=start,
            type="primary",
        )
        if status:
            st.html(tag("p", status, class_="lab-say small", role="status"))


def show_elsewhere(recording: Recording, t: Words) -> None:
    """A job goes on when its visitor changes page or settings, and they can still stop it."""
    run = host.running.jobs.current(host.running.visitor())
    if run and run.job.key not in [job.key for job in _jobs(recording)]:
        st.html(tag("p", t("training_goes_on" if run.job.trains else "job_goes_on")))
        _watch(run, t, redraws=False)


def _jobs(recording: Recording) -> list[Job]:
    return [each for each in recording.elements() if isinstance(each, Job)]


def _start_next(wanted: list[Job], model: ModelName, start_training: bool) -> None:
    """Work starts by itself, unless it is training or would stop the visitor's training."""
    jobs, visitor = host.running.jobs, host.running.visitor()
    current = jobs.current(visitor)
    if current and (current.job.trains or current.job.key in [job.key for job in wanted]):
        return
    for job in wanted:
        if (start_training or not job.trains) and jobs.find(visitor, job) is None:
            jobs.start(visitor, job, model)
            return


def _watch(run: Run, t: Words, redraws: bool) -> None:
    """`redraws` the whole page whenever there is a new result so far."""
    jobs, visitor, drawn_with = host.running.jobs, host.running.visitor(), run.value
    first_time = True

    @st.fragment(run_every=1 if run.job.trains else 0.4)
    def watch() -> None:
        nonlocal first_time
        has_news = jobs.current(visitor) is not run or (redraws and run.value is not drawn_with)
        if has_news and not first_time:
            st.session_state["redrawn_for_a_job"] = True
            st.rerun()
        first_time = False
        if place := jobs.place_in_queue(run):
            text = t("job_waiting", place=place)
        elif run.share is not None:
            text = t("job_running", share=run.share)
        else:
            text = t("job_starting")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(t("stop"), key="stop", on_click=jobs.stop, args=(visitor,))
            st.progress(min(1.0, run.share or 0.0), text)

    watch()
