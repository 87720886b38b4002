"""Long work that takes no processor time, for workers to import."""

import itertools
import os
import threading
from pathlib import Path

PYTHONPATH = os.pathsep.join([str(Path(__file__).parents[3]), os.environ.get("PYTHONPATH", "")])


def endless():
    for number in itertools.count(1):
        threading.Event().wait(0.01)
        yield number / (number + 1)


def count(slices):
    for number in range(slices):
        yield number / slices
    return slices
