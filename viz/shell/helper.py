"""A second process that translates with the bundled model, so that a class gets a second core.

Threads cannot do that: a small model's time goes mostly on Python, which runs one thread at a
time. Requests and answers are lines of JSON, and the helper ends when the server's pipe closes.
"""

import json
import logging
import subprocess
import sys
import threading
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import torch

from attention_lab import model
from attention_lab.model import Generation
from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.decoding import Ids

ready = threading.Event()


@cache
def start() -> "subprocess.Popen[bytes]":
    """It takes a few seconds to get `ready`."""
    process = subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=Path(__file__).resolve().parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl+C is for the server alone
    )

    def wait_for_greeting() -> None:
        if process.stdout and process.stdout.readline():
            ready.set()

    threading.Thread(target=wait_for_greeting, daemon=True).start()
    return process


def search_all(sources: Sequence[Ids], off: Collection[str]) -> list[Generation] | None:
    """For one caller at a time. None if the helper has died."""
    process = start()
    assert process.stdin and process.stdout
    try:
        process.stdin.write(json.dumps([sources, list(off)]).encode() + b"\n")
        process.stdin.flush()
        answers = json.loads(process.stdout.readline())
    except (OSError, ValueError):
        logging.getLogger(__name__).warning("the helper process ended; translating without it")
        ready.clear()
        return None
    return [Generation(text, tuple(ids), finished) for text, ids, finished in answers]


def _serve() -> None:
    torch.set_num_threads(1)
    backend = model.load()
    assert isinstance(backend, NativeBackend)
    for matrix in (p for p in backend.network.parameters() if p.dim() == 2):
        matrix.data = matrix.T.contiguous().T  # column by column, a lone token multiplies faster
    print("ready", flush=True)
    for line in sys.stdin:
        sources, off = json.loads(line)
        results = backend.search_all(list(map(tuple, sources)), off)
        print(json.dumps([[each.text, each.ids, each.finished] for each in results]), flush=True)


if __name__ == "__main__":
    _serve()
