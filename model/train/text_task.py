"""Training on plain text: every token is to be predicted from those before it."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any

import numpy as np
import torch

from .. import decoding
from ..decoding import Ids, NextLogits, Sampling
from ..modern import ModernTransformer
from ..store.checkpoint import Checkpoint
from ..teacher_forcing import Batch
from ..text.tokenizer import END, START
from . import history
from .decoder_examples import decoder_batch, row
from .loop import Report, mean_loss
from .settings import Settings, Texts, plan_for_text

_LEAST_TO_SPARE, _MOST_HELD_OUT = 50_000, 20_000  # characters
_SCORED_ROWS = 64
_OPENING_TOKENS, _CONTINUED_TOKENS, _SAMPLE_TOKENS = 12, 16, 70


def hold_out(texts: Texts) -> tuple[Texts, str]:
    """5% of a long first document, from its middle: a book's ends hold contents and a licence."""
    first, *others = texts.documents
    if len(first) < _LEAST_TO_SPARE:
        return texts, ""
    start = len(first) // 2
    end = start + min(len(first) // 20, _MOST_HELD_OUT)
    rest = Texts([first[:start], first[end:], *others], [texts.weights[0], *texts.weights])
    return rest, first[start:end]


class TextTask:
    """A row is the start token and a stretch of text. Each epoch cuts the text at other places."""

    def __init__(
        self,
        model: Checkpoint,
        texts: Texts,
        dev: str,
        watch: Sequence[str],
        settings: Settings,
        from_noise: bool,
    ) -> None:
        assert isinstance(model.network, ModernTransformer)
        self._network, self._tokenizer, self._settings = model.network, model.tokenizer, settings
        self._device = str(model.network.embedding.weight.device)
        self._documents = [np.array(self._tokenizer.encode(each)) for each in texts.documents]
        self._weights = texts.weights
        self._row_tokens = model.network.config.max_tokens
        self._dev = np.array(self._tokenizer.encode(dev))
        if not watch:  # the starts of two long lines
            lines = (dev or texts.documents[0]).split("\n")
            watch = sorted(lines[len(lines) // 2 :], key=lambda line: -min(len(line), 60))[:2]
        self._openings = [
            ids[:_OPENING_TOKENS] for ids in map(self._tokenizer.encode, watch) if ids
        ]
        history.follow(model.history, [self._tokenizer.decode(ids) for ids in self._openings])
        weighted = zip(self._documents, self._weights, strict=True)
        self.epoch_tokens = max(1, round(sum(len(ids) * weight for ids, weight in weighted)))
        parameters = sum(each.numel() for each in model.network.parameters())
        self.plan = plan_for_text(settings, self.epoch_tokens, from_noise, parameters)

    def batches(self, skip: int) -> Iterator[Batch]:
        size = max(1, self.plan.batch_tokens // self._row_tokens)
        generators = (np.random.default_rng([self._settings.seed, number]) for number in count())
        stretches = (stretch for rng in generators for stretch in self._epoch(rng))
        remaining = islice(stretches, skip * size, None)
        while True:
            yield self._batch(list(islice(remaining, size)))

    def snapshot(self, step: int) -> dict[str, Any]:
        sentences = []
        for ids in self._openings:
            text = self._tokenizer.decode(ids)
            written = decoding.greedy(self._after(ids), [END], _CONTINUED_TOKENS)
            continuation = self._tokenizer.decode([*ids, *written])[len(text) :]
            batch = self._batch([np.array(ids)])
            seen = history.attention_record(self._network, self._tokenizer, batch)
            sentences.append({"text": text, "translation": continuation, **seen})
        return {"step": step, "sentences": sentences}

    def score(self, step: int, report: Report) -> dict[str, Any] | None:
        held_out = len(self._dev) > 0
        stretches = self._cut(self._dev if held_out else self._documents[0], 0)[:_SCORED_ROWS]
        batches = (self._batch(stretches[i : i + 16]) for i in range(0, len(stretches), 16))
        loss = mean_loss(self._network, batches, self._settings.label_smoothing)
        name = "dev loss" if held_out else "on its training text, loss"
        report(f"step {step}: {name} {loss:.2f}; it writes:")
        start, sampling = self._tokenizer.encode("\n"), Sampling(temperature=0.7, seed=step)
        written = decoding.sample(self._after(start), [END], _SAMPLE_TOKENS, sampling)
        for line in self._tokenizer.decode(written).strip().split("\n"):
            report(f"  {line}")
        return {"loss": loss, "bleu": []} if held_out else None

    def summary(self) -> dict[str, Any]:
        return {
            "plain_text": True,
            "usual_tokens": self._row_tokens,
            "longest_tokens": self._row_tokens,
        }

    def _epoch(self, rng: np.random.Generator) -> list[np.ndarray]:
        """A stretch of weight 2.5 is there twice, and in half of the epochs a third time."""
        stretches = []
        for ids, weight in zip(self._documents, self._weights, strict=True):
            for stretch in self._cut(ids, int(rng.integers(self._row_tokens))):
                stretches += [stretch] * int(weight + rng.random())
        return [stretches[i] for i in rng.permutation(len(stretches))]

    def _cut(self, ids: np.ndarray, first_cut: int) -> list[np.ndarray]:
        stretches = np.split(ids, range(first_cut, len(ids), self._row_tokens))
        return [stretch for stretch in stretches if len(stretch)]

    def _batch(self, stretches: list[np.ndarray]) -> Batch:
        return decoder_batch([row((each.tolist(), True)) for each in stretches], self._device)

    def _after(self, text: Sequence[int]) -> NextLogits:
        """The logits of the next token, after the text and each of some continuations of it."""

        @torch.no_grad()
        def next_logits(outputs: Sequence[Ids]) -> np.ndarray:
            ids = torch.tensor([[START, *text, *output] for output in outputs], device=self._device)
            x = self._network.decode(ids[:, -self._row_tokens :])
            return self._network.unembed(x[:, -1]).cpu().numpy()

        return next_logits
