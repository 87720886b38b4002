"""In a worker: the tasks that the server may ask for, and the loop that answers it."""

import gc
import logging
import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import torch

from ....model import LabError
from ....model.backends import generation
from ...lessons.common import lesson as lessons
from ...lessons.common.course import BUNDLED, HOME
from ...lessons.common.elements import Recording
from ...lessons.common.page import play
from .messages import ModelName, Refusal, Request, StillLoading, WorkerLost
from .models import Models
from .results import THE_MODEL, Results, SharedWork

_SECONDS_BETWEEN_REPORTS = 0.2


class Tasks:
    """Each task is a generator. The server is sent what it yields."""

    def __init__(self, results: int, models: int) -> None:
        self._results, self._models = Results(results), Models(models)

    def warm_up(self) -> Iterator[None]:
        """So that the first visitor does not wait for imports and first calls."""
        yield from ()
        self._play(Request(HOME, ModelName(BUNDLED), "en", (("text", "你好"),)))
        gc.freeze()

    def record(self, requests: Sequence[Request]) -> Iterator[Recording | Exception]:
        self._translate_together(requests)
        for request in requests:
            try:
                lesson = self._play(request)
                lesson.files.clear()  # a cycle through them would keep its traces in memory
                yield lesson.recording
            except LabError as error:
                yield _refusal(error)
            except StillLoading as loading:
                yield loading

    def make_file(self, request: Request, name: str, args: tuple[int, ...]) -> Iterator[bytes]:
        with suppress(KeyError, IndexError, OverflowError):  # as asked for by a made-up address
            made = self._play(request, patience=None).files[name](*args)
            yield made.encode() if isinstance(made, str) else made

    def write_file(self, request: Request, name: str, path: Path) -> Iterator[None]:
        yield from ()
        path.write_bytes(b"".join(self.make_file(request, name, ())))

    def make_handout(self, model: ModelName, texts: list[str], language: str) -> Iterator[bytes]:
        from ... import handout

        yield handout.build(self._models.get(model), texts, language).encode()

    def run_job(self, model: ModelName, call: bytes) -> Iterator[tuple[float, bytes | None] | None]:
        """Yields the share done and the pickled result so far, or None if it has just done so."""
        function, args = pickle.loads(call)
        slices = function(
            *(self._models.get(model) if each is THE_MODEL else each for each in args)
        )
        reported = 0.0
        try:
            while True:
                progress = next(slices)
                if time.monotonic() - reported < _SECONDS_BETWEEN_REPORTS:
                    yield None
                    continue
                reported = time.monotonic()
                if isinstance(progress, tuple):
                    yield progress[0], pickle.dumps(progress[1])
                else:
                    yield float(progress), None
        except StopIteration as end:
            yield 1.0, pickle.dumps(end.value)

    def _play(self, request: Request, patience: float | None = 0.05) -> lessons.Lesson:
        backend, work = (
            self._models.get(request.model, patience),
            SharedWork(self._results, request),
        )
        return play(request.page, backend, dict(request.choices), request.language, work)

    def _translate_together(self, requests: Sequence[Request]) -> None:
        """Put the bundled model's translations of all these sentences into the cache at once."""
        typed = [dict(each.choices).get("text") for each in requests if each.model.name == BUNDLED]
        texts = {text for text in typed if text}
        if len(texts) < 2:
            return
        backend, keys = self._models.get(ModelName(BUNDLED)), {}
        for text in texts:
            with suppress(LabError):  # its page will say what is wrong with it
                source = backend.tokenizer.encode(text)
                key = self._results.key(lessons.greedy, backend, source, lessons.NOTHING, None)
                if not self._results.has(key):
                    keys[source] = key
        for source, result in zip(keys, generation.search_all(backend, list(keys)), strict=True):
            self._results.keep(keys[source], result)


def _refusal(error: LabError) -> Refusal:
    return Refusal(str(error), error.code, error.details)


def serve() -> None:
    """Answer the server's calls, one at a time, until it closes the pipe."""
    to_server = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's `print` must not get into it
    calls: SimpleQueue[tuple[str, tuple[Any, ...]]] = SimpleQueue()
    interrupted = threading.Event()

    def send(kind: str, value: object) -> None:
        try:
            to_server.write(pickle.dumps((kind, value)))
            to_server.flush()
        except BrokenPipeError:
            os._exit(0)

    def listen() -> None:
        with suppress(EOFError):
            while True:
                if call := pickle.load(sys.stdin.buffer):
                    interrupted.clear()
                    calls.put(call)
                else:
                    interrupted.set()
        os._exit(0)

    tasks = _set_up(**pickle.load(sys.stdin.buffer))
    threading.Thread(target=listen, daemon=True).start()
    send("ready", None)
    while True:
        name, args = calls.get()
        try:
            for value in getattr(tasks, name)(*args):
                if interrupted.is_set():
                    break
                if value is not None:
                    send("value", value)
        except LabError as error:
            send("end", _refusal(error))
        except Exception:
            logging.getLogger(__name__).exception("the task %s failed", name)
            send("end", WorkerLost())
        else:
            send("end", None)


def _set_up(results: int, models: int, cores: bool = False) -> Tasks:
    """Only a large model gains from all the `cores`."""
    if not cores:
        torch.set_num_threads(1)
    gc.freeze()  # torch's objects live for ever, and walking them would slow every collection
    return Tasks(results, models)
