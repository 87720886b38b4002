"""What a run is given, its data and its settings, and the plan that follows from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Pairs = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Settings:
    """What is None is worked out from the corpus and the machine."""

    steps: int | None = None
    batch_tokens: int | None = None
    rate: float | None = None
    warmup: float = 0.2
    label_smoothing: float = 0.1
    seed: int = 0
    whole_words: tuple[str, ...] = ()
    join: float = 0.0  # the share of examples that get a second sentence
    repeats: float = 0.0  # for a decoder-only model: rows that teach copying, for each translation
    borrow: str | None = None  # the hub model that lends its word vectors
    borrowed_rate: float = 0.1  # the share of the learning rate that borrowed vectors get
    precision: str | None = None  # "float32" or "bfloat16"; None is the quicker one here
    mix: bool = True  # whether a descendant of the bundled model also reads the shipped pairs


# `Settings()` is for the 2017 network. These two are for today's.
DECODER_ON_PAIRS = Settings(warmup=0.05, label_smoothing=0.0, repeats=0.2)
DECODER_ON_TEXT = Settings(warmup=0.05, label_smoothing=0.0)

# Parameters times tokens, in a run on plain text: a few minutes' work for two cores.
_TEXT_BUDGET = 2e12


@dataclass(frozen=True)
class Data:
    pairs: Pairs
    weights: Sequence[float]  # how often each pair is seen in an epoch

    @property
    def groups(self) -> Sequence[Sequence[str]]:
        """The sentences that share each weight."""
        return self.pairs


@dataclass(frozen=True)
class Texts:
    documents: Sequence[str]
    weights: Sequence[float]  # how often each document is read in an epoch

    @property
    def groups(self) -> Sequence[Sequence[str]]:
        return [document.split("\n") for document in self.documents]


@dataclass(frozen=True)
class Plan:
    """The settings that were left open, worked out."""

    steps: int
    batch_tokens: int
    rate: float


def plan_for_pairs(
    settings: Settings, epoch_tokens: int, from_noise: bool, decoder: bool, mixed: bool
) -> Plan:
    """A trained model gets fewer and smaller steps, so that it keeps what it knows."""
    batch_tokens = settings.batch_tokens or min(2000, max(300, epoch_tokens // 100))
    tokens = 8 * epoch_tokens
    if mixed:  # with old pairs among them, a few new ones can be repeated until they are learnt
        tokens = max(tokens, min(25 * epoch_tokens, 1_000_000))
    steps = settings.steps or max(500 if from_noise else 100, tokens // batch_tokens)
    peak = (3e-3 if decoder else 1.5e-3) if from_noise else 5e-4
    if mixed:  # what is forgotten grows with the rate times the root of the number of steps
        peak = min(3.5e-4, max(2.2e-4, 4e-3 / math.sqrt(steps)))
    return Plan(steps, batch_tokens, settings.rate or _rate(peak, batch_tokens))


def plan_for_text(settings: Settings, epoch_tokens: int, from_noise: bool, parameters: int) -> Plan:
    """Ten epochs, or as many as the budget allows."""
    batch_tokens = settings.batch_tokens or min(2048, max(512, epoch_tokens // 50))
    tokens = min(10 * epoch_tokens, int(_TEXT_BUDGET / parameters))
    steps = settings.steps or max(300 if from_noise else 100, tokens // batch_tokens)
    peak = 6e-3 if from_noise else 1e-3
    return Plan(steps, batch_tokens, settings.rate or _rate(peak, batch_tokens))


def _rate(peak: float, batch_tokens: int) -> float:
    """Smaller batches give noisier gradients, which call for smaller steps."""
    return peak * min(1, math.sqrt(batch_tokens / 2000))
