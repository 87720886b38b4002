"""When several visitors are waiting for translations, they are made as one padded batch.

A decoding step takes little longer for twenty sentences than for one, so the busier the server,
the less each sentence costs.
"""

import threading
from concurrent.futures import Future

from model import Generation
from model.decoding import Ids
from model.native import NativeBackend

from . import turns

_waiting: dict[tuple[int, frozenset[str]], dict[Ids, Future[Generation]]] = {}
_lock = threading.Lock()


def translate(backend: NativeBackend, source: Ids, off: frozenset[str]) -> Generation:
    key = backend.serial, off
    with _lock:
        batch = _waiting.setdefault(key, {})
        mine = batch.setdefault(source, Future())
    turns.step_back()  # the pages behind this one may add their sentences meanwhile
    with _lock:
        first_back = _waiting.get(key) is batch
        if first_back:
            del _waiting[key]
    if first_back:
        try:
            results = backend.search_all(list(batch), off)
        except Exception as error:
            for future in batch.values():
                future.set_exception(error)
        else:
            for future, result in zip(batch.values(), results, strict=True):
                future.set_result(result)
    return mine.result()
