"""What a training run records about itself, for the app to replay."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..analysis.heads import best_head
from ..probe import Probe
from ..text.tokenizer import Tokenizer
from ..text.tokens import Token, label_tokens
from ..trace import AttentionMap
from ..transformer import Transformer
from .batches import make_batch
from .evaluation import translate_all


def empty_history() -> dict[str, Any]:
    """`store.schemas.History` describes its parts."""
    return {"train": [], "dev": [], "snapshots": [], "stages": [0]}


def next_stage(history: dict[str, Any], steps: int) -> dict[str, Any]:
    """A copy of the history, for a run that goes on from a last stage of `steps` steps."""
    copy = {name: list(part) for name, part in (empty_history() | history).items()}
    copy["stages"].append(copy["stages"][-1] + steps)
    return copy


def watched_pairs(history: dict[str, Any]) -> list[tuple[str, str]]:
    """The pairs in the last snapshot. Format 1 has no references, so its translations stand in."""
    if not history["snapshots"]:
        return []
    sentences = history["snapshots"][-1]["sentences"]
    return [(each["text"], each.get("reference") or each["translation"]) for each in sentences]


def snapshot_steps(steps: int, from_noise: bool = True) -> set[int]:
    """From noise: step 0 and a dozen more, spaced logarithmically. Later, less changes."""
    if not from_noise:
        return {max(1, steps // 10), steps}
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
                "reference": target,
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
