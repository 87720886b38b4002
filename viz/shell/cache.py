"""Results that all visitors share, within a fixed budget of memory and of cores."""

import functools
import gc
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from operator import itemgetter
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch
from cachetools import LRUCache

from attention_lab.model import Backend

P = ParamSpec("P")
T = TypeVar("T")

_BUDGET = 256 * 2**20  # bytes
_SMALL, _BUDGET_FOR_SMALL = 2**15, 16 * 2**20
_LARGE_MODEL = 30e6  # parameters
_COLLECT_EVERY = 10  # seconds
_CORES = min(torch.get_num_threads(), os.cpu_count() or 1)

torch.set_num_threads(1)  # a small model gains nothing from more
_large_job = threading.RLock()
_lock = threading.Lock()
_collected = time.monotonic()


def _size(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes + 200
    if isinstance(value, bytes | str):
        return len(value) + 50
    if isinstance(value, Mapping):
        return sum(map(_size, value.values())) + 100
    if isinstance(value, list | tuple):
        return sum(map(_size, value)) + 50
    return _size(vars(value)) if hasattr(value, "__dict__") else 30


# Each entry is (result, size). A translation costs more to make than the trace that is a thousand
# times its size, so small results have a shelf from which large ones cannot push them.
_small: LRUCache[object, tuple[Any, int]] = LRUCache(_BUDGET_FOR_SMALL, itemgetter(1))
_large: LRUCache[object, tuple[Any, int]] = LRUCache(_BUDGET, itemgetter(1))


def _find(key: object) -> tuple[Any, int] | None:
    with _lock:
        return _small.get(key) or _large.get(key)


def _keep(key: object, result: object) -> None:
    # A huge trace counts as part of the budget only, so that it can stay beside what is made of it.
    size = min(_size(result) + 1000, _BUDGET * 2 // 5)
    with _lock:
        (_small if size <= _SMALL else _large)[key] = result, size


@contextmanager
def _all_cores() -> Iterator[None]:
    """A large model gets every core, for one visitor at a time."""
    with _large_job:
        torch.set_num_threads(_CORES)
        try:
            yield
        finally:
            torch.set_num_threads(1)


def shared(function: Callable[P, T]) -> Callable[P, T]:
    """Remember a function's results, which nobody may change. Its arguments must be hashable."""

    @functools.wraps(function)
    def remembered(*args: P.args, **kwargs: P.kwargs) -> T:
        # By serial number, so that the cache keeps no unloaded model alive.
        key = (
            function,
            *(a.serial if isinstance(a, Backend) else a for a in args),
            *kwargs.items(),
        )
        if found := _find(key):
            return found[0]
        sizes = [sum(a.info.parameters.values()) for a in args if isinstance(a, Backend)]
        with _all_cores() if sum(sizes) > _LARGE_MODEL else nullcontext():
            if found := _find(key):  # a class often asks for the same thing at the same moment
                return found[0]
            result = function(*args, **kwargs)
            _keep(key, result)
        return result

    return remembered


def collect_now_and_then() -> None:
    global _collected
    if time.monotonic() - _collected > _COLLECT_EVERY:
        _collected = time.monotonic()
        gc.collect()


gc.freeze()  # torch's objects live for ever, and walking them would slow every collection
