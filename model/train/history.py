"""What a training run records about itself, for the app to replay."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..analysis.heads import best_head
from ..probe import Probe
from ..text.tokenizer import Tokenizer
from ..text.tokens import Token, label_tokens
from ..trace import AttentionMap
from ..transformer import Config, Transformer
from .batches import make_batch
from .evaluation import translate_all


def empty_history() -> dict[str, Any]:
    """`train` has step, loss and rate; `dev` has step, loss and BLEU each way."""
    return {"train": [], "dev": [], "snapshots": []}


def check_history(history: dict[str, Any], config: Config) -> None:
    """Raises KeyError, TypeError or ValueError for one that the app could not replay."""
    for part, names in ("train", "step loss rate"), ("dev", "step loss"), ("snapshots", "step"):
        numbers = [point[name] for point in history[part] for name in names.split()]
        if not all(map(math.isfinite, numbers)):
            raise ValueError(f"{part} has a value that is not a number")
    for taken in history["snapshots"]:
        for each in taken["sentences"]:
            source, target, expected = each["source"], each["target"], each["expected"]
            texts = [each["text"], each["translation"], *source, *target, *expected]
            cross = np.array(each["cross"], float)
            if not (
                all(isinstance(text, str) for text in texts)
                and cross.shape == (config.layers, config.heads, len(target), len(source))
                and len(target) == len(expected)
                and np.isfinite(cross).all()
            ):
                raise ValueError(f"the snapshot of step {taken['step']} does not fit the model")


def snapshot_steps(steps: int) -> set[int]:
    """Step 0, and a dozen more spaced logarithmically up to the last."""
    return {0, *np.geomspace(max(1, steps / 600), steps, 12).round().astype(int).tolist()}


@torch.no_grad()
def snapshot(
    network: Transformer, tokenizer: Tokenizer, pairs: Sequence[tuple[str, str]], step: int
) -> dict[str, Any]:
    """Each pair's translation now, and its cross attention when fed the right answer.

    Feeding the right answer keeps the map's rows the same from snapshot to snapshot.
    """

    def labels(ids: torch.Tensor) -> list[str]:
        row = ids[0].tolist()
        return [token.label for token in label_tokens(row, [tokenizer.spelling(i) for i in row])]

    sentences = []
    device = str(network.embedding.weight.device)
    translations = translate_all(network, tokenizer, [source for source, _ in pairs])
    for (source, target), translation in zip(pairs, translations, strict=True):
        batch = make_batch([tokenizer.encode(source)], [tokenizer.encode(target)], device)
        probe = Probe(record=True)
        network(batch.source, batch.decoder_input, probe)
        layers = range(network.config.layers)
        cross = torch.cat([probe.tensors[f"decoder.{layer}.cross.weights"] for layer in layers])
        sentences.append(
            {
                "text": source,
                "translation": translation,
                "source": labels(batch.source),
                "target": labels(batch.decoder_input),
                "expected": labels(batch.expected),
                "cross": cross.double().round(decimals=3).tolist(),  # [layer][head][query][key]
            }
        )
    return {"step": step, "sentences": sentences}


def aligning_head(sentence: dict[str, Any]) -> tuple[int, int]:
    """The layer and head that best align one sentence of a snapshot."""
    weights = np.array(sentence["cross"])
    source, expected = (
        tuple(Token(0, label) for label in sentence[n]) for n in ("source", "expected")
    )
    return best_head([AttentionMap(weights, weights[:, 0] >= 0, expected, source, expected)])
