"""The workers behind the pages: crowds, long jobs, and what happens when a worker is lost."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from attention_lab.model.train import toy
from attention_lab.viz.lessons.common.elements import Html
from attention_lab.viz.shell.runner import jobs as job_module
from attention_lab.viz.shell.runner import pages as page_module
from attention_lab.viz.shell.runner.jobs import Jobs
from attention_lab.viz.shell.runner.messages import (
    Budget,
    JobOrder,
    ModelName,
    Request,
    WorkerLost,
)
from attention_lab.viz.shell.runner.pages import Pages

from . import slices
from .waiting import until

BUDGET, BUNDLED = Budget(1000), ModelName("bundled")
EVERYONE = ("ann", "ben", "cai", "dee", "eve", "fay")


def decoding(text):
    return Request("decode", BUNDLED, "en", (("text", text),))


def words(recording):
    return "".join(each.markup for each in recording.elements() if isinstance(each, Html))


def translation_in(recording, text, bundled):
    """Glosses stand between the pieces, so this looks for the characters in their order."""
    shown = iter(words(recording).partition("lab-result")[2].partition("</p>")[0])
    return all(character in shown for character in bundled.generate(text).text)


def heavy_page(seed):
    batch = "\n".join(f"{seed} {n} " + "cats and dogs " * 35 for n in range(7))
    return Request("masks", BUNDLED, "en", (("batch", batch),))


@pytest.fixture(scope="module")
def pages():
    running = Pages(BUDGET)
    yield running
    running.close()


@pytest.fixture(scope="module")
def present():
    return set()


@pytest.fixture(scope="module")
def running_jobs(pages, present):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", slices.PYTHONPATH)
        running = Jobs(BUDGET, pages, present.__contains__)
        yield running
    running.close()


@pytest.fixture
def jobs(running_jobs, present):
    present.update(EVERYONE)
    yield running_jobs
    for visitor in EVERYONE:
        for run in running_jobs.of(visitor):
            running_jobs.stop(visitor, run, remember=False)


def work(key, function=slices.endless, kind="calculation", args=()):
    return JobOrder(key, kind, BUNDLED, (pickle.dumps((function, args)),))


def goes_on(run):
    share = until(lambda: run.share)
    return until(lambda: run.share > share)


def test_a_crowd_gets_each_their_own_translation_and_equal_requests_one_recording(pages, bundled):
    texts = [f"I bought {n} {thing}." for n in (2, 5, 9) for thing in ("cats", "pens", "eggs")]
    with ThreadPoolExecutor(2 * len(texts)) as pool:
        recordings = list(pool.map(pages.record, map(decoding, texts * 2)))
    for text, first, second in zip(texts, recordings, recordings[len(texts) :], strict=False):
        assert translation_in(first, text, bundled)
        assert first is second
    pages._second_started.result()  # the crowd has called for it, and it gives the same answers
    shared_out = [decoding(f"We saw {n} dogs.") for n in range(8)]
    with ThreadPoolExecutor(len(shared_out)) as pool:
        recordings = list(pool.map(pages.record, shared_out))
    assert {pages._queue(request) for request in shared_out} == {pages._first, pages._second}
    for request, recording in zip(shared_out, recordings, strict=True):
        assert translation_in(recording, request.choices[0][1], bundled)


def test_a_light_page_overtakes_a_heavy_one_which_stops_when_its_visitor_moves_on(
    pages, monkeypatch
):
    class MovedOn(Exception):
        pass

    def while_it_runs(place):
        (heavy,) = pages._first._running
        assert not pages.record(decoding("Meanwhile.")).failed
        assert not heavy.answer.done()
        raise MovedOn

    monkeypatch.setattr(pages, "_queue", lambda request: pages._first)
    pages.record(decoding("Before that."))
    monkeypatch.setattr(page_module, "_SECONDS_UNTIL_TOLD", 0.1)
    with pytest.raises(MovedOn):
        pages.record(heavy_page(1), while_it_runs)
    until(lambda: not pages._first.load())
    assert heavy_page(1) not in pages._recordings


def test_a_worker_that_hangs_is_replaced_and_its_caller_is_told(pages, monkeypatch, caplog):
    monkeypatch.setattr(pages, "_queue", lambda request: pages._first)
    assert not pages.record(decoding("Before.")).failed
    hung = psutil.Process(pages.small_worker.process.pid)
    hung.suspend()
    with monkeypatch.context() as patch:
        patch.setattr(pages.small_worker, "patience", 0.5)
        with pytest.raises(WorkerLost):
            pages.record(decoding("During."))
    assert not hung.is_running() and "a worker hung" in caplog.text
    assert "lab-result" in words(pages.record(decoding("During.")))


def test_equal_work_is_shared_and_ends_when_its_last_visitor_stops_it(jobs):
    run = jobs.start("ann", work("same"), "view")
    assert jobs.start("ben", work("same"), "view") is run
    jobs.stop("ann", run)
    assert jobs.find("ann", "same").status == "stopped"
    assert goes_on(run)
    jobs.stop("ben", run)
    assert run.status == "stopped" and not run.worker.process.answers


def test_a_short_job_does_not_wait_for_a_long_one_to_end(jobs):
    long = jobs.start("ann", work("long"), "view")
    until(lambda: long.share)
    short = jobs.start("ben", work("short", slices.count, args=(5,)), "view")
    until(lambda: not short.alive)
    assert pickle.loads(short.value.path.read_bytes()) == 5
    assert jobs.find("cai", "short") is short
    assert goes_on(long)


def test_a_job_replaces_only_that_of_its_own_view_and_others_wait_their_turn(jobs):
    first = jobs.start("ann", work("first"), "heads")
    second = jobs.start("ann", work("second"), "explain")
    third = jobs.start("ann", work("third"), "explain")
    assert jobs.of("ann") == [first, third] and not second.alive
    jobs.start("ann", work("fourth"), "decode")
    fifth = jobs.start("ann", work("fifth"), "layers")  # it may not have the last place
    others = [jobs.start(visitor, work(visitor), "heads") for visitor in ("ben", "cai", "dee")]
    assert [jobs.place_in_queue(run) for run in (fifth, *others)] == [1, 0, 2, 3]
    assert all(map(goes_on, (first, third, others[0])))


def test_an_absent_visitors_job_pauses_and_goes_on_when_they_return(jobs, present, monkeypatch):
    monkeypatch.setattr(job_module, "_SECONDS_TO_PAUSE", 1.5)
    run, witness = jobs.start("ann", work("a"), "view"), jobs.start("ben", work("b"), "view")
    until(lambda: run.share)
    present.remove("ann")
    until(lambda: run.is_paused)
    assert goes_on(witness) and goes_on(witness)
    share = run.share
    assert goes_on(witness) and goes_on(witness) and run.share == share
    present.add("ann")
    assert goes_on(run)
    monkeypatch.setattr(job_module, "_SECONDS_TO_END", 0)
    present.remove("ann")
    until(lambda: not run.alive)


def test_a_visitors_model_stays_whatever_others_do_and_until_a_new_run_has_one(jobs, present):
    present.remove("ann")  # training goes on even so
    run = jobs.start("ann", work("toy", toy.train, "training", (toy.Recipe(layers=1),)), "view")
    until(lambda: run.value)
    jobs.stop("ann", run)
    own = jobs.last_training("ann")
    jobs._results.clear()
    jobs.stop("ann", jobs.start("ann", work("no model yet", kind="training"), "view"))
    assert jobs.last_training("ann") is own and jobs.last_training("ben") is None
    assert 0 < len(pickle.loads(own.value.path.read_bytes()).losses) < toy.STEPS
    assert jobs.find("ben", "toy") is None


def test_a_job_whose_worker_dies_has_failed_and_the_host_is_told(jobs, caplog):
    run = jobs.start("ann", work("doomed"), "view")
    until(lambda: run.share)
    psutil.Process(run.worker.process.pid).kill()
    until(lambda: not run.alive)
    assert jobs.find("ann", "doomed").status == "failed" and "a worker died" in caplog.text
    assert jobs.find("ben", "doomed") is None


def test_an_idle_worker_is_ended_without_a_warning(jobs, caplog):
    run = jobs.start("ann", work("brief", slices.count, "training", (1,)), "view")
    until(lambda: not run.alive)
    process = psutil.Process(run.worker.process.pid)
    run.worker.end_if_idle(0)
    assert not process.is_running() and not caplog.text
