"""Pages are drawn one at a time, in the order in which they were asked for.

Python runs one thread at a time anyway, and torch hands over to another at every small operation.
Sixty pages at once would spend more time on those handovers than on their work.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

_PATIENCE = 0.3  # seconds; a page that takes longer, such as a download, stops holding up the next


@dataclass
class _Turn:
    began: float = 0.0
    started: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)

    def wait(self) -> None:
        self.started.wait()
        self.ended.wait(self.began + _PATIENCE - time.monotonic())


_lock = threading.Lock()
_thread = threading.local()
_last: _Turn | None = None


def _queue_up() -> None:
    global _last
    mine = _thread.turn = _Turn()
    with _lock:
        ahead, _last = _last, mine
    if ahead:
        ahead.wait()
    mine.began = time.monotonic()
    mine.started.set()


@contextmanager
def turn() -> Iterator[None]:
    _queue_up()
    try:
        yield
    finally:
        _thread.turn.ended.set()


def step_back() -> None:
    """Within a turn: go to the end of the queue."""
    _thread.turn.ended.set()
    _queue_up()


def give_way() -> None:
    """For background work: let the pages that are already waiting go first."""
    if _last:
        _last.wait()
