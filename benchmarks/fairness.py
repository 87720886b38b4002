"""A class beside one heavy visitor of each kind, against the same class in a quiet room.

python -m benchmarks.fairness [--seconds 60] [--visitors 15] [batch beam hub download handout]

Students type new sentences: most for the bundled model, and two for BERT. One more starts jobs.
"""

import argparse
import itertools
import json
import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from . import harness
from .classroom import Student
from .harness import BERT
from .long_texts import long_text
from .memory import read_all
from .visitor import Visitor

_PAGES = ("", "attention", "decode")
_SEEDS = itertools.count(100)  # no sentence comes twice, so no cache helps


def batch(visitor: Visitor) -> None:
    first, *others = [long_text(next(_SEEDS), tokens=110) for _ in range(8)]
    assert visitor.open("masks", text=first, batch="\n".join(others)).drawings


def beam(visitor: Visitor) -> None:
    visitor.open("decode", text=long_text(next(_SEEDS), tokens=110), method="beam", width=6)
    assert visitor.wait_for_jobs().drawings


def hub(visitor: Visitor) -> None:
    assert visitor.open("attention", model=BERT, text=long_text(next(_SEEDS), tokens=500)).drawings


def download(visitor: Visitor) -> None:
    hub(visitor)
    files = visitor.screen.downloads.items()
    read_all(visitor, next(url for name, url in files if name.endswith(".npz")))


def handout(visitor: Visitor) -> None:
    visitor.open("positions", text=long_text(next(_SEEDS), tokens=12))
    read_all(visitor, visitor.open_panel("teachers").downloads["handout.html"])


HEAVY = {kind.__name__: kind for kind in (batch, beam, hub, download, handout)}


def type_sentences(port: int, page: str, model: str, ended: threading.Event) -> list[float]:
    """The wait for each, until any job that it started has ended too."""
    waits, rng = [], random.Random(next(_SEEDS))
    with Visitor(port) as visitor:
        student = Student(next(_SEEDS), visitor)
        visitor.open(page, model=model)
        while not ended.wait(rng.uniform(0.5, 3.5)) or not waits:
            began = time.perf_counter()
            student.type()
            visitor.wait_for_jobs(every=0.05)
            waits.append(time.perf_counter() - began)
        assert not student.errors
    return waits


def room(port: int, options: argparse.Namespace, heavy: Callable | None) -> dict[str, float]:
    """The p95 of each group's waits, in seconds."""
    seats = [("pages", _PAGES[n % len(_PAGES)], "bundled") for n in range(options.visitors)]
    seats += [("bert_pages", "attention", BERT)] * 2 + [("jobs", "explain", "bundled")]
    ended, waits = threading.Event(), defaultdict(list)

    def repeat() -> None:
        with Visitor(port) as visitor:
            while heavy and not ended.is_set():
                heavy(visitor)

    with ThreadPoolExecutor(len(seats) + 1) as pool:
        repeating = pool.submit(repeat)
        students = [pool.submit(type_sentences, port, *seat[1:], ended) for seat in seats]
        time.sleep(options.seconds)
        ended.set()
        repeating.result()
        for (group, _, _), student in zip(seats, students, strict=True):
            waits[group] += student.result()
    return {group: round(float(np.percentile(each, 95)), 3) for group, each in waits.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(HEAVY), metavar="|".join(HEAVY))
    parser.add_argument("--seconds", type=float, default=60, help="for each room")
    parser.add_argument("--visitors", type=int, default=15)
    options = parser.parse_args()
    with harness.app("--model=bundled", f"--model={BERT}") as server:
        warm_up = argparse.Namespace(visitors=options.visitors, seconds=min(options.seconds, 15))
        room(server.port, warm_up, None)
        quiet = room(server.port, options, None)
        print(json.dumps({"room": "quiet", "p95": quiet}), flush=True)
        for kind in options.kinds:
            p95 = room(server.port, options, HEAVY[kind])
            times = {group: round(p95[group] / quiet[group], 1) for group in p95}
            print(json.dumps({"room": kind, "p95": p95, "times_the_quiet": times}), flush=True)


if __name__ == "__main__":
    main()
