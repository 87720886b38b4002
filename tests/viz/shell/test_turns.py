"""How the calls in one worker share the processor, by a clock that the test moves."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from attention_lab import model
from attention_lab.viz.shell.runner import turns
from attention_lab.viz.shell.runner.turns import Share, Stopped, Turns

STEP = 0.005  # seconds between two layers


class Processor:
    """Gives each step to the call whose turn it is."""

    def __init__(self):
        self.now, self.left = 0.0, {}
        self.turns = Turns(clock=lambda: self.now)

    def add(self, steps):
        share = Share()
        self.turns.join(share)
        self.left[share] = steps
        return share

    def step(self):
        share = next(each for each in list(self.left) * 2 if self.turns.has_turn(each))
        self.now += STEP
        self.left[share] -= 1
        if not self.left[share]:
            del self.left[share]
            self.turns.leave(share)

    def steps_until_done(self, share):
        began = self.now
        while share in self.left:
            self.step()
        return round((self.now - began) / STEP)


@given(head_start=st.integers(0, 800), light=st.integers(8, 60))
def test_a_light_call_beside_a_heavy_one_takes_little_over_twice_as_long(head_start, light):
    processor = Processor()
    processor.add(10**6)
    for _ in range(head_start):
        processor.step()
    taken = processor.steps_until_done(processor.add(light))
    assert taken <= 2 * light + 6  # and one shortest turn
    if head_start > 2 * light:
        assert taken == light


def test_a_stream_of_light_calls_does_not_starve_a_heavy_one():
    processor = Processor()
    heavy = processor.add(200)
    for _ in range(200):
        if heavy in processor.left:
            processor.steps_until_done(processor.add(10))
    assert heavy not in processor.left


def test_two_long_jobs_share_alike_however_long_the_first_has_run():
    processor = Processor()
    first = processor.add(10**6)
    for _ in range(6000):
        processor.step()
    second, before = processor.add(10**6), processor.left[first]
    for _ in range(6000):
        processor.step()
    assert 0.8 < (before - processor.left[first]) / (10**6 - processor.left[second]) <= 1


@pytest.mark.parametrize("name", ["bundled", "bundled-llm"])
def test_a_call_is_stopped_inside_the_model_and_other_threads_are_not(name):
    backend, share, began = model.load(name), Share(), threading.Event()
    expected = backend.generate("I like tea.").ids
    turns.give_way_inside(backend.network)

    def translate_for_ever():
        with turns.taking_turns(share):
            began.set()
            while True:
                backend.generate("We drink coffee every day.")

    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(translate_for_ever)
        began.wait()
        share.stopped = True
        with pytest.raises(Stopped):
            endless.result(60)
    assert backend.generate("I like tea.").ids == expected
