"""In a worker: the loaded models, within a budget in bytes."""

import gc
import pickle
from concurrent.futures import Future, ThreadPoolExecutor

from cachetools import LRUCache

from .... import model
from ....model import Backend
from ....model.backends.native import NativeBackend
from ...lessons.common import examples
from ...lessons.common.course import BUNDLED
from .messages import ModelName, StillLoading
from .quick_linear import use_quick_linear


def _bytes(backend: Backend) -> int:
    return 4 * sum(backend.info.parameters.values())  # float32


class Models:
    """A model loads in a thread of its own, so that a download holds up no other page."""

    def __init__(self, budget: int) -> None:
        # A model that is larger than the whole budget stays loaded alone.
        self._loaded: LRUCache[ModelName, Backend] = LRUCache(
            budget, lambda backend: min(_bytes(backend), budget)
        )
        self._loading: dict[ModelName, Future[Backend]] = {}
        self._downloaded: dict[str, tuple[int, int]] = {}
        self._thread = ThreadPoolExecutor(1)

    def get(self, wanted: ModelName, patience: float | None = None) -> Backend:
        """Raises StillLoading if the model is not there after `patience` seconds."""
        if wanted.name == BUNDLED:
            return examples.bundled()
        if wanted not in self._loaded:
            backend: Backend
            if wanted.trained:
                backend = NativeBackend(wanted.name, pickle.loads(wanted.trained).checkpoint)
            else:
                backend = self._wait_for(wanted, patience)
                use_quick_linear(backend.network)
            self._loaded[wanted] = backend
            gc.collect()  # frees any model that has just had to make room
        return self._loaded[wanted]

    def _wait_for(self, wanted: ModelName, patience: float | None) -> Backend:
        def progress(done: int, total: int) -> None:
            self._downloaded[wanted.name] = done, total

        if wanted not in self._loading:
            self._loading[wanted] = self._thread.submit(model.load, wanted.name, progress)
        try:
            self._loading[wanted].exception(patience)
        except TimeoutError:
            raise StillLoading(*self._downloaded.get(wanted.name, (0, 0))) from None
        self._downloaded.pop(wanted.name, None)
        return self._loading.pop(wanted).result()
