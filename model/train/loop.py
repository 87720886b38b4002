"""The training loop: step after step, with a record of the progress and regular saves."""

import dataclasses
import math
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec
import numpy as np
import torch
from tqdm import tqdm

from ..errors import LabError
from ..modern import ModernTransformer
from ..store import checkpoint
from ..store.schemas import History
from ..teacher_forcing import Batch, batch_loss
from ..transformer import PAD
from .batches import Examples
from .evaluation import evaluate, translate_all
from .history import copying, snapshot, snapshot_steps
from .optimiser import linear_rate, make_optimisers, train_step
from .resume import Notes, SavedRun, save_run
from .settings import Pairs, Plan, Settings

_SAVE_SECONDS = 30
_DEV_SCORES = 8  # in one run
_COPYING_POINTS = 60
_LOSS_POINTS = 400  # in one run's curve


class Run:
    def __init__(
        self,
        model: checkpoint.Checkpoint,
        examples: Examples,
        settings: Settings,
        plan: Plan,
        recipe: dict[str, Any],
        out: Path,
    ) -> None:
        self.model, self.examples, self.settings, self.plan = model, examples, settings, plan
        self.recipe, self.out = recipe, out
        self.network = model.network.to(plan.device)
        self.optimisers = make_optimisers(self.network, plan.precision == "bfloat16")
        self.borrowed = torch.tensor(model.words.borrowed, dtype=torch.long, device=plan.device)
        self.history = model.history
        self.earlier_steps = self.history["stages"][-1]  # the history counts through all stages
        self.step = 0
        self.losses: list[float] = []  # since the last point of the curve

    def restore(self, saved: SavedRun) -> None:
        for name, optimiser in self.optimisers.items():
            state = saved.states.get(name, {})  # Muon has none if the run was in float32 so far
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        self.step, self.losses = saved.notes.step, saved.notes.losses
        if self.step > self.plan.steps:
            raise LabError(
                f"{self.out} is already at step {self.step}, past --steps {self.plan.steps}"
            )

    def finish(self, dev: Pairs, watch: Pairs, report: Callable[[str], None]) -> None:
        """Take the steps that remain."""
        steps = self.plan.steps
        snapshots = snapshot_steps(steps, from_noise=self.earlier_steps == 0)
        copying_steps = {*snapshots, *np.geomspace(1, steps, _COPYING_POINTS).round().tolist()}
        if self.step == 0 and 0 in snapshots:
            self._take_snapshot(watch)
        stream = self.examples.stream(self.plan.batch_tokens, self.settings.seed)
        remaining = islice(stream, self.step, steps)
        saved_at = -math.inf
        # `disable=None` draws the bar only on a terminal.
        with tqdm(total=steps, initial=self.step, unit="step", leave=False, disable=None) as bar:
            for rows in remaining:
                self.step += 1
                rate = linear_rate(self.step, steps, self.plan.rate, self.settings.warmup)
                self.losses.append(self._learn(self.examples.batch(rows, self.plan.device), rate))
                bar.update()
                if self._due(_LOSS_POINTS):
                    loss, self.losses = round(fmean(self.losses), 4), []
                    self._record("train", loss=loss, rate=rate)
                    bar.set_postfix(loss=loss, refresh=False)
                if self.step in snapshots:
                    self._take_snapshot(watch)
                if isinstance(self.network, ModernTransformer) and self.step in copying_steps:
                    self._record("copying", **copying(self.network, self.model.tokenizer))
                if self._due(min(_DEV_SCORES, max(1, steps // 100))):
                    report(self._score(dev))
                if time.monotonic() - saved_at > _SAVE_SECONDS:
                    self._save()
                    saved_at = time.monotonic()
        self._save()

    def _learn(self, batch: Batch, rate: float) -> float:
        settings, table = self.settings, self.network.embedding.weight.detach()
        rng = torch.Generator(self.plan.device).manual_seed(settings.seed * 1_000_003 + self.step)
        bfloat16 = self.plan.precision == "bfloat16"
        before = table[self.borrowed]
        loss = train_step(
            self.network, self.optimisers, batch, rate, settings.label_smoothing, rng,
            bfloat16=bfloat16,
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

    def _take_snapshot(self, watch: Pairs) -> None:
        taken = snapshot(self.network, self.model.tokenizer, watch, self.earlier_steps + self.step)
        self.history["snapshots"].append(taken)

    @torch.no_grad()
    def _score(self, dev: Pairs) -> str:
        tokenizer = self.model.tokenizer
        # A little room, since a sentence in lower case can take more tokens than as written.
        examples = type(self.examples)(dev, tokenizer, self.network.config.max_tokens + 8)
        losses, sizes = [], []
        for rows in examples.epoch(self.plan.batch_tokens, np.random.default_rng(0)):
            batch = examples.batch(rows, self.plan.device)
            losses.append(float(batch_loss(self.network, batch, self.settings.label_smoothing)))
            sizes.append(int((batch.expected != PAD).sum()))
        loss = round(fmean(losses, weights=sizes), 4)
        scores = evaluate(partial(translate_all, self.network, tokenizer), dev)
        self._record("dev", loss=loss, bleu=[round(score.bleu, 1) for score in scores.values()])
        each_way = ", ".join(f"{name} {score.bleu:.1f}" for name, score in scores.items())
        return f"step {self.step}: dev loss {loss:.2f}, BLEU {each_way}"

    def _save(self) -> None:
        model, lengths = self.model, self.examples.lengths[:, 0]
        notes = Notes(
            recipe=self.recipe,
            chinese=model.tokenizer.chinese,
            step=self.step,
            losses=self.losses,
            history=msgspec.convert(self.history, History),
            cleaning=model.tokenizer.cleaning,
            precision=self.plan.precision,
            training=model.training,
            words=model.words,
        )
        save_run(self.out, model, self.optimisers, notes)
        summary: dict[str, Any] = {
            "pairs": len(self.examples) // 2,
            "step": self.step,
            "steps": self.plan.steps,
            "batch_tokens": self.plan.batch_tokens,
            "rate": self.plan.rate,
            "warmup": self.settings.warmup,
            "label_smoothing": self.settings.label_smoothing,
            "precision": self.plan.precision,
            "usual_tokens": int(np.percentile(lengths, 99)),
            "longest_tokens": int(lengths.max()),
        }
        # A short stage on short sentences does not undo what the earlier ones have taught.
        for name in "usual_tokens", "longest_tokens":
            summary[name] = max(summary[name], model.training.get(name, 0))
        checkpoint.save(dataclasses.replace(model, training=model.training | summary), self.out)
