"""The training loop: step after step, with a record of the progress and regular saves."""

import dataclasses
import math
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import msgspec
import numpy as np
import torch
from tqdm import tqdm

from ..errors import LabError
from ..modern import ModernTransformer
from ..store import checkpoint
from ..store.checkpoint import Checkpoint, Network
from ..store.schemas import History
from ..teacher_forcing import Batch, batch_loss
from ..transformer import PAD
from .history import copying, snapshot_steps
from .optimiser import linear_rate, make_optimisers, train_step
from .resume import Notes, SavedRun, save_run
from .settings import Plan, Settings

Report = Callable[[str], None]  # shows a line to the user

_SAVE_SECONDS = 30
_DEV_SCORES = 8  # in one run
_COPYING_POINTS = 60
_LOSS_POINTS = 400  # in one run's curve


class TrainingTask(Protocol):
    """What a model is trained to do: to translate pairs, or to continue plain text."""

    plan: Plan

    def batches(self, skip: int) -> Iterator[Batch]:
        """Epoch after epoch, the same for the same seed, so that a run can resume mid-way."""

    def snapshot(self, step: int) -> dict[str, Any]:
        """What the model now makes of a few texts, for the replay."""

    def score(self, step: int, report: Report) -> dict[str, Any] | None:
        """Report how the model does. Returns the dev curve's point, if the data was held out."""

    def summary(self) -> dict[str, Any]:
        """What the checkpoint records about the data."""


@torch.no_grad()
def mean_loss(network: Network, batches: Iterable[Batch], epsilon: float) -> float:
    """Over all the tokens that are scored."""
    losses, sizes = [], []
    for batch in batches:
        losses.append(float(batch_loss(network, batch, epsilon)))
        sizes.append(int((batch.expected != PAD).sum()))
    return round(fmean(losses, weights=sizes), 4)


class TrainingLoop:
    """`notes` are those of a run that has just begun, or of the saved run that goes on."""

    def __init__(
        self, model: Checkpoint, task: TrainingTask, settings: Settings, notes: Notes, out: Path
    ) -> None:
        self.model, self.task, self.settings, self.notes = model, task, settings, notes
        self.out, self.plan, self.network = out, task.plan, model.network
        self.device = model.network.embedding.weight.device
        self.bfloat16 = notes.precision == "bfloat16"
        self.optimisers = make_optimisers(self.network, muon=self.bfloat16)
        self.borrowed = torch.tensor(model.words.borrowed, dtype=torch.long, device=self.device)
        self.history = model.history
        self.earlier_steps = self.history["stages"][-1]  # the history counts through all stages
        self.step = notes.step
        self.losses = notes.losses  # since the last point of the curve

    def restore(self, saved: SavedRun) -> None:
        if self.step > self.plan.steps:
            raise LabError(
                f"{self.out} is already at step {self.step}, past --steps {self.plan.steps}"
            )
        for name, optimiser in self.optimisers.items():
            state = saved.states.get(name, {})  # Muon has none if the run was in float32 so far
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})

    def finish(self, report: Report) -> None:
        """Take the steps that remain."""
        steps = self.plan.steps
        snapshots = snapshot_steps(steps, from_noise=self.earlier_steps == 0)
        copying_steps = {*snapshots, *np.geomspace(1, steps, _COPYING_POINTS).round().tolist()}
        if self.step == 0 and 0 in snapshots:
            self._take_snapshot()
        remaining = islice(self.task.batches(skip=self.step), steps - self.step)
        saved_at = -math.inf
        # `disable=None` draws the bar only on a terminal.
        with tqdm(total=steps, initial=self.step, unit="step", leave=False, disable=None) as bar:
            for batch in remaining:
                self.step += 1
                rate = linear_rate(self.step, steps, self.plan.rate, self.settings.warmup)
                self.losses.append(self._learn(batch, rate))
                bar.update()
                if self._due(_LOSS_POINTS):
                    loss, self.losses = round(fmean(self.losses), 4), []
                    self._record("train", loss=loss, rate=rate)
                    bar.set_postfix(loss=loss, refresh=False)
                if self.step in snapshots:
                    self._take_snapshot()
                if isinstance(self.network, ModernTransformer) and self.step in copying_steps:
                    self._record("copying", **copying(self.network, self.model.tokenizer))
                scores_due = self._due(min(_DEV_SCORES, max(1, steps // 100)))
                if scores_due and (point := self.task.score(self.step, report)):
                    self._record("dev", **point)
                if time.monotonic() - saved_at > _SAVE_SECONDS:
                    self._save()
                    saved_at = time.monotonic()
        self._save()

    def _learn(self, batch: Batch, rate: float) -> float:
        settings, table = self.settings, self.network.embedding.weight.detach()
        rng = torch.Generator(self.device).manual_seed(settings.seed * 1_000_003 + self.step)
        before = table[self.borrowed]
        loss = train_step(
            self.network, self.optimisers, batch, rate, settings.label_smoothing, rng,
            bfloat16=self.bfloat16,
        )  # fmt: skip
        if not math.isfinite(loss):
            raise LabError(f"the loss blew up at step {self.step}: try a lower --rate")
        # Borrowed vectors keep only a share of their change, or their structure would wash out.
        change = table[self.borrowed] - before
        table[self.borrowed] = before + settings.borrowed_rate * change
        return loss

    def _due(self, times: int) -> bool:
        """True on `times` evenly spaced steps of the run, the last among them."""
        return self.step * times // self.plan.steps > (self.step - 1) * times // self.plan.steps

    def _record(self, curve: str, **values: object) -> None:
        self.history[curve].append({"step": self.earlier_steps + self.step, **values})

    def _take_snapshot(self) -> None:
        self.history["snapshots"].append(self.task.snapshot(self.earlier_steps + self.step))

    def _save(self) -> None:
        model, history = self.model, msgspec.convert(self.history, History)
        now = {"step": self.step, "losses": self.losses, "history": history}
        save_run(self.out, model, self.optimisers, msgspec.structs.replace(self.notes, **now))
        # An earlier stage may have had the other task.
        training = {k: v for k, v in model.training.items() if k not in ("pairs", "plain_text")}
        training |= self.task.summary() | {
            "step": self.step,
            "steps": self.plan.steps,
            "batch_tokens": self.plan.batch_tokens,
            "rate": self.plan.rate,
            "warmup": self.settings.warmup,
            "label_smoothing": self.settings.label_smoothing,
            "precision": self.notes.precision,
        }
        # A short stage on short sentences does not undo what the earlier ones have taught.
        for name in "usual_tokens", "longest_tokens":
            training[name] = max(training[name], model.training.get(name, 0))
        checkpoint.save(dataclasses.replace(model, training=training), self.out)
