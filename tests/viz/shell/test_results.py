"""A worker's cache of results: what it counts, what it keeps, and that nothing else does."""

import gc
import weakref

import numpy as np
import pytest
import torch

from attention_lab import model
from attention_lab.model.backends import tracing
from attention_lab.viz.lessons.common.course import PAGES
from attention_lab.viz.lessons.common.elements import Download
from attention_lab.viz.lessons.common.page import find
from attention_lab.viz.shell.runner.messages import Budget, JobOrder, ModelName, Request
from attention_lab.viz.shell.runner.result_files import ResultFile
from attention_lab.viz.shell.runner.results import Results, true_bytes
from attention_lab.viz.shell.runner.tasks import Tasks

BUNDLED = ModelName("bundled")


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
        maps = [each for trace in traces for each in trace.attention.values()]
        references.extend(weakref.ref(each.weights) for each in maps)
        return traces

    monkeypatch.setattr(tracing, "record", watched)
    gc.disable()
    yield references
    gc.enable()


def assert_all_freed(tasks, made, case):
    tasks._results.get(np.zeros, 8_700_000, np.uint8)  # fills the cache of large results
    assert not any(weights() is not None for weights in made), case
    tasks._results._large.clear()


@pytest.mark.slow
def test_no_view_keeps_weights_in_memory_once_their_trace_has_left_the_cache(made):
    tasks = Tasks(Budget(), results=10**7)
    for page in PAGES:
        for view in find(page).views:
            assert not tasks.record(Request(page, BUNDLED, "en", (("view", view),))).failed
            assert_all_freed(tasks, made, (page, view))
    assert len(made) > 30


def test_neither_a_download_nor_an_opened_head_keeps_weights_in_memory(made):
    tasks, request = Tasks(Budget(), results=10**7), Request("attention", BUNDLED, "en", ())
    recording = tasks.record(request)
    assert tasks.one_head(request, recording.served[0], 1, 1)
    assert tasks.one_head(request, recording.served[0], 99, 1) is None
    assert_all_freed(tasks, made, "one head")
    names = [each.file_name for each in recording.elements() if isinstance(each, Download)]
    for name in names:
        file = ResultFile.new()
        list(tasks.run_job(JobOrder("key", "download", BUNDLED, (request,), name), file))
        assert file.path.stat().st_size > 100
        assert_all_freed(tasks, made, name)
    assert len(names) >= 4 and len(made) > len(names)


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
