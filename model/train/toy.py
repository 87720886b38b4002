"""A small Transformer that learns a made-up task while a visitor watches."""

import calendar
import copy
import datetime
import random
import time
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

from ..modern import ModernConfig
from ..store.checkpoint import Checkpoint, NetworkConfig, build, zipped
from ..teacher_forcing import Batch, make_batch
from ..text.tokenizer import END, train_tokenizer
from ..transformer import Config
from .decoder_examples import decoder_batch, row
from .evaluation import translate_all
from .history import empty_history, snapshot, snapshot_steps
from .optimiser import linear_rate, make_optimisers, train_step

STEPS = 600
_BATCH, _WARMUP = 48, 0.15
_RATES = {"2017": 5e-3, "modern": 1e-2}
_UNSEEN, _STEPS_BETWEEN_CHECKS = 200, 30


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
ARCHITECTURES = "2017", "modern"


@dataclass(frozen=True)
class Recipe:
    task: str = "reverse"
    layers: int = 2
    heads: int = 4
    label_smoothing: float = 0.1
    positional: bool = True
    causal: bool = True
    architecture: str = "2017"


@dataclass(frozen=True)
class Progress:
    """A run after some step, with the model as it then was."""

    recipe: Recipe
    checkpoint: Checkpoint
    seconds: float
    losses: tuple[float, ...]
    accuracy: tuple[tuple[int, float], ...]  # (step, the share of unseen inputs exactly right)
    right: str  # the answer to one unseen input
    watched: dict[str, Any]  # and the snapshot of that input

    def zipped(self) -> bytes:
        return zipped(self.checkpoint, "my-model")


def untrained(recipe: Recipe) -> Progress:
    return _ToyRun(recipe).check(seconds=0)


def train(recipe: Recipe) -> Generator[tuple[float, Progress], None, Progress]:
    """Now and then it yields the share of the steps done, and the model so far."""
    run, began = _ToyRun(recipe), time.monotonic()
    optimisers = make_optimisers(run.network, muon=True)  # quick on any processor at this size
    progress = run.check(seconds=0)
    for step in range(1, STEPS + 1):
        rate = linear_rate(step, STEPS, _RATES[recipe.architecture], _WARMUP)
        loss = train_step(run.network, optimisers, run.batch(), rate, recipe.label_smoothing, None)
        run.note(step, loss, rate)
        if step % _STEPS_BETWEEN_CHECKS == 0:
            progress = run.check(seconds=time.monotonic() - began)
            yield step / STEPS, progress
    return progress


def _config(recipe: Recipe, vocab_size: int) -> NetworkConfig:
    shared: dict[str, Any] = {
        "d_model": 48,
        "layers": recipe.layers,
        "heads": recipe.heads,
        "d_ff": 96,
        "dropout": 0,
        "positional": recipe.positional,
        "causal": recipe.causal,
    }
    if recipe.architecture == "modern":  # two heads share their keys and values, where they can
        kv_heads = recipe.heads if recipe.heads % 2 else recipe.heads // 2
        return ModernConfig(vocab_size, kv_heads=kv_heads, **shared)
    return Config(vocab_size, **shared)


class _ToyRun:
    """The task's data, the network, and the record of its training."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._pair = partial(TASKS[recipe.task], random.Random(0))
        self._unseen = dict(self._pair() for _ in range(_UNSEEN))  # never trained on
        self._watch = sorted(list(self._unseen.items())[:4], key=lambda pair: -len(pair[0]))
        self._tokenizer = train_tokenizer([self._pair() for _ in range(500)], 400)
        self.network = build(_config(recipe, len(self._tokenizer)))
        self._points: list[dict[str, float]] = []
        self._snapshots = [self._snapshot(0)]
        self._accuracy: list[tuple[int, float]] = []

    def batch(self) -> Batch:
        pairs = [self._pair() for _ in range(_BATCH)]
        pairs = [(source, target) for source, target in pairs if source not in self._unseen]
        encode = self._tokenizer.encode
        sources, targets = [encode(each) for each, _ in pairs], [encode(each) for _, each in pairs]
        if self._recipe.architecture == "2017":
            return make_batch(sources, targets)
        # The inputs are random, so only the answers are scored.
        both = zip(sources, targets, strict=True)
        return decoder_batch([row(([*x, END], False), ([*y, END], True)) for x, y in both])

    def note(self, step: int, loss: float, rate: float) -> None:
        self._points.append({"step": step, "loss": round(loss, 4), "rate": rate})
        if step in snapshot_steps(STEPS):
            self._snapshots.append(self._snapshot(step))

    def check(self, seconds: float) -> Progress:
        """Test the network on the unseen inputs, and take a copy of it."""
        step = len(self._points)
        answers = translate_all(self.network, self._tokenizer, list(self._unseen))
        hits = [
            answer == right for answer, right in zip(answers, self._unseen.values(), strict=True)
        ]
        self._accuracy.append((step, fmean(hits)))
        now = self._snapshot(step)
        earlier = [taken for taken in self._snapshots if taken["step"] < step]
        history = empty_history() | {"train": list(self._points), "snapshots": [*earlier, now]}
        summary = {
            "step": step,
            "steps": STEPS,
            "rate": _RATES[self._recipe.architecture],
            "warmup": _WARMUP,
            "label_smoothing": self._recipe.label_smoothing,
            "usual_tokens": max(len(self._tokenizer.encode(text)) + 2 for text in self._unseen),
        }
        network = copy.deepcopy(self.network).requires_grad_(False)
        return Progress(
            recipe=self._recipe,
            checkpoint=Checkpoint(network, self._tokenizer, summary, history),
            seconds=seconds,
            losses=tuple(point["loss"] for point in self._points),
            accuracy=tuple(self._accuracy),
            right=self._watch[0][1],
            watched=now["sentences"][0],
        )

    def _snapshot(self, step: int) -> dict[str, Any]:
        return snapshot(self.network, self._tokenizer, self._watch, step)
