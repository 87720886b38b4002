"""Has pages recorded by a worker, and shares each recording among all who ask for it."""

import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from cachetools import LRUCache, cached

from attention_lab.viz.lessons.common.elements import Figure, Html, Recording

from .messages import Budget, ModelName, Request
from .worker import Worker

_MOST_IN_A_BATCH = 32


class _Queue:
    """Requests wait here for one worker, which takes all that are waiting as one batch.

    A decoding step takes little longer for twenty sentences than for one, so the busier the
    server, the less each translation costs.
    """

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.thread = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Request, Future[Recording]]] = deque()

    def record(self, request: Request) -> Recording:
        future: Future[Recording] = Future()
        self._waiting.append((request, future))
        self.thread.submit(self._record_waiting)
        return future.result()

    def call(self, task: str, *args: object) -> Future[list[bytes]]:
        return self.thread.submit(lambda: list(self.worker.call(task, *args)))

    def _record_waiting(self) -> None:
        count = min(len(self._waiting), _MOST_IN_A_BATCH)
        if not count:  # an earlier batch took this request along
            return
        requests, futures = zip(*(self._waiting.popleft() for _ in range(count)), strict=True)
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
    """The small models have one worker and all others a second, so BERT never holds up a class."""

    def __init__(self, budget: Budget) -> None:
        self._small = _Queue(
            Worker(patience=30, results=budget.small_results, models=budget.small_models)
        )
        self._large = _Queue(
            Worker(
                patience=120, results=budget.large_results, models=budget.large_models, cores=True
            )
        )
        recordings: LRUCache[object, Recording] = LRUCache(budget.recordings, _bytes)
        self._shared = cached(recordings, condition=threading.Condition())(self._record)
        self._serving: LRUCache[str, Request] = LRUCache(2000)
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        self._small.call("warm_up")

    def record(self, request: Request) -> Recording:
        """Raises StillLoading, Refusal or WorkerLost if the model cannot be had."""
        # A key must be small, since the budget counts only the recordings.
        has_data = request.model.trained or any(job.value for job in request.jobs)
        recording = self._record(request) if has_data else self._shared(request)
        with self._lock:
            for name in recording.served:
                self._serving[name] = replace(request, jobs=())
        return recording

    def file(self, request: Request, name: str, *args: int) -> Future[list[bytes]]:
        """One of the files that a page offers. The list is empty if there is no such file."""
        return self._queue(request.model).call("make_file", request, name, args)

    def served_by(self, name: str) -> Request | None:
        with self._lock:
            return self._serving.get(name)

    def close(self) -> None:
        for queue in self._small, self._large:
            queue.thread.shutdown(wait=False, cancel_futures=True)
            queue.worker.kill()

    def _record(self, request: Request) -> Recording:
        return self._queue(request.model).record(request)

    def _queue(self, model: ModelName) -> _Queue:
        return self._small if model.is_small else self._large


def _bytes(recording: Recording) -> int:
    size = len(recording.code) + len(recording.note) + 2 * len(str(recording.used))
    for element in recording.elements():
        size += 1000  # a control with its options, or a group
        if isinstance(element, Figure):
            size += len(element.payload)
        elif isinstance(element, Html):
            size += 2 * len(element.markup)
    return size
