"""Has pages recorded by a worker, and shares each recording among all who ask for it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import islice
from pathlib import Path

from cachetools import LRUCache, cached

from ...lessons.common.elements import Figure, Html, Recording
from .messages import Budget, Request, WorkerLost
from .worker import Worker

_CROWD = 3  # waiting requests; a lone visitor never pays for a second worker's memory
_SECONDS_UNTIL_TOLD = 1.0  # a visitor who waits longer for a large model is shown their place


class _Queue:
    """Requests wait here for one worker, which takes those that are waiting as one batch.

    A decoding step takes little longer for twenty sentences than for one, so the busier the
    server, the less each translation costs.
    """

    def __init__(self, worker: Worker, batch_size: int) -> None:
        self.worker = worker
        self.thread = ThreadPoolExecutor(1)
        self._batch_size = batch_size
        self._waiting: dict[Request, Future[Recording]] = {}  # in the order of the queue
        self._batch: list[Future[Recording]] = []
        self._lock = threading.Lock()

    def record(self, request: Request) -> Recording:
        with self._lock:
            future = self._waiting.setdefault(request, Future())
        self.thread.submit(self._record_waiting)
        return future.result()

    def load(self) -> int:
        """How many requests are waiting or being recorded."""
        return len(self._waiting) + sum(not future.done() for future in self._batch)

    def place(self, request: Request) -> int:
        """From 1; or 0 if it is not waiting."""
        with self._lock:
            return list(self._waiting).index(request) + 1 if request in self._waiting else 0

    def withdraw(self, request: Request) -> None:
        with self._lock:
            if future := self._waiting.pop(request, None):
                future.set_exception(WorkerLost())

    def call(self, task: str, *args: object) -> Future[list[bytes]]:
        return self.thread.submit(lambda: list(self.worker.call(task, *args)))

    def close(self) -> None:
        self.thread.shutdown(wait=False, cancel_futures=True)
        self.worker.kill()
        for request in list(self._waiting):
            self.withdraw(request)

    def _record_waiting(self) -> None:
        with self._lock:
            requests = list(islice(self._waiting, self._batch_size))
            futures = self._batch = [self._waiting.pop(request) for request in requests]
        if not requests:  # an earlier batch took this one along
            return
        try:
            for future, answer in zip(futures, self.worker.call("record", requests), strict=True):
                if isinstance(answer, Exception):
                    future.set_exception(answer)
                else:
                    future.set_result(answer)
        except Exception as error:
            for future in futures:
                if not future.done():
                    future.set_exception(error)


class Pages:
    """The larger models have a worker of their own, so BERT never holds up a class."""

    def __init__(self, budget: Budget) -> None:
        each = {"results": budget.small_results // 2, "models": budget.small_models // 2}
        self._small = _Queue(Worker(patience=30, polite=False, **each), batch_size=32)
        self._second = _Queue(Worker(patience=30, polite=False, **each), batch_size=32)
        self._second_started: Future[list[bytes]] | None = None
        self._queue_of: LRUCache[int, _Queue] = LRUCache(2000)  # by a sentence's hash
        large = Worker(120, results=budget.large_results, models=budget.large_models, cores=True)
        self._large = _Queue(large, batch_size=1)
        recordings: LRUCache[object, Recording] = LRUCache(budget.recordings, _bytes)
        self._shared = cached(recordings, condition=threading.Condition())(self._record)
        self._serving: LRUCache[str, Request] = LRUCache(500)
        self._waiters = ThreadPoolExecutor(200)
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        self._small.call("warm_up")

    def record(self, request: Request, waiting: Callable[[int], object] | None = None) -> Recording:
        """Raises StillLoading, Refusal or WorkerLost if the model cannot be had.

        During a wait for a large model, `waiting` is told the place in the queue now and then. If
        it raises, as Streamlit does once the visitor has moved on, the request is withdrawn.
        """
        if request.model.is_small or waiting is None:
            return self._recorded(request)
        future = self._waiters.submit(self._recorded, request)
        try:
            while not wait([future], _SECONDS_UNTIL_TOLD).done:
                waiting(self._large.place(request))
        except BaseException:
            self._large.withdraw(request)
            raise
        return future.result()

    def _recorded(self, request: Request) -> Recording:
        # A key must be small, since the budget counts only the recordings.
        has_data = request.model.trained or any(job.value for job in request.jobs)
        recording = self._record(request) if has_data else self._shared(request)
        with self._lock:
            for name in recording.served:
                self._serving[name] = replace(request, jobs=())
        return recording

    def file(self, request: Request, name: str, *args: int) -> Future[list[bytes]]:
        """One of the files that a page offers. The list is empty if there is no such file."""
        return self._queue(request).call("make_file", request, name, args)

    def write(self, request: Request, name: str, path: Path) -> Future[list[bytes]]:
        return self._queue(request).call("write_file", request, name, path)

    def served_by(self, name: str) -> Request | None:
        with self._lock:
            return self._serving.get(name)

    def close(self) -> None:
        self._small.close()
        self._second.close()
        self._large.close()

    def _record(self, request: Request) -> Recording:
        return self._queue(request).record(request)

    def _queue(self, request: Request) -> _Queue:
        """Once requests wait for one another, a second worker starts.

        A new sentence goes to the less busy one, and stays there, where its results are cached.
        """
        if not request.model.is_small:
            return self._large
        with self._lock:
            if self._second_started is None and self._small.load() > _CROWD:
                self._second_started = self._second.call("warm_up")
            ready = [self._small]
            if self._second_started and self._second_started.done():
                ready.append(self._second)
            sentence = hash(dict(request.choices).get("text"))
            return self._queue_of.setdefault(sentence, min(ready, key=_Queue.load))


def _bytes(recording: Recording) -> int:
    size = len(recording.code) + len(recording.note) + 2 * len(str(recording.used))
    for element in recording.elements():
        size += 1000  # a control with its options, or a group
        if isinstance(element, Figure):
            size += len(element.payload)
        elif isinstance(element, Html):
            size += 2 * len(element.markup)
    return size
