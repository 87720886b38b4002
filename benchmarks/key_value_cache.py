"""What reusing keys and values saves: 16 greedy steps with it and without.

python -m benchmarks.key_value_cache
"""

import json
import timeit
from unittest import mock

import torch

from attention_lab import model
from attention_lab.model.decoding import greedy
from attention_lab.model.probe import NO_PROBE

TEXT = "My sister bought a red car yesterday, and today she drove it to school with her friends."


def milliseconds(next_logits) -> int:
    runs = timeit.repeat(lambda: greedy(next_logits(), (), 16), number=1, repeat=3)
    return round(1000 * min(runs))


@torch.no_grad()
def compare(name: str) -> dict:
    backend = model.load(name)
    source = backend.encode(TEXT)

    def stepper():
        return backend._next_logits(source, NO_PROBE)

    reusing = milliseconds(stepper)
    owner = (
        "attention_lab.model.backends.kv_cache"
        if name == "bundled"
        else "attention_lab.model.backends.hub.backend"
    )
    with mock.patch(f"{owner}.parent_rows", return_value=None):  # every step now starts over
        return {"reusing_ms": reusing, "recomputing_ms": milliseconds(stepper)}


if __name__ == "__main__":
    for name in ("bundled", "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"):
        print(json.dumps({"model": name} | compare(name)), flush=True)
