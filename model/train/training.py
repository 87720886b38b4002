"""A whole training run, on pairs or on text: make or restore the model, and hand it to the loop."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
import msgspec
import torch
from tqdm import tqdm

from ...atomic import PARTIAL_FILES
from ..errors import LabError
from ..modern import ModernConfig
from ..store import checkpoint
from ..store.checkpoint import Checkpoint, NetworkConfig
from ..store.schemas import History
from . import initial_model, resume, shipped_pairs, text_task, translation_task
from .evaluation import in_brief
from .loop import Report, TrainingLoop, TrainingTask
from .optimiser import has_bfloat16
from .settings import Data, Pairs, Settings, Texts
from .text_task import TextTask
from .translation_task import TranslationTask

_LOCK = "train.lock"
_LEAST_CHARACTERS = 200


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
    report: Report = _print,
    *,
    weights: Sequence[float] | None = None,
    earlier: Checkpoint | None = None,
) -> None:
    """Train on pairs into the folder `out`, or go on from where a run there stopped.

    Args:
        config: its `vocab_size` is an upper limit.
        watch: the pairs whose progress is recorded for the replay.
        weights: how often an epoch has each pair; once by default.
        earlier: the model to start from, in place of noise.
    """
    own = Data(pairs, weights or [1.0] * len(pairs))
    trained = earlier if initial_model.goes_on(earlier, config) else None
    if len(pairs) < 2 and not trained:
        raise LabError("training needs at least 2 pairs, and a few hundred to learn anything")
    with _locked(out), _memory_explained(device):
        run = _Run(own, out, config, settings, earlier, dev is not None, device)
        if run.saved:
            holds_out, mixes = run.saved.notes.holds_out, run.saved.notes.mixes
        else:
            holds_out = translation_task.can_spare_pairs(own, from_noise=not trained)
            mixes = trained is not None and settings.mix and shipped_pairs.suit(trained, own)
        if dev is None and holds_out:
            own, dev = translation_task.hold_out(own, settings.seed)
            report(f"holding out {len(dev)} of them for dev scores")
        elif dev is None:
            report("training on all of them: a corpus this small has none to spare for dev scores")
        data, known = shipped_pairs.mixed_in(own, dev or (), settings.seed) if mixes else (own, ())
        if mixes:
            count = len(data.pairs) - len(own.pairs)
            report(f"mixing in {count} of the shipped pairs, so that the model keeps what it knows")
        model = run.model(own)
        task = TranslationTask(
            model, data, own.pairs, dev or (), watch or (), settings, not trained
        )
        if too_long := task.examples.too_long:
            report(f"left out {too_long} with a sentence over {task.examples.max_tokens} tokens")
        _check_pairs_of_format_1(out, run.saved, task)
        loop = run.loop(model, task, report, holds_out=holds_out, mixes=mixes)
        compared = {"the dev pairs" if dev else "the new pairs": task.scored, "known pairs": known}
        if trained:
            _report_scores("before", trained, compared, report)
        loop.finish(report)
        if trained:
            _report_scores("after", model, compared, report)


def train_on_text(
    texts: Texts,
    out: Path,
    config: ModernConfig,
    settings: Settings,
    dev: str | None = None,
    watch: Sequence[str] = (),
    device: str = "cpu",
    report: Report = _print,
    *,
    earlier: Checkpoint | None = None,
) -> None:
    """As `train`, on plain text. `watch` holds the openings that the replay has it continue."""
    if sum(map(len, texts.documents)) < _LEAST_CHARACTERS:
        raise LabError(
            f"training needs at least {_LEAST_CHARACTERS} characters of text, "
            "and a hundred thousand to learn much"
        )
    with _locked(out), _memory_explained(device):
        run = _Run(texts, out, config, settings, earlier, dev is not None, device)
        if dev is None:
            texts, dev = text_task.hold_out(texts)
            if dev:
                report(f"holding out {len(dev)} of them for dev scores")
        model = run.model(texts)
        from_noise = not initial_model.goes_on(earlier, config)
        task = TextTask(model, texts, dev, watch, settings, from_noise)
        loop = run.loop(model, task, report)
        epochs = task.plan.steps * task.plan.batch_tokens / task.epoch_tokens
        report(f"the text is {task.epoch_tokens} tokens, and is read {epochs:.1f} times")
        loop.finish(report)


@dataclass
class _Run:
    """What runs on pairs and on text share: the saved run, if there is one, or a new start."""

    given: Data | Texts
    out: Path
    config: NetworkConfig
    settings: Settings
    earlier: Checkpoint | None
    has_dev: bool
    device: str

    def __post_init__(self) -> None:
        self.recipe = resume.make_recipe(
            self.given, self.config, self.settings, self.earlier, self.has_dev
        )
        self.saved = resume.read_run(self.out, self.recipe, self.config)
        self.precision = _precision(self.settings, self.saved, self.device)

    def model(self, data: Data | Texts) -> Checkpoint:
        """`data` is what a new vocabulary is learnt from."""
        if self.saved:
            model = self.saved.model
        elif self.earlier:
            model = initial_model.from_checkpoint(self.earlier, data, self.config, self.settings)
        else:
            model = initial_model.from_noise(data, self.config, self.settings)
        model.network.to(self.device)
        return model

    def loop(
        self,
        model: Checkpoint,
        task: TrainingTask,
        report: Report,
        holds_out: bool = True,
        mixes: bool = False,
    ) -> TrainingLoop:
        notes = resume.Notes(
            recipe=self.recipe,
            chinese=model.tokenizer.chinese,
            step=self.saved.notes.step if self.saved else 0,
            losses=self.saved.notes.losses if self.saved else [],
            history=msgspec.convert(model.history, History),
            cleaning=model.tokenizer.cleaning,
            precision=self.precision,
            training=model.training,
            words=model.words,
            holds_out=holds_out,
            mixes=mixes,
        )
        loop = TrainingLoop(model, task, self.settings, notes, self.out)
        if self.saved:
            loop.restore(self.saved)
            report(f"resuming at step {loop.step} of {task.plan.steps}")
        size = sum(parameter.numel() for parameter in model.network.parameters())
        report(
            f"{len(model.tokenizer)} pieces, {size:,} parameters, "
            f"{task.plan.steps} steps on {self.device} in {self.precision}"
        )
        if model.words.borrowed:
            lender = model.training.get("borrowed_from")
            report(f"{len(model.words.borrowed)} word vectors are borrowed from {lender}")
        return loop


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """The system frees the lock when the process ends, however it ends."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(out / _LOCK, timeout=0):
            for leftover in out.glob(PARTIAL_FILES):  # of a run that was killed while it saved
                leftover.unlink()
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


def _precision(settings: Settings, saved: resume.SavedRun | None, device: str) -> str:
    """As asked; else as the saved run had it, or bfloat16, so far as the hardware allows."""
    if not has_bfloat16(device):
        if settings.precision == "bfloat16":
            raise LabError(f"this {device} has no bfloat16 arithmetic: use --precision float32")
        return "float32"
    if settings.precision:
        return settings.precision
    return saved.notes.precision if saved else "bfloat16"


def _check_pairs_of_format_1(
    out: Path, saved: resume.SavedRun | None, task: TranslationTask
) -> None:
    """Such a run did not note whether it had --dev, but its number of pairs tells."""
    if not saved or "dev" in saved.notes.recipe or not (out / checkpoint.CONFIG).exists():
        return
    if checkpoint.load(out).training["pairs"] != task.summary()["pairs"]:
        raise resume.different_run(out, ["dev"])


def _report_scores(when: str, model: Checkpoint, sets: dict[str, Pairs], report: Report) -> None:
    for name, pairs in sets.items():
        if readable := translation_task.fitting(model, pairs):
            report(f"{when}, on {name}: {in_brief(translation_task.scores(model, readable))}")
