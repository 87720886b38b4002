"""A whole training run on a corpus: vocabulary, steps, dev scores, and resuming after a kill."""

import dataclasses
import hashlib
import json
import math
import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from tqdm import tqdm

from ..errors import LabError
from ..store import checkpoint
from ..text.tokenizer import Tokenizer, train_tokenizer
from ..transformer import PAD, Config
from .batches import Examples
from .evaluation import evaluate, translate_all
from .history import empty_history, snapshot, snapshot_steps
from .learning import batch_loss, linear_rate, make_optimiser, train_step

Pairs = Sequence[tuple[str, str]]

RESUME = "resume.safetensors"
_SAVE_SECONDS = 30
_DEV_SCORES = 8  # in one run
_LOSS_POINTS = 400  # in one run's curve


@dataclasses.dataclass(frozen=True)
class Settings:
    """What is None is worked out from the size of the corpus."""

    steps: int | None = None
    batch_tokens: int | None = None
    rate: float | None = None
    warmup: float = 0.2
    label_smoothing: float = 0.1
    seed: int = 0
    whole_words: tuple[str, ...] = ()


def train(
    pairs: Pairs,
    out: Path,
    config: Config,
    settings: Settings,
    dev: Pairs | None = None,
    watch: Pairs | None = None,
    device: str = "cpu",
    report: Callable[[str], None] = tqdm.write,
) -> None:
    """Train into the folder `out`, or go on from where a run there stopped.

    `config.vocab_size` is an upper limit. `watch` are the pairs whose progress is recorded.
    """
    recipe = _recipe(pairs, config, settings)
    if dev is None:
        pairs, dev = _split(pairs, settings.seed)
        report(f"holding out {len(dev)} of them for dev scores")
    saved = _read_saved(out, recipe)
    if saved:
        tokenizer = Tokenizer(saved.tensors["vocabulary"].numpy().tobytes(), saved.notes["chinese"])
    else:
        tokenizer = train_tokenizer(pairs, config.vocab_size, settings.whole_words)
    config = dataclasses.replace(config, vocab_size=len(tokenizer))
    examples = Examples(pairs, tokenizer, config.max_tokens)
    if examples.too_long:
        report(f"left out {examples.too_long} with a sentence over {config.max_tokens} tokens")
    if not len(examples):
        raise LabError(f"every pair has a sentence over {config.max_tokens} tokens")

    def fitting(some: Pairs, most: int) -> Pairs:
        return [p for p in some if all(len(tokenizer.encode(s)) < most for s in p)]

    dev = fitting(dev, config.max_tokens) or fitting(pairs, config.max_tokens)[:100]
    # Short sentences, so that the history stays small.
    watch = fitting(watch, config.max_tokens) if watch else fitting(dev, 16)[:3]
    run = _Run(out, config, settings, tokenizer, examples, recipe, device)
    if saved:
        run.restore(saved)
        report(f"resuming at step {run.step} of {run.steps}")
    size = sum(p.numel() for p in run.network.parameters())
    report(f"{len(tokenizer)} pieces, {size:,} parameters, {run.steps} steps on {device}")
    run.finish(dev, watch, report)


@dataclasses.dataclass(frozen=True)
class _Saved:
    tensors: dict[str, torch.Tensor]
    notes: dict[str, Any]


class _Run:
    def __init__(
        self,
        out: Path,
        config: Config,
        settings: Settings,
        tokenizer: Tokenizer,
        examples: Examples,
        recipe: dict[str, Any],
        device: str,
    ) -> None:
        self.out, self.settings, self.recipe, self.device = out, settings, recipe, device
        self.tokenizer, self.examples = tokenizer, examples
        tokens = int(examples.lengths[:, 0].sum())
        self.batch_tokens = settings.batch_tokens or min(2000, max(300, tokens // 100))
        self.steps = settings.steps or max(500, 8 * tokens // self.batch_tokens)
        # Smaller batches give noisier gradients, which call for smaller steps.
        self.rate = settings.rate or 1.5e-3 * min(1, math.sqrt(self.batch_tokens / 2000))
        self.network = checkpoint.build(config, settings.seed).to(device)
        self.optimiser = make_optimiser(self.network)
        self.history = empty_history()
        self.step = 0
        self.losses: list[float] = []  # since the last point of the curve

    def finish(self, dev: Pairs, watch: Pairs, report: Callable[[str], None]) -> None:
        settings, snapshots = self.settings, snapshot_steps(self.steps)
        dev_examples = Examples(dev, self.tokenizer, self.network.config.max_tokens + 8)
        if self.step == 0:
            self.history["snapshots"] = [snapshot(self.network, self.tokenizer, watch, 0)]
        stream = self.examples.stream(self.batch_tokens, settings.seed)
        remaining = islice(stream, self.step, self.steps)
        saved_at = -math.inf
        bar = tqdm(remaining, initial=self.step, total=self.steps, unit="step", mininterval=1)
        for rows in bar:
            self.step += 1
            rate = linear_rate(self.step, self.steps, self.rate, settings.warmup)
            rng = torch.Generator(self.device).manual_seed(settings.seed * 1_000_003 + self.step)
            batch = self.examples.batch(rows, self.device)
            loss = train_step(
                self.network, self.optimiser, batch, rate, settings.label_smoothing, rng
            )
            if not math.isfinite(loss):
                raise LabError(f"the loss blew up at step {self.step}: try a lower --rate")
            self.losses.append(loss)
            if self._due(_LOSS_POINTS):
                mean, self.losses = round(float(np.mean(self.losses)), 4), []
                self.history["train"].append({"step": self.step, "loss": mean, "rate": rate})
                bar.set_postfix(loss=mean, refresh=False)
            if self.step in snapshots:
                taken = snapshot(self.network, self.tokenizer, watch, self.step)
                self.history["snapshots"].append(taken)
            if self._due(min(_DEV_SCORES, max(1, self.steps // 100))):
                report(self._score(dev, dev_examples))
            if time.monotonic() - saved_at > _SAVE_SECONDS:
                self._save()
                saved_at = time.monotonic()
        self._save()

    def _due(self, times: int) -> bool:
        """True on `times` evenly spaced steps of the run, the last among them."""
        return self.step * times // self.steps > (self.step - 1) * times // self.steps

    @torch.no_grad()
    def _score(self, dev: Pairs, examples: Examples) -> str:
        total = count = 0.0
        for rows in examples.epoch(self.batch_tokens, np.random.default_rng(0)):
            batch = examples.batch(rows, self.device)
            tokens = int((batch.expected != PAD).sum())
            total += tokens * float(batch_loss(self.network, batch, self.settings.label_smoothing))
            count += tokens
        scores = evaluate(partial(translate_all, self.network, self.tokenizer), dev)
        bleu = [round(score.bleu, 1) for score in scores.values()]
        loss = round(total / count, 4)
        self.history["dev"].append({"step": self.step, "loss": loss, "bleu": bleu})
        each_way = ", ".join(f"{name} {score.bleu:.1f}" for name, score in scores.items())
        return f"step {self.step}: dev loss {loss:.2f}, BLEU {each_way}"

    def _save(self) -> None:
        """One file holds all that resuming needs, so it is never out of step with itself."""
        tensors = {f"network.{name}": value for name, value in self.network.state_dict().items()}
        for index, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": value for name, value in state.items()}
        vocabulary = bytearray(self.tokenizer.vocabulary)
        tensors["vocabulary"] = torch.frombuffer(vocabulary, dtype=torch.uint8)
        notes = {
            "format": checkpoint.FORMAT,
            "recipe": self.recipe,
            "chinese": self.tokenizer.chinese,
            "step": self.step,
            "losses": self.losses,
            "history": self.history,
        }
        self.out.mkdir(parents=True, exist_ok=True)
        data = safetensors.torch.save(tensors, {"notes": json.dumps(notes)})
        checkpoint.write_atomically(self.out / RESUME, data)
        summary = {
            "pairs": len(self.examples) // 2,
            "step": self.step,
            "steps": self.steps,
            "batch_tokens": self.batch_tokens,
            "rate": self.rate,
            "warmup": self.settings.warmup,
            "label_smoothing": self.settings.label_smoothing,
            "usual_tokens": int(np.percentile(self.examples.lengths[:, 0], 99)),
            "longest_tokens": int(self.examples.lengths[:, 0].max()),
        }
        checkpoint.save(
            checkpoint.Checkpoint(self.network, self.tokenizer, summary, self.history), self.out
        )

    def restore(self, saved: _Saved) -> None:
        weights, state = {}, self.optimiser.state_dict()
        for name, tensor in saved.tensors.items():
            part, _, rest = name.partition(".")
            if part == "network":
                weights[rest] = tensor
            elif part == "adam":
                index, _, entry = rest.partition(".")
                state["state"].setdefault(int(index), {})[entry] = tensor
        self.network.load_state_dict(weights)
        self.optimiser.load_state_dict(state)
        self.step, self.losses = saved.notes["step"], saved.notes["losses"]
        self.history = saved.notes["history"]
        if self.step > self.steps:
            raise LabError(f"{self.out} is already at step {self.step}, past --steps {self.steps}")


def _split(pairs: Pairs, seed: int) -> tuple[Pairs, Pairs]:
    if len(pairs) < 2:
        raise LabError("training needs at least 2 pairs, and a few hundred to learn anything")
    shuffled = random.Random(seed).sample(pairs, len(pairs))
    held_out = min(1000, max(1, len(pairs) // 20))
    return shuffled[held_out:], shuffled[:held_out]


def _recipe(pairs: Pairs, config: Config, settings: Settings) -> dict[str, Any]:
    """All that must stay the same for a run to resume. The number of steps may change."""
    digest = hashlib.sha256()
    for source, target in pairs:
        digest.update(f"{source}\t{target}\n".encode())
    recipe = {"data": digest.hexdigest(), **dataclasses.asdict(config)}
    recipe |= dataclasses.asdict(settings) | {"whole_words": list(settings.whole_words)}
    del recipe["steps"]
    return recipe


def _read_saved(out: Path, recipe: dict[str, Any]) -> _Saved | None:
    path = out / RESUME
    if not path.exists():
        if (out / checkpoint.CONFIG).exists() or (out / checkpoint.WEIGHTS).exists():
            raise LabError(f"{out} holds a model and no run to resume: choose another --out")
        return None
    try:
        with safetensors.safe_open(path, "pt") as file:
            notes = json.loads(file.metadata()["notes"])
        # From bytes: Windows cannot replace a file that is still mapped into memory.
        tensors = safetensors.torch.load(path.read_bytes())
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise LabError(f"{path} is damaged: {error}") from error
    if notes["format"] != checkpoint.FORMAT:
        raise LabError(f"{path} has format {notes['format']}, which this release cannot resume")
    changed = [name for name, value in notes["recipe"].items() if recipe[name] != value]
    if changed:
        raise LabError(
            f"{out} holds a run with different {', '.join(changed)}: "
            "repeat its command to resume it, or choose another --out"
        )
    return _Saved(tensors, notes)
