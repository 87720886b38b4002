"""Pages are drawn one at a time, in the order in which they were asked for.

Python runs one thread at a time anyway, and torch hands over to another at every small operation.
Sixty pages at once would spend more time on those handovers than on their work.
"""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from queue import PriorityQueue

_PATIENCE = 0.3  # seconds; a page that takes longer, such as a download, stops holding up the next


@dataclass(order=True)
class _Turn:
    ticket: int
    started: threading.Event = field(default_factory=threading.Event, compare=False)
    ended: threading.Event = field(default_factory=threading.Event, compare=False)


_queue: PriorityQueue[_Turn] = PriorityQueue()
_tickets = itertools.count()
_thread = threading.local()


def _call_in_order() -> None:
    while True:
        first = _queue.get()
        first.started.set()
        first.ended.wait(_PATIENCE)


def _wait(ticket: int) -> None:
    _thread.turn = _Turn(ticket)
    _queue.put(_thread.turn)
    _thread.turn.started.wait()


@contextmanager
def turn() -> Iterator[None]:
    _wait(next(_tickets))
    try:
        yield
    finally:
        _thread.turn.ended.set()


@contextmanager
def aside() -> Iterator[None]:
    """Within a turn: let the others go on, then come back ahead of those who came later."""
    mine = _thread.turn
    mine.ended.set()
    try:
        yield
    finally:
        _wait(mine.ticket)


def others_are_waiting() -> bool:
    return not _queue.empty()


def give_way() -> None:
    """For background work: let the pages that are already waiting go first."""
    with turn():
        pass


threading.Thread(target=_call_in_order, daemon=True).start()
