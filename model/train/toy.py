"""A small Transformer that learns a made-up task while a visitor watches."""

import calendar
import datetime
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any

from ..backends.native import NativeBackend
from ..store.checkpoint import Checkpoint, build
from ..text.tokenizer import train_tokenizer
from ..transformer import Config
from .batches import Batch, make_batch
from .evaluation import translate_all
from .history import empty_history, snapshot, snapshot_steps
from .learning import linear_rate, make_optimiser, train_step

NAME = "mine"
STEPS, MOST_SECONDS = 600, 180
_BATCH, _RATE, _WARMUP = 48, 5e-3, 0.15
_UNSEEN, _CHECK_EVERY = 200, 40


def _letters(rng: random.Random) -> list[str]:
    return rng.choices("abcdefghij", k=rng.randint(3, 8))


def _reverse(rng: random.Random) -> tuple[str, str]:
    letters = _letters(rng)
    return " ".join(letters), " ".join(reversed(letters))


def _sort(rng: random.Random) -> tuple[str, str]:
    letters = _letters(rng)
    return " ".join(letters), " ".join(sorted(letters))


def _date(rng: random.Random) -> tuple[str, str]:
    day = datetime.date(1900, 1, 1) + datetime.timedelta(rng.randrange(73_000))
    return f"{calendar.month_name[day.month]} {day.day}, {day.year}", day.isoformat()


TASKS = {"reverse": _reverse, "sort": _sort, "dates": _date}


@dataclass(frozen=True)
class Recipe:
    task: str = "reverse"
    layers: int = 2
    heads: int = 4
    label_smoothing: float = 0.1
    positional: bool = True
    causal: bool = True


@dataclass(frozen=True)
class Progress:
    """Replaced as a whole, so that a page on another thread never sees half an update."""

    right: str  # the answer to one unseen input
    watched: dict[str, Any]  # and the newest snapshot of that input
    seconds: float = 0.0
    losses: tuple[float, ...] = ()
    accuracy: tuple[tuple[int, float], ...] = ()  # (step, exact match on unseen inputs)
    result: NativeBackend | None = None


class ToyRun:
    def __init__(self, recipe: Recipe, steps: int = STEPS) -> None:
        self.recipe, self.steps = recipe, steps
        self.stop = threading.Event()
        self._pair = partial(TASKS[recipe.task], random.Random(0))
        self._unseen = dict(self._pair() for _ in range(_UNSEEN))  # never trained on
        self._watch = sorted(list(self._unseen.items())[:4], key=lambda pair: -len(pair[0]))
        self._tokenizer = train_tokenizer([self._pair() for _ in range(500)], 400)
        sizes = (len(self._tokenizer), 48, recipe.layers, recipe.heads, 96)
        config = Config(*sizes, dropout=0, positional=recipe.positional, causal=recipe.causal)
        self._network = build(config)
        self._history = empty_history()
        self._history["snapshots"].append(self._snapshot(0))
        self.progress = Progress(self._watch[0][1], self._history["snapshots"][0]["sentences"][0])

    def train(self, give_way: Callable[[], None] = lambda: None) -> None:
        """Runs until done, stopped or out of time. `give_way` is called before every step."""
        began, snapshots = time.monotonic(), snapshot_steps(self.steps)
        optimiser, epsilon = make_optimiser(self._network), self.recipe.label_smoothing
        for step in range(1, self.steps + 1):
            give_way()
            rate = linear_rate(step, self.steps, _RATE, _WARMUP)
            loss = train_step(self._network, optimiser, self._batch(), rate, epsilon, None)
            self._history["train"].append({"step": step, "loss": round(loss, 4), "rate": rate})
            seconds = time.monotonic() - began
            last = step == self.steps or self.stop.is_set() or seconds > MOST_SECONDS
            now = replace(self.progress, seconds=seconds, losses=(*self.progress.losses, loss))
            if step in snapshots or last:
                self._history["snapshots"].append(self._snapshot(step))
            if step % _CHECK_EVERY == 0 or last:
                accuracy = (*now.accuracy, (step, self._exact_match()))
                now = replace(now, accuracy=accuracy, watched=self._snapshot(step)["sentences"][0])
            self.progress = now
            if last:
                break
        optimiser.zero_grad()
        self.progress = replace(self.progress, result=NativeBackend(NAME, self._checkpoint()))

    def _batch(self) -> Batch:
        pairs = [pair for _ in range(_BATCH) if (pair := self._pair())[0] not in self._unseen]
        sources, targets = ([self._tokenizer.encode(p[side]) for p in pairs] for side in (0, 1))
        return make_batch(sources, targets)

    def _snapshot(self, step: int) -> dict[str, Any]:
        return snapshot(self._network, self._tokenizer, self._watch, step)

    def _exact_match(self) -> float:
        answers = translate_all(self._network, self._tokenizer, list(self._unseen))
        return fmean(a == b for a, b in zip(answers, self._unseen.values(), strict=True))

    def _checkpoint(self) -> Checkpoint:
        summary = {
            "step": len(self.progress.losses),
            "steps": self.steps,
            "rate": _RATE,
            "warmup": _WARMUP,
            "label_smoothing": self.recipe.label_smoothing,
            "usual_tokens": max(len(self._tokenizer.encode(text)) + 1 for text in self._unseen),
        }
        network = self._network.requires_grad_(False)
        return Checkpoint(network, self._tokenizer, summary, self._history)
