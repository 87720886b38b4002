"""A small Transformer that learns a made-up task while a visitor watches."""

import calendar
import datetime
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch

from .batches import make_batch
from .checkpoint import Checkpoint, build
from .evaluation import translate_all
from .history import empty_history, snapshot, snapshot_steps
from .learning import linear_rate, make_optimiser, train_step
from .native import NativeBackend
from .tokenizer import train_tokenizer
from .transformer import Config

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

    step: int = 0
    seconds: float = 0.0
    losses: tuple[float, ...] = ()
    accuracy: tuple[tuple[int, float], ...] = ()  # (step, exact match on unseen inputs)
    watched: dict[str, Any] | None = None  # the newest snapshot of one unseen input
    result: NativeBackend | None = None


class ToyRun:
    def __init__(self, recipe: Recipe, steps: int = STEPS) -> None:
        self.recipe, self.steps = recipe, steps
        self.progress = Progress()
        self.stop = threading.Event()

    def train(self, give_way: Callable[[], None] = lambda: None) -> None:
        """Runs until done, stopped or out of time. `give_way` is called before every step."""
        began, recipe = time.monotonic(), self.recipe
        rng, make_pair = random.Random(0), TASKS[recipe.task]
        unseen = dict(make_pair(rng) for _ in range(_UNSEEN))
        watch = sorted(list(unseen.items())[:4], key=lambda pair: -len(pair[0]))
        tokenizer = train_tokenizer([make_pair(rng) for _ in range(500)], 400)
        sizes = (len(tokenizer), 48, recipe.layers, recipe.heads, 96)
        network = build(Config(*sizes, 0.0, positional=recipe.positional, causal=recipe.causal))
        optimiser, dropout = make_optimiser(network), torch.Generator()
        history, snapshots = empty_history(), snapshot_steps(self.steps)
        history["snapshots"].append(snapshot(network, tokenizer, watch, 0))

        for step in range(1, self.steps + 1):
            give_way()
            pairs = [pair for _ in range(_BATCH) if (pair := make_pair(rng))[0] not in unseen]
            sources, targets = ([tokenizer.encode(pair[side]) for pair in pairs] for side in (0, 1))
            rate = linear_rate(step, self.steps, _RATE, _WARMUP)
            batch = make_batch(sources, targets)
            loss = train_step(network, optimiser, batch, rate, recipe.label_smoothing, dropout)
            history["train"].append({"step": step, "loss": round(loss, 4), "rate": rate})
            seconds = time.monotonic() - began
            last = step == self.steps or self.stop.is_set() or seconds > MOST_SECONDS
            now = replace(self.progress, step=step, seconds=seconds)
            now = replace(now, losses=(*now.losses, loss))
            if step in snapshots or last:
                history["snapshots"].append(snapshot(network, tokenizer, watch, step))
            if step == 1 or step % _CHECK_EVERY == 0 or last:
                answers = translate_all(network, tokenizer, list(unseen))
                right = sum(a == b for a, b in zip(answers, unseen.values(), strict=True))
                watched = snapshot(network, tokenizer, watch[:1], step)["sentences"][0]
                accuracy = (*now.accuracy, (step, right / len(unseen)))
                now = replace(now, accuracy=accuracy, watched=watched | {"right": watch[0][1]})
            self.progress = now
            if last:
                break

        optimiser.zero_grad()
        summary = {
            "step": self.progress.step,
            "steps": self.steps,
            "rate": _RATE,
            "warmup": _WARMUP,
            "label_smoothing": recipe.label_smoothing,
            "usual_tokens": max(len(tokenizer.encode(text)) + 1 for text in unseen),
        }
        trained = Checkpoint(network.requires_grad_(False), tokenizer, summary, history)
        self.progress = replace(self.progress, result=NativeBackend(NAME, trained))
