"""What lets one server answer a class: turns, batches, the helper process and the cache."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from attention_lab.viz.shell import cache, helper, turns
from benchmarks import harness
from benchmarks.visitor import Visitor


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_page_that_stepped_aside_comes_back_ahead_of_later_ones(monkeypatch):
    monkeypatch.setattr(turns, "_PATIENCE", 120)
    order, second_began = [], threading.Event()

    def page(name, work=lambda: None):
        with turns.turn():
            work()
            order.append(name)

    def wait_aside():
        with turns.aside():
            pool.submit(page, "second", hold_up_two)
            second_began.wait()
            pool.submit(page, "third")
            until(turns.others_are_waiting)

    def hold_up_two():
        second_began.set()
        until(lambda: turns._queue.qsize() == 2)

    with ThreadPoolExecutor(3) as pool:
        pool.submit(page, "first", wait_aside).result()
    assert order == ["second", "first", "third"]


def test_the_helper_gives_what_the_model_gives_and_none_once_it_is_dead(bundled):
    sources = [bundled.encode(text) for text in ("I like tea.", "他不喜欢喝咖啡。", "Hello")]
    process = helper.start()
    assert helper.ready.wait(120)
    for off in [], ["positions", "cross.2.1"]:
        assert helper.search_all(sources, off) == [bundled.search(s, off=off) for s in sources]
    process.kill()
    process.wait()
    assert helper.search_all(sources, []) is None and not helper.ready.is_set()


def test_a_crowd_starts_a_helper_that_does_not_outlive_the_server(bundled):
    def visit(text):
        with Visitor(server.port) as visitor:
            return visitor.open(text=text).markup

    with harness.app() as server:
        children = psutil.Process(server.process.pid).children
        visit("I am alone.")
        assert children() == []
        texts = [f"I bought {n} {thing}." for n in (2, 5, 9) for thing in ("cats", "pens", "eggs")]
        with ThreadPoolExecutor(len(texts)) as pool:
            for text, markup in zip(texts, pool.map(visit, texts), strict=True):
                assert f'"lab-result">{bundled.generate(text).text}<' in markup
        (child,) = children()
        server.process.kill()
    until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_large_results_push_out_older_large_ones_but_no_small_one():
    made = []

    @cache.shared
    def zeros(size, number):
        made.append((size, number))
        return np.broadcast_to(np.uint8(0), size)

    large = cache._BUDGET // 3
    asked = [(10, 0), *((large, n) for n in range(4))]
    for arguments in [*asked, (10, 0), (large, 3), (large, 0)]:
        zeros(*arguments)
    assert made == [*asked, (large, 0)]
