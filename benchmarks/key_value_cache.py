"""What the KV cache and batching save: CPU time on one thread, the best of five runs.

It also times `bundled-llm` beside transformers' Llama with the same weights.

python -m benchmarks.key_value_cache
"""

import json
import time
from collections.abc import Callable

import torch

from attention_lab import model
from attention_lab.model.backends.generation import search, search_all
from attention_lab.model.backends.native import NativeBackend
from attention_lab.model.modern import ModernTransformer
from benchmarks.llama import as_llama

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


def beside_llama(backend: model.Backend, tokens: int = 64) -> dict[str, float]:
    """Both decode greedily with their caches. Neither has an end token, so both write as much."""
    assert isinstance(backend, NativeBackend) and isinstance(backend.network, ModernTransformer)
    endless, llama = NativeBackend(backend.name, backend.checkpoint), as_llama(backend.network)
    endless.end_ids = frozenset()
    source = backend.tokenizer.encode(TEXT)

    def ours() -> list[int]:
        return list(search(endless, source, new_tokens=tokens).ids)

    def theirs() -> list[int]:
        whole = llama.generate(torch.tensor([source]), max_new_tokens=tokens, do_sample=False)
        return list(whole[0, len(source) :].tolist())

    times = milliseconds(ours_ms=ours, llama_ms=theirs)
    speed = round(times["llama_ms"] / times["ours_ms"], 2)
    return times | {"times_as_fast": speed, "same_tokens": ours() == theirs()}


if __name__ == "__main__":
    torch.set_num_threads(1)
    bundled = model.load()
    print(json.dumps({"model": "bundled"} | cache(bundled) | batching(bundled)), flush=True)
    llm = model.load("bundled-llm")
    print(json.dumps({"model": "bundled-llm"} | cache(llm) | beside_llama(llm)), flush=True)
    name = "distilbert/distilgpt2"
    print(json.dumps({"model": name} | cache(model.load(name))))
