"""What reusing keys and values saves: 16 greedy steps with the cache, and with a fresh one each.

python -m benchmarks.key_value_cache
"""

import json
import timeit

import torch

import model
from model.decoding import greedy
from model.probe import NO_PROBE

TEXT = "My sister bought a red car yesterday, and today she drove it to school with her friends."


def milliseconds(next_logits) -> int:
    runs = timeit.repeat(lambda: greedy(next_logits(), (), 16), number=1, repeat=3)
    return round(1000 * min(runs))


@torch.no_grad()
def compare(name: str) -> dict:
    backend = model.load(name)
    source = backend.encode(TEXT)

    def fresh():
        return backend._next_logits(source, NO_PROBE)

    if name != "bundled":
        uncached = milliseconds(lambda: lambda outputs: fresh()(outputs))
        return {"cached_ms": milliseconds(fresh), "uncached_ms": uncached}
    # It has no cache. With one, each step would cost at least as much as the first does now.
    first_step = fresh()
    floor = milliseconds(lambda: lambda outputs: first_step([()]))
    return {"uncached_ms": milliseconds(fresh), "every_step_like_the_first_ms": floor}


if __name__ == "__main__":
    for name in ("bundled", "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"):
        print(json.dumps({"model": name} | compare(name)), flush=True)
