"""A worker process, as the server sees it. Calls and answers are pickled over its two pipes."""

import logging
import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from .messages import WorkerLost

_PACKAGE = Path(__file__).resolve().parents[3] / "this_package.py"
_PROGRAM = f"""
import runpy, sys
runpy.run_path(sys.argv[1])
from {__package__}.tasks import serve
serve()
"""
_SECONDS_TO_START = 180
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",  # NumPy's arrays here are small, and its idle threads would spin
    # Linux's allocator would otherwise keep the memory of large tensors that have been freed.
    "MALLOC_MMAP_THRESHOLD_": "4000000",
    "MALLOC_TRIM_THRESHOLD_": "16000000",
    # oneDNN would keep its code for a thousand shapes of input, which takes over a gigabyte.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "32",
    "LRU_CACHE_CAPACITY": "32",
}


class Worker:
    """Runs one function of `tasks.py` at a time. The process starts when it is first needed.

    `patience` is how many seconds it may stay silent before it counts as hung. A `polite` worker
    runs only on what the others leave of the processor.
    """

    def __init__(self, patience: float, polite: bool = False, **settings: object) -> None:
        self._patience, self._polite, self._settings = patience, polite, settings
        self._deadline = math.inf
        self._process: subprocess.Popen[bytes] | None = None
        self._killed_on_purpose = False
        self._writing = threading.Lock()

    def call(self, task: str, *args: object) -> Iterator[Any]:
        """Yields what the task yields, and raises what it raises."""
        try:
            if self._process is None or self._process.poll() is not None:
                self._start()
            with self._killed_after(self._patience):
                self._send((task, args))
            while True:
                kind, value = self._receive(self._patience)
                if kind == "end":
                    break
                yield value
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            if not self._killed_on_purpose:
                logging.getLogger(__name__).warning("a worker died or hung in the task %s", task)
            self.kill()
            raise WorkerLost from error
        if value is not None:
            raise value

    def interrupt(self) -> None:
        """Ask the task to end after its current slice."""
        with suppress(OSError):
            self._send(None)

    def kill(self) -> None:
        self._killed_on_purpose = True
        if process := self._process:
            process.kill()
            process.wait()

    def _start(self) -> None:
        self._killed_on_purpose = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(_PACKAGE)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ENVIRONMENT | os.environ,
            # Ctrl+C is for the server, and a worker ends when its pipe closes. Not a new session:
            # Linux gives each session an equal share of the processor, whatever its priority.
            process_group=0,
        )
        if self._polite:
            psutil.Process(self._process.pid).nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
        threading.Thread(target=self._watch, args=(self._process,), daemon=True).start()
        self._send(self._settings)
        self._receive(_SECONDS_TO_START)

    def _send(self, message: object) -> None:
        if self._process and self._process.stdin:
            with self._writing:
                self._process.stdin.write(pickle.dumps(message))
                self._process.stdin.flush()

    def _receive(self, patience: float) -> Any:
        assert self._process and self._process.stdout
        with self._killed_after(patience):
            return pickle.load(self._process.stdout)

    @contextmanager
    def _killed_after(self, seconds: float) -> Iterator[None]:
        self._deadline = time.monotonic() + seconds
        try:
            yield
        finally:
            self._deadline = math.inf

    def _watch(self, process: "subprocess.Popen[bytes]") -> None:
        while process.poll() is None:
            time.sleep(0.5)
            if time.monotonic() > self._deadline and process is self._process:
                process.kill()
