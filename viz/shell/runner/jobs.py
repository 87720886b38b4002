"""Long work: queues, workers at low priority, and one job for each visitor at a time."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from cachetools import LRUCache

from ...lessons.common.elements import Job, Status
from .messages import Budget, ModelName, Refusal, WorkerLost
from .worker import Worker

_SECONDS_TO_STOP = 1.5  # then a worker that is still in its slice is killed
_SECONDS_AWAY = 10  # long enough for a reload
_SECONDS_IDLE = 300  # then an unused worker gives its memory back


@dataclass(eq=False)
class Run:
    """A job that was started, by one visitor or by several who want the same result."""

    job: Job
    model: ModelName
    status: Status = "waiting"
    share: float | None = None  # of the work done; None until its first slice
    value: bytes | None = None
    refusal: Refusal | None = None
    visitors: set[str] = field(default_factory=set)
    worker: Worker | None = None

    @property
    def alive(self) -> bool:
        return self.status in ("waiting", "running")


class _Lane:
    """A queue with workers of its own, so that one kind of job never waits for another kind."""

    def __init__(self, workers: int, model_budget: int) -> None:
        self.threads = ThreadPoolExecutor(workers)
        self._workers = [
            Worker(patience=180, polite=True, results=0, models=model_budget)
            for _ in range(workers)
        ]
        self._idle_since = dict.fromkeys(self._workers, 0.0)
        self._lock = threading.Lock()

    @contextmanager
    def worker(self) -> Iterator[Worker]:
        """For one of `threads`. It gets the worker that was used last, which is still running."""
        with self._lock:
            worker, _ = self._idle_since.popitem()
        try:
            yield worker
        finally:
            with self._lock:
                self._idle_since[worker] = time.monotonic()

    def end_idle_workers(self) -> None:
        with self._lock:
            for worker, since in self._idle_since.items():
                if time.monotonic() - since > _SECONDS_IDLE:
                    worker.kill()

    def close(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()


class Jobs:
    """`is_present` says whether a visitor still has a tab open."""

    def __init__(self, budget: Budget, is_present: Callable[[str], bool]) -> None:
        self._is_present = is_present
        self._training = _Lane(2, budget.small_models)
        self._small = _Lane(1, budget.small_models)
        self._large = _Lane(1, budget.models_of_jobs)
        self._alive: list[Run] = []  # in the order of the queue
        self._last_seen: dict[str, float] = {}
        # By (visitor, job's key). A result that anyone may use has "" for the visitor.
        self._ended: LRUCache[tuple[str, str], Run] = LRUCache(budget.job_results, _bytes)
        self._lock = threading.RLock()
        self._closed = threading.Event()
        threading.Thread(target=self._tidy_every_second, daemon=True).start()

    def find(self, visitor: str, job: Job) -> Run | None:
        with self._lock:
            current = self.current(visitor)
            if current and current.job.key == job.key:
                return current
            if job.trains:
                last = self.last_training(visitor)
                return last if last and last.job.key == job.key else None
            return self._ended.get(("", job.key)) or self._ended.get((visitor, job.key))

    def current(self, visitor: str) -> Run | None:
        with self._lock:
            return next((run for run in self._alive if visitor in run.visitors), None)

    def last_training(self, visitor: str) -> Run | None:
        with self._lock:
            return self._ended.get((visitor, "training"))

    def place_in_queue(self, run: Run) -> int:
        """From 1; or 0 if it is not waiting."""
        with self._lock:
            waiting = [each for each in self._alive if each.status == "waiting"]
        waiting = [each for each in waiting if self._lane(each) is self._lane(run)]
        return waiting.index(run) + 1 if run in waiting else 0

    def start(self, visitor: str, job: Job, model: ModelName) -> None:
        """This takes the place of the visitor's earlier job."""
        with self._lock:
            self.stop(visitor, remember=False)
            equal = [run for run in self._alive if run.job.key == job.key and not job.trains]
            if equal:
                equal[0].visitors.add(visitor)
                return
            run = Run(job, model, visitors={visitor})
            self._alive.append(run)
            self._lane(run).threads.submit(self._run, run)

    def stop(self, visitor: str, remember: bool = True) -> None:
        """The work ends unless another visitor waits for it. What is remembered waits for Start."""
        with self._lock:
            run = self.current(visitor)
            if run is None:
                return
            run.visitors.remove(visitor)
            if remember or run.job.trains:
                self._keep(visitor, Run(run.job, run.model, "stopped", run.share, run.value))
            if not run.visitors:
                self._alive.remove(run)
                run.status = "stopped"
                if run.worker:
                    run.worker.interrupt()
                    threading.Timer(_SECONDS_TO_STOP, self._kill_if_still_on, [run]).start()

    def call(self, task: str, model: ModelName, *args: object) -> Future[list[bytes]]:
        """A task that a visitor waits for, such as making the handout, in the same queue."""

        lane = self._small if model.is_small else self._large

        def call() -> list[bytes]:
            with lane.worker() as worker:
                return list(worker.call(task, model, *args))

        return lane.threads.submit(call)

    def close(self) -> None:
        self._closed.set()
        for lane in self._training, self._small, self._large:
            lane.close()

    def _lane(self, run: Run) -> _Lane:
        if run.job.trains:
            return self._training
        return self._small if run.model.is_small else self._large

    def _run(self, run: Run) -> None:
        with self._lane(run).worker() as worker:
            self._run_on(worker, run)

    def _run_on(self, worker: Worker, run: Run) -> None:
        with self._lock:
            if not run.alive:
                return
            run.worker, run.status = worker, "running"
        ending: Status = "finished"
        try:
            for share, value in worker.call("run_job", run.model, run.job.call):
                run.share, run.value = share, value
        except Refusal as refusal:
            ending, run.refusal = "failed", refusal
        except WorkerLost:
            ending = "failed"
        with self._lock:
            run.worker = None
            if run.alive:
                self._alive.remove(run)
                run.status = ending
                for_anyone = ending == "finished" and not run.job.trains
                for visitor in {""} if for_anyone else run.visitors:
                    self._keep(visitor, run)

    def _keep(self, visitor: str, run: Run) -> None:
        if run.job.trains and run.status == "stopped" and run.value is None:
            return  # it had not begun, so the visitor keeps the model that they had
        if _bytes(run) > self._ended.maxsize:
            run.status, run.value = "failed", None
        self._ended[visitor, "training" if run.job.trains else run.job.key] = run

    def _kill_if_still_on(self, run: Run) -> None:
        with self._lock:
            if run.worker:
                run.worker.kill()

    def _tidy_every_second(self) -> None:
        while not self._closed.wait(1):
            with self._lock:
                now = time.monotonic()
                self._last_seen = {
                    visitor: now if self._is_present(visitor) else self._last_seen.get(visitor, now)
                    for run in self._alive
                    for visitor in run.visitors
                }
                for visitor, seen in self._last_seen.items():
                    if now - seen > _SECONDS_AWAY:
                        self.stop(visitor, remember=False)
            for lane in self._training, self._small, self._large:
                lane.end_idle_workers()


def _bytes(run: Run) -> int:
    return len(run.value or b"") + len(run.job.call) + len(run.model.trained or b"") + 1000
