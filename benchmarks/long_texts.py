"""Ten visitors give bert-base 510 words each: the memory in all, and what a classmate notices.

python -m benchmarks.long_texts
"""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

from . import harness
from .classroom import Student
from .harness import BERT
from .visitor import Visitor

_VISITORS = 10
_NOUNS = "book car house tree dog cat table door river city school garden window letter"
_VIEWS = [
    ("attention", "all"),
    ("inside-a-head", "steps"),
    ("layers", "block"),
    ("decode", "steps"),
]


def long_text(seed: int, tokens: int) -> str:
    """Each of these words is one token for BERT, which adds two of its own."""
    return " ".join(random.Random(seed).choices(_NOUNS.split(), k=tokens - 2))


def visit(port: int, number: int) -> list[float]:
    """The seconds that each view took."""
    text = f"{long_text(number, tokens=511)} [MASK]"
    with Visitor(port) as visitor:
        screens = [visitor.open(page, view=view, model=BERT, text=text) for page, view in _VIEWS]
    assert all(screen.drawings and not screen.failed for screen in screens)
    return [screen.seconds for screen in screens]


def main() -> None:
    memory, waits = [], []
    with harness.app("--model=bundled", f"--model={BERT}") as server, Visitor(server.port) as other:
        other.open()
        classmate = Student(0, other)
        with ThreadPoolExecutor(_VISITORS + 1) as pool:
            visits = [pool.submit(visit, server.port, number) for number in range(_VISITORS)]

            def watch_memory() -> None:
                while not all(each.done() for each in visits):
                    memory.append(server.usage()[0])
                    time.sleep(0.05)

            watching = pool.submit(watch_memory)
            while not watching.done():
                waits.append(classmate.type())
                time.sleep(1)
            own_waits = [seconds for each in visits for seconds in each.result()]
        result = {
            "peak_megabytes": round(max(memory)),
            "megabytes_after": round(server.usage()[0]),
            "slowest_of_the_ten": round(max(own_waits), 1),
            "slowest_of_a_classmate": round(max(waits), 2),
        }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
