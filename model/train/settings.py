"""What a run is given, its pairs and its settings, and the plan that follows from them."""

import math
from collections.abc import Iterator, Sequence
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


@dataclass(frozen=True)
class Data:
    pairs: Pairs
    weights: Sequence[float]  # how often each pair is seen in an epoch

    def sentences(self) -> Iterator[str]:
        for pair in self.pairs:
            yield from pair


@dataclass(frozen=True)
class Plan:
    """The settings that were left open, worked out."""

    steps: int
    batch_tokens: int
    rate: float
    device: str
    precision: str


def make_plan(
    settings: Settings, epoch_tokens: int, from_noise: bool, device: str, precision: str
) -> Plan:
    """A trained model gets fewer and smaller steps, so that it keeps what it knows."""
    least_steps, peak_rate = (500, 1.5e-3) if from_noise else (100, 5e-4)
    batch_tokens = settings.batch_tokens or min(2000, max(300, epoch_tokens // 100))
    steps = settings.steps or max(least_steps, 8 * epoch_tokens // batch_tokens)
    # Smaller batches give noisier gradients, which call for smaller steps.
    rate = settings.rate or peak_rate * min(1, math.sqrt(batch_tokens / 2000))
    return Plan(steps, batch_tokens, rate, device, precision)
