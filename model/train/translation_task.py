"""Training on sentence pairs: which are held out, the batches, and the scores along the way."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from ..errors import LabError
from ..modern import ModernTransformer
from ..store.checkpoint import Checkpoint
from ..teacher_forcing import Batch
from . import history
from .decoder_examples import DecoderExamples
from .evaluation import Score, evaluate, in_brief, translate_all
from .loop import Report, mean_loss
from .pair_examples import PairExamples
from .settings import Data, Pairs, Settings, plan_for_pairs

_SAMPLE = 200  # of the training pairs, which are scored where none are held out
_WATCHED_TOKENS = 16  # short sentences keep the history small


def can_spare_pairs(data: Data, from_noise: bool) -> bool:
    """What is held out is never learnt. A trained model learns a glossary entry by entry."""
    return len(data.pairs) >= (2000 if from_noise else 20_000)


def hold_out(data: Data, seed: int) -> tuple[Data, Pairs]:
    """5% of the pairs, and at most 1,000, become the dev set."""
    size = len(data.pairs)
    order = random.Random(seed).sample(range(size), size)
    held_out = min(1000, max(1, size // 20))
    dev, kept = order[:held_out], order[held_out:]
    rest = Data([data.pairs[i] for i in kept], [data.weights[i] for i in kept])
    return rest, [data.pairs[i] for i in dev]


def sample(pairs: Pairs) -> Pairs:
    return random.Random(0).sample(pairs, min(len(pairs), _SAMPLE))


def scores(model: Checkpoint, pairs: Pairs) -> dict[str, Score]:
    return evaluate(partial(translate_all, model.network, model.tokenizer), pairs)


def fitting(model: Checkpoint, pairs: Pairs, limit: int | None = None) -> Pairs:
    """The pairs whose sentences both have at most `limit` tokens, the end token included."""
    most = model.network.config.max_tokens
    if isinstance(model.network, ModernTransformer):
        most //= 2  # one row holds both
    limit, encode = min(limit or most, most), model.tokenizer.encode
    return [pair for pair in pairs if all(len(encode(sentence)) < limit for sentence in pair)]


class TranslationTask:
    """`data` may have shipped pairs mixed in, and `own` are those that the user gave."""

    def __init__(
        self,
        model: Checkpoint,
        data: Data,
        own: Pairs,
        dev: Pairs,
        watch: Pairs,
        settings: Settings,
        from_noise: bool,
    ) -> None:
        self._model, self._settings = model, settings
        self._device = str(model.network.embedding.weight.device)
        self.examples = self._examples(data, settings)
        dev = fitting(model, dev)
        self._held_out = bool(dev)
        self.scored = dev or fitting(model, sample(own)) or sample(fitting(model, own))
        if not len(self.examples) or not self.scored:
            raise LabError(f"every pair has a sentence over {self.examples.max_tokens} tokens")
        self._watch = (
            fitting(model, watch or history.watched_pairs(model.history))
            or fitting(model, self.scored, _WATCHED_TOKENS)[:3]
        )
        history.follow(model.history, [text for text, _ in self._watch])
        decoder = isinstance(model.network, ModernTransformer)
        epoch_tokens, mixed = self.examples.epoch_tokens(), len(data.pairs) > len(own)
        self.plan = plan_for_pairs(settings, epoch_tokens, from_noise, decoder, mixed)

    def batches(self, skip: int) -> Iterator[Batch]:
        stream = self.examples.stream(self.plan.batch_tokens, self._settings.seed)
        return (self.examples.batch(rows, self._device) for rows in islice(stream, skip, None))

    def snapshot(self, step: int) -> dict[str, Any]:
        return history.snapshot(self._model.network, self._model.tokenizer, self._watch, step)

    def score(self, step: int, report: Report) -> dict[str, Any] | None:
        # A little room, since a sentence in lower case can take more tokens than as written.
        examples = self._examples(Data(self.scored, [1] * len(self.scored)), Settings(), room=32)
        epoch = examples.epoch(self.plan.batch_tokens, np.random.default_rng(0))
        batches = (examples.batch(rows, self._device) for rows in epoch)
        loss = mean_loss(self._model.network, batches, self._settings.label_smoothing)
        found = scores(self._model, self.scored)
        if not self._held_out:
            report(f"step {step}: on its training pairs, loss {loss:.2f}, {in_brief(found)}")
            return None
        report(f"step {step}: dev loss {loss:.2f}, {in_brief(found)}")
        bleu = [round(each.bleu, 1) for each in found.values() if each.bleu is not None]
        return {"loss": loss, "bleu": bleu if len(bleu) == len(found) else []}

    def summary(self) -> dict[str, Any]:
        lengths = self.examples.lengths[:, 0]
        return {
            "pairs": len(self.examples) // 2,
            "usual_tokens": int(np.percentile(lengths, 99)),
            "longest_tokens": int(lengths.max()),
        }

    def _examples(self, data: Data, settings: Settings, room: int = 0) -> PairExamples:
        limit = self._model.network.config.max_tokens + room
        arguments = data.pairs, self._model.tokenizer, limit, data.weights, settings.join
        if isinstance(self._model.network, ModernTransformer):
            return DecoderExamples(*arguments, settings.repeats)
        return PairExamples(*arguments)
