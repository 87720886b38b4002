"""Memory under a budget: BERT on 500 tokens with clicks and downloads, then every hub model.

python -m benchmarks.memory [--memory 1000] [--clicks 200] [--downloads 20] [--bert-only]
"""

import argparse
import json
import random
import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import psutil

from . import harness
from .harness import BERT, ROOT
from .long_texts import long_text
from .visitor import Visitor


@contextmanager
def watching(server: harness.Server) -> Iterator[list[float]]:
    """The resident megabytes of all processes, twenty times a second."""
    samples, ended = [server.usage()[0]], threading.Event()

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while not ended.is_set():
                processes = server.processes()  # finding them costs more than reading them
                for _ in range(20):
                    ended.wait(0.05)
                    samples.append(sum(each.memory_info().rss for each in processes) / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        ended.set()


def read_all(visitor: Visitor, url: str) -> int:
    with visitor.fetch(url) as response:
        assert response.status == 200, response.status
        return sum(map(len, iter(lambda: response.read(2**20), b"")))


def click_through_heads(visitor: Visitor, clicks: int, downloads: int) -> int:
    """A click fetches that head, and has the page drawn again. Returns the bytes downloaded."""
    rng, text, downloaded = random.Random(0), long_text(0, tokens=500), 0
    (drawing,) = visitor.open("attention", model=BERT, text=text).drawings
    for click in range(1, clicks + 1):
        layer, head = rng.randrange(12), rng.randrange(12)
        read_all(visitor, f"{drawing['source']}/{layer}/{head}")
        screen = visitor.open("attention", model=BERT, text=text, layer=layer, head=head)
        if click * downloads % clicks < downloads:
            (npz,) = [url for name, url in screen.downloads.items() if name.endswith(".npz")]
            downloaded += read_all(visitor, npz)
    return downloaded


def visit_every_hub_model(visitor: Visitor) -> None:
    """Each on a long text, and on a page that starts a job."""
    listed = tomllib.loads((ROOT / "assets" / "models.toml").read_text(encoding="utf-8"))
    for name in [name for name, entry in listed.items() if entry["megabytes"]]:
        assert visitor.open("attention", model=name, text=long_text(1, tokens=200)).query["model"]
        visitor.wait_for_jobs()
        visitor.open("explain", model=name, text=long_text(2, tokens=12))
        assert not visitor.wait_for_jobs().failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", type=int, default=1000)
    parser.add_argument("--clicks", type=int, default=200)
    parser.add_argument("--downloads", type=int, default=20)
    parser.add_argument("--bert-only", action="store_true")
    options = parser.parse_args()
    with harness.app(f"--memory={options.memory}") as server, Visitor(server.port) as visitor:
        with watching(server) as samples:
            downloaded = click_through_heads(visitor, options.clicks, options.downloads)
        result = {
            "peak_megabytes_by_tenth": [round(part.max()) for part in np.array_split(samples, 10)],
            "megabytes_downloaded": round(downloaded / 1e6),
            "megabytes_of_each_process": [
                round(each.memory_info().rss / 1e6) for each in server.processes()
            ],
        }
        if not options.bert_only:
            with watching(server) as samples:
                visit_every_hub_model(visitor)
            result["peak_with_every_hub_model"] = round(max(samples))
    print(json.dumps(result))


if __name__ == "__main__":
    main()
