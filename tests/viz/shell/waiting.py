"""Waiting for a condition in another thread or process."""

import threading
import time
from contextlib import suppress

from attention_lab.viz.shell.runner.messages import StillLoading


def until(condition):
    deadline, never = time.monotonic() + 180, threading.Event()
    while not (result := condition()):
        assert time.monotonic() < deadline
        never.wait(0.02)
    return result


def once_loaded(models, name):
    def loaded():
        with suppress(StillLoading), models.using(name) as backend:
            return backend

    return until(loaded)
