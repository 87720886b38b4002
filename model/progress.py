"""Long work is a generator, so that its caller can show progress, or stop it, between slices."""

from collections.abc import Generator, Sequence
from typing import TypeVar

T = TypeVar("T")

Slices = Generator[float, None, T]  # yields the share that is done, and returns the result

_TOKENS_IN_A_BATCH = 256  # enough for quick matrix products, and little to wait for


def finish(slices: Generator[object, None, T]) -> T:
    """Run long work to its end."""
    while True:
        try:
            next(slices)
        except StopIteration as end:
            return end.value


def batches(items: Sequence[T], tokens_each: int) -> list[Sequence[T]]:
    """Split the items, each of which needs a pass over that many tokens."""
    size = max(1, _TOKENS_IN_A_BATCH // tokens_each)
    return [items[start : start + size] for start in range(0, len(items), size)]
