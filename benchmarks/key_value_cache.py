"""What the KV cache and batching save: CPU time on one thread, the best of five runs.

python -m benchmarks.key_value_cache
"""

import json
import time
from collections.abc import Callable

import torch

from attention_lab import model
from attention_lab.model.backends.generation import search, search_all

TEXT = "My sister bought a red car yesterday, and today she drove it to school with her friends."
# With an edit after the encoder, each step is a whole pass.
NO_CACHE = {"decoder.output": torch.clone}


def milliseconds(**ways: Callable[[], object]) -> dict[str, float]:
    """The ways take turns, so that a busy moment slows them all."""
    best = dict.fromkeys(ways, float("inf"))
    for _ in range(5):
        for name, run in ways.items():
            start = time.process_time()
            run()
            best[name] = min(best[name], round(1000 * (time.process_time() - start), 1))
    return best


def cache(backend: model.Backend) -> dict[str, float]:
    return milliseconds(
        cached_ms=lambda: backend.generate(TEXT, new_tokens=16),
        recomputed_ms=lambda: backend.generate(TEXT, new_tokens=16, edits=NO_CACHE),
    )


def batching(backend: model.Backend) -> dict[str, float]:
    sources = [backend.tokenizer.encode(f"My sister bought {n} red cars.") for n in range(32)]
    return milliseconds(
        batch_of_32_ms=lambda: search_all(backend, sources),
        one_by_one_ms=lambda: [search(backend, source) for source in sources],
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    bundled = model.load()
    print(json.dumps({"model": "bundled"} | cache(bundled) | batching(bundled)), flush=True)
    name = "distilbert/distilgpt2"
    print(json.dumps({"model": name} | cache(model.load(name))))
