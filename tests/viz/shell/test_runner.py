"""The workers behind the pages: batches, caches, long jobs, and what happens when one is lost."""

import gc
import pickle
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import torch

from attention_lab import model
from attention_lab.model.backends import tracing
from attention_lab.model.train import toy
from attention_lab.viz.lessons.common.course import PAGES
from attention_lab.viz.lessons.common.elements import Html, Job
from attention_lab.viz.lessons.common.page import find
from attention_lab.viz.shell.runner import jobs as job_module
from attention_lab.viz.shell.runner.jobs import Jobs
from attention_lab.viz.shell.runner.messages import Budget, ModelName, Request, WorkerLost
from attention_lab.viz.shell.runner.pages import Pages
from attention_lab.viz.shell.runner.results import Results, true_bytes
from attention_lab.viz.shell.runner.tasks import Tasks

BUDGET, BUNDLED = Budget(10**9), ModelName("bundled")


def until(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def decoding(text):
    return Request("decode", BUNDLED, "en", (("text", text),))


def words(recording):
    return "".join(each.markup for each in recording.elements() if isinstance(each, Html))


def process_of(worker):
    return psutil.Process(worker._process.pid)


@pytest.fixture(scope="module")
def pages():
    running = Pages(BUDGET)
    yield running
    running.close()


@pytest.fixture
def present():
    return {"ann", "ben", "cai", "dee"}


@pytest.fixture
def jobs(present):
    running = Jobs(BUDGET, present.__contains__)
    yield running
    running.close()


def work(key, trains=False):
    return Job(key, pickle.dumps((toy.train, (toy.Recipe(layers=3),))), trains)


def test_a_crowd_gets_each_their_own_translation_and_equal_requests_one_recording(pages, bundled):
    texts = [f"I bought {n} {thing}." for n in (2, 5, 9) for thing in ("cats", "pens", "eggs")]
    with ThreadPoolExecutor(2 * len(texts)) as pool:
        recordings = list(pool.map(pages.record, map(decoding, texts * 2)))
    for text, first, second in zip(texts, recordings, recordings[len(texts) :], strict=False):
        assert f'"lab-result">{bundled.generate(text).text}<' in words(first)
        assert first is second
    pages._second_started.result()  # the crowd has called for it, and it gives the same answers
    shared_out = [decoding(f"We saw {n} dogs.") for n in range(8)]
    with ThreadPoolExecutor(len(shared_out)) as pool:
        recordings = list(pool.map(pages.record, shared_out))
    assert {pages._queue(request) for request in shared_out} == {pages._small, pages._second}
    for request, recording in zip(shared_out, recordings, strict=True):
        assert bundled.generate(request.choices[0][1]).text in words(recording)


def test_a_worker_that_hangs_is_replaced_and_its_caller_is_told(pages, monkeypatch):
    assert not pages.record(decoding("Before.")).failed
    if pages._second_started:
        pages._second_started.result()
    queue = pages._queue(decoding("During."))
    queue.thread.submit(bool).result()  # a recording arrives just before its call has ended
    worker = queue.worker
    hung = process_of(worker)
    hung.suspend()
    with monkeypatch.context() as patch:
        patch.setattr(worker, "_patience", 0.5)
        with pytest.raises(WorkerLost):
            pages.record(decoding("During."))
    assert not hung.is_running()
    assert "lab-result" in words(pages.record(decoding("During.")))


def test_a_view_of_an_array_counts_as_the_whole_array_and_only_once():
    whole = np.zeros(10**6, np.uint8)
    assert 10**6 < true_bytes({"a": whole[:5], "b": [whole[5:9]]}) < 1.01 * 10**6


def test_a_networks_weights_count_as_memory():
    assert 4 * 10**6 < true_bytes(torch.nn.Linear(1000, 1000)) < 4.1 * 10**6


def test_large_results_do_not_push_out_one_that_depends_on_no_model():
    made, results, backend = [], Results(8 * 10**6), model.load()

    def zeros(name, size, backend=None):
        made.append(name)
        return np.zeros(size, np.uint8)

    for _ in range(2):
        results.get(zeros, "for all", 200_000)
        results.get(zeros, "of a model", 200_000, backend)
        results.get(zeros, "large", 6_900_000)
    assert (made.count("for all"), made.count("of a model")) == (1, 2)


def test_large_results_push_out_older_large_ones_but_no_small_one_and_none_exceeds_the_budget():
    made, results = [], Results(8 * 10**6)

    def zeros(size, number):
        made.append((size, number))
        return np.zeros(size, np.uint8)

    large, too_large = 2 * 10**6, 9 * 10**6
    asked = [(10, 0), *((large, n) for n in range(4)), (too_large, 0)]
    for arguments in [*asked, (10, 0), (large, 3), (large, 0), (too_large, 0)]:
        assert len(results.get(zeros, *arguments)) == arguments[0]
    assert made == [*asked, (large, 0), (too_large, 0)]


@pytest.fixture
def made(monkeypatch):
    """Weak references to the weights of each trace, with no collector to free a cycle."""
    references, record = [], tracing.record

    def watched(*args, **kwargs):
        traces = record(*args, **kwargs)
        references.extend(weakref.ref(trace.attention["cross"].weights) for trace in traces)
        return traces

    monkeypatch.setattr(tracing, "record", watched)
    gc.disable()
    yield references
    gc.enable()


def test_no_view_keeps_weights_in_memory_once_their_trace_has_left_the_cache(made):
    tasks = Tasks(results=10**7, models=0)
    for page in PAGES:
        for view in find(page).views:
            (recording,) = tasks.record([Request(page, BUNDLED, "en", (("view", view),))])
            assert not recording.failed
            tasks._results.get(np.zeros, 8_700_000, np.uint8)  # fills the cache of large results
            assert not any(weights() is not None for weights in made), (page, view)
            tasks._results._large.clear()
    assert len(made) > 30


def test_room_is_made_for_a_result_before_it_is_worked_out():
    results, references = Results(8 * 10**6), []

    def zeros(number):
        assert not any(earlier() is not None for earlier in references)
        array = np.zeros(4 * 10**6, np.uint8)
        references.append(weakref.ref(array))
        return array

    for number in range(3):
        results.get(zeros, number)
    assert references[-1]() is not None


def test_equal_work_is_shared_and_ends_when_its_last_visitor_stops_it(jobs):
    for visitor in "ann", "ben":
        jobs.start(visitor, work("same"), BUNDLED)
    run = jobs.current("ann")
    assert jobs.current("ben") is run
    jobs.stop("ann")
    assert jobs.find("ann", work("same")).status == "stopped"
    share = until(lambda: run.share)
    until(lambda: run.share > share)
    jobs.stop("ben")
    until(lambda: run.worker is None)
    assert run.status == "stopped" and run.share < 1


def test_a_new_job_takes_the_place_of_the_old_and_others_wait_their_turn(jobs):
    released = threading.Event()
    jobs._small.threads.submit(released.wait)  # its worker is taken
    for visitor in "ann", "ben", "cai":
        jobs.start(visitor, work(visitor), BUNDLED)
    old = jobs.current("ann")
    jobs.start("ann", work("another"), BUNDLED)
    assert not old.alive
    assert [jobs.place_in_queue(jobs.current(v)) for v in ("ben", "cai", "ann")] == [1, 2, 3]
    jobs.close()
    released.set()


def test_the_job_of_a_visitor_who_has_left_ends(jobs, present, monkeypatch):
    monkeypatch.setattr(job_module, "_SECONDS_AWAY", 0.5)
    jobs.start("ann", work("long", trains=True), BUNDLED)
    run = jobs.current("ann")
    until(lambda: run.share)
    present.remove("ann")
    until(lambda: run.worker is None)
    assert run.status == "stopped" and run.share < 1
    assert len(pickle.loads(jobs.last_training("ann").value).losses) < toy.STEPS
    assert jobs.last_training("ben") is None


def test_a_job_whose_worker_dies_has_failed(jobs):
    jobs.start("ann", work("long"), BUNDLED)
    run = jobs.current("ann")
    until(lambda: run.share)
    process_of(run.worker).kill()
    until(lambda: not run.alive)
    assert jobs.find("ann", work("long")).status == "failed"
    assert jobs.find("ben", work("long")) is None


@pytest.mark.parametrize("on_purpose", [True, False])
def test_the_host_is_told_of_a_lost_worker_unless_the_server_ended_it(jobs, caplog, on_purpose):
    jobs.start("ann", work("long"), BUNDLED)
    run = jobs.current("ann")
    until(lambda: run.share)
    (run.worker if on_purpose else process_of(run.worker)).kill()
    until(lambda: not run.alive)
    assert ("a worker died or hung" in caplog.text) != on_purpose
