"""How soon long work leaves the processor: after Stop, a closed tab and Ctrl+C.

python -m benchmarks.stopping
"""

import json
import signal
import time
from contextlib import suppress

import psutil

from . import harness
from .harness import BERT
from .visitor import Visitor


def is_working(process: psutil.Process) -> bool:
    """Whether it uses the processor during the next tenth of a second."""
    with suppress(psutil.NoSuchProcess):
        before = sum(process.cpu_times()[:2])
        time.sleep(0.1)
        return sum(process.cpu_times()[:2]) > before
    return False


def busy_worker(server: harness.Server, visitor: Visitor) -> psutil.Process:
    """The process that does this visitor's job, once that job has made some progress."""
    while not any(bar.value for bar in visitor.refresh().of("progress")):
        time.sleep(0.5)
    time.sleep(0.5)  # the page's own worker comes to rest
    return next(filter(is_working, server.workers()))


def measure_heads(server: harness.Server, visitor: Visitor, word: str) -> psutil.Process:
    """Every head of bert-base on 200 tokens takes minutes."""
    visitor.open("heads", view="off", importance=1, model=BERT, text=f"{word} " * 197 + "[MASK]")
    return busy_worker(server, visitor)


def seconds_until_idle(worker: psutil.Process, began: float) -> float:
    while is_working(worker):
        pass
    return round(time.monotonic() - began, 1)


def main() -> None:
    seconds = {}
    with harness.app() as server:
        with Visitor(server.port) as visitor:
            worker, began = measure_heads(server, visitor, "cat"), time.monotonic()
            visitor.click("stop")
            seconds["stop"] = seconds_until_idle(worker, began)

            worker = measure_heads(server, visitor, "car")
        seconds["closed_tab"] = seconds_until_idle(worker, began=time.monotonic())

        with Visitor(server.port) as trainer, Visitor(server.port) as measurer:
            measure_heads(server, measurer, "book")
            trainer.open("train-your-own")
            trainer.click("start")
            busy_worker(server, trainer)
            workers, began = server.workers(), time.monotonic()
            server.process.send_signal(signal.SIGINT)
            server.process.wait()
            psutil.wait_procs(workers)
            seconds["ctrl_c"] = round(time.monotonic() - began, 1)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
