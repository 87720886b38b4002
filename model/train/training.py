"""A whole training run: take the folder, make or restore the model, and hand it to the loop."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock
import torch
from tqdm import tqdm

from ..errors import LabError
from ..modern import ModernTransformer
from ..store import checkpoint
from ..store.checkpoint import Checkpoint, NetworkConfig
from . import resume, start
from .batches import Examples
from .decoder_examples import DecoderExamples
from .history import watched_pairs
from .loop import Run
from .optimiser import has_bfloat16
from .settings import Data, Pairs, Settings, make_plan

_LOCK = "train.lock"
_WATCHED_TOKENS = 16  # short sentences keep the history small


def _print(line: str) -> None:
    tqdm.write(line)  # above the progress bar
    sys.stdout.flush()


def train(
    pairs: Pairs,
    out: Path,
    config: NetworkConfig,
    settings: Settings,
    dev: Pairs | None = None,
    watch: Pairs | None = None,
    device: str = "cpu",
    report: Callable[[str], None] = _print,
    *,
    weights: Sequence[float] | None = None,
    earlier: Checkpoint | None = None,
) -> None:
    """Train into the folder `out`, or go on from where a run there stopped.

    Args:
        config: its `vocab_size` is an upper limit.
        watch: the pairs whose progress is recorded for the replay.
        weights: how often an epoch has each pair; once by default.
        earlier: the model to start from, in place of noise.
    """
    data = Data(pairs, weights or [1.0] * len(pairs))
    recipe = resume.make_recipe(data, config, settings, earlier, has_dev=dev is not None)
    if dev is None:
        data, dev = _hold_out(data, settings.seed)
        report(f"holding out {len(dev)} of them for dev scores")
    with _locked(out), _memory_explained(device):
        saved = resume.read_run(out, recipe, config)
        precision = _precision(settings, saved, device)
        if saved:
            model = saved.model
        elif earlier:
            model = start.from_checkpoint(earlier, data, config, settings)
        else:
            model = start.from_noise(data, config, settings)
        examples = _examples(model, data, settings, report)
        from_noise = not start.goes_on(earlier, config)
        plan = make_plan(settings, examples.epoch_tokens(), from_noise, device, precision)
        run = Run(model, examples, settings, plan, recipe, out)
        if saved:
            _check_pairs_of_format_1(out, saved, examples)
            run.restore(saved)
            report(f"resuming at step {run.step} of {plan.steps}")
        size = sum(parameter.numel() for parameter in model.network.parameters())
        report(
            f"{len(model.tokenizer)} pieces, {size:,} parameters, "
            f"{plan.steps} steps on {device} in {precision}"
        )
        if model.words.borrowed:
            lender = model.training.get("borrowed_from")
            report(f"{len(model.words.borrowed)} word vectors are borrowed from {lender}")
        dev = _fitting(model, dev) or _fitting(model, data.pairs)[:100]
        run.finish(dev, _choose_watched(model, watch, dev), report)


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """The system frees the lock when the process ends, however it ends."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(out / _LOCK, timeout=0):
            yield
    except filelock.Timeout as error:
        raise LabError(f"another run is already training in {out}") from error


@contextmanager
def _memory_explained(device: str) -> Iterator[None]:
    try:
        yield
    except (torch.OutOfMemoryError, MemoryError) as error:
        raise LabError(
            f"out of memory on {device}: free some and run the same command again, "
            "or start in another --out with fewer --batch-tokens or a smaller model"
        ) from error


def _hold_out(data: Data, seed: int) -> tuple[Data, Pairs]:
    """5% of the pairs, and at most 1,000, become the dev set."""
    size = len(data.pairs)
    if size < 2:
        raise LabError("training needs at least 2 pairs, and a few hundred to learn anything")
    order = random.Random(seed).sample(range(size), size)
    held_out = min(1000, max(1, size // 20))
    dev, kept = order[:held_out], order[held_out:]
    rest = Data([data.pairs[i] for i in kept], [data.weights[i] for i in kept])
    return rest, [data.pairs[i] for i in dev]


def _precision(settings: Settings, saved: resume.SavedRun | None, device: str) -> str:
    """As asked; else as the saved run had it, or bfloat16, so far as the hardware allows."""
    if not has_bfloat16(device):
        if settings.precision == "bfloat16":
            raise LabError(f"this {device} has no bfloat16 arithmetic: use --precision float32")
        return "float32"
    if settings.precision:
        return settings.precision
    return saved.notes.precision if saved else "bfloat16"


def _examples(
    model: Checkpoint, data: Data, settings: Settings, report: Callable[[str], None]
) -> Examples:
    limit = model.network.config.max_tokens
    arguments = data.pairs, model.tokenizer, limit, data.weights, settings.join
    if isinstance(model.network, ModernTransformer):
        examples: Examples = DecoderExamples(*arguments, settings.repeats)
    else:
        examples = Examples(*arguments)
    if not len(examples):
        raise LabError(f"every pair has a sentence over {limit} tokens")
    if examples.too_long:
        report(f"left out {examples.too_long} with a sentence over {limit} tokens")
    return examples


def _check_pairs_of_format_1(out: Path, saved: resume.SavedRun, examples: Examples) -> None:
    """Such a run did not note whether it had --dev, but its number of pairs tells."""
    if "dev" in saved.notes.recipe or not (out / checkpoint.CONFIG).exists():
        return
    if checkpoint.load(out).training["pairs"] != len(examples) // 2:
        raise resume.different_run(out, ["dev"])


def _fitting(model: Checkpoint, pairs: Pairs, limit: int | None = None) -> Pairs:
    """The pairs whose sentences both have fewer than `limit` tokens."""
    limit = limit or model.network.config.max_tokens
    encode = model.tokenizer.encode
    return [pair for pair in pairs if all(len(encode(sentence)) < limit for sentence in pair)]


def _choose_watched(model: Checkpoint, asked: Pairs | None, dev: Pairs) -> Pairs:
    """A replay follows the same sentences throughout, so new ones start it afresh."""
    before = watched_pairs(model.history)
    watch = _fitting(model, asked or before) or _fitting(model, dev, _WATCHED_TOKENS)[:3]
    if [text for text, _ in watch] != [text for text, _ in before]:
        model.history["snapshots"].clear()
    return watch
