"""When several visitors are waiting for translations, they are made as one padded batch.

A decoding step takes little longer for twenty sentences than for one, so the busier the server,
the less each sentence costs.
"""

import threading
from concurrent.futures import Future
from contextlib import nullcontext

from attention_lab.model import Generation
from attention_lab.model.analysis.ablation import Off
from attention_lab.model.backends.loading import BUNDLED
from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.decoding import Ids

from . import helper, turns

_waiting: dict[tuple[int, Off], dict[Ids, Future[Generation]]] = {}
_lock = threading.Lock()
_one_batch = threading.Lock()


def translate(backend: NativeBackend, source: Ids, off: Off) -> Generation:
    with _lock:
        mine = _waiting.setdefault((backend.serial, off), {}).setdefault(source, Future())
        if turns.others_are_waiting():  # a lone visitor never pays for the helper's memory
            helper.start()
    with turns.aside(), _one_batch:  # the pages behind this one may add their sentences meanwhile
        if not mine.done():  # or else it went with an earlier batch
            elsewhere = backend.name == BUNDLED and helper.ready.is_set()
            with nullcontext() if elsewhere else turns.turn():
                _translate_waiting(backend, off, elsewhere)
    return mine.result()


def _translate_waiting(backend: NativeBackend, off: Off, elsewhere: bool) -> None:
    with _lock:
        batch = _waiting.pop((backend.serial, off))
    try:
        results = helper.search_all(list(batch), off) if elsewhere else None
        results = results or backend.search_all(list(batch), off)
    except Exception as error:
        for future in batch.values():
            future.set_exception(error)
    else:
        for future, result in zip(batch.values(), results, strict=True):
            future.set_result(result)
