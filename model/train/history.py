"""What a training run records about itself, for the app to replay."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..modern import ModernTransformer
from ..probe import Probe
from ..store.checkpoint import Network
from ..teacher_forcing import Batch, make_batch
from ..text.tokenizer import END, START, PieceTokenizer
from ..text.tokens import label_tokens
from ..trace import site
from .decoder_examples import decoder_batch, row
from .evaluation import translate_all

_LISTS, _WORDS_IN_A_LIST = 32, 10


def empty_history() -> dict[str, Any]:
    """`store.schemas.History` describes its parts."""
    return {"train": [], "dev": [], "snapshots": [], "copying": [], "stages": [0]}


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


def follow(history: dict[str, Any], texts: Sequence[str]) -> None:
    """A replay follows the same texts throughout, so new ones start it afresh."""
    if list(texts) != [text for text, _ in watched_pairs(history)]:
        history["snapshots"].clear()


def snapshot_steps(steps: int, from_noise: bool = True) -> set[int]:
    """From noise: step 0 and a dozen more, spaced logarithmically. Later, less changes."""
    if not from_noise:
        return {max(1, steps // 10), steps}
    return {0, *np.geomspace(max(1, steps / 600), steps, 12).round().astype(int).tolist()}


@torch.no_grad()
def snapshot(
    network: Network, tokenizer: PieceTokenizer, pairs: Sequence[tuple[str, str]], step: int
) -> dict[str, Any]:
    """Each pair's translation now, and its attention when fed the right answer.

    Feeding the right answer keeps the map's rows the same from snapshot to snapshot.
    A decoder-only model is fed a pair whose two sides are the same as one text that repeats.
    """
    sentences = []
    device = str(network.embedding.weight.device)
    translations = translate_all(network, tokenizer, [source for source, _ in pairs])
    for (source, target), translation in zip(pairs, translations, strict=True):
        first, second = tokenizer.encode(source), tokenizer.encode(target)
        if not isinstance(network, ModernTransformer):
            batch = make_batch([first], [second], device)
        elif source != target:
            batch = decoder_batch([row(([*first, END, *second, END], True))], device)
        else:
            batch = decoder_batch([row((first + second, True))], device)
            # What it predicts, token by token, the second time.
            guesses = network(batch.decoder_input)[0, len(first) + 1 :].argmax(dim=-1)
            translation = tokenizer.decode([second[0], *guesses.tolist()])
        seen = attention_record(network, tokenizer, batch)
        sentences.append({"text": source, "translation": translation, **seen, "reference": target})
    return {"step": step, "sentences": sentences}


@torch.no_grad()
def attention_record(network: Network, tokenizer: PieceTokenizer, batch: Batch) -> dict[str, Any]:
    """The tokens of a batch of one, and its cross attention or a lone decoder's self-attention."""

    def labels(ids: torch.Tensor) -> list[str]:
        run = ids[0].tolist()
        return [token.label for token in label_tokens(run, [tokenizer.spelling(i) for i in run])]

    probe = Probe(record=["*.weights"])
    if batch.source is None:
        kind, keys = "decoder", batch.decoder_input
        network(batch.decoder_input, probe)
    else:
        kind, keys = "cross", batch.source
        network(batch.source, batch.decoder_input, probe)
    layers = range(network.config.layers)
    weights = torch.cat([probe.tensors[f"{site(kind, layer)}.weights"] for layer in layers])
    return {
        "source": labels(keys),
        "target": labels(batch.decoder_input),
        "expected": labels(batch.expected),
        kind: weights.double().round(decimals=3).tolist(),  # [layer][head][query][key]
    }


@torch.no_grad()
def copying(network: ModernTransformer, tokenizer: PieceTokenizer) -> dict[str, Any]:
    """Feeds it lists of random words, each twice over, and measures the second run.

    An induction head looks at the token after the earlier copy of its own (Olsson et al. 2022).
    """
    among = list(tokenizer.whole_words()) or list(range(END + 1, len(tokenizer)))
    words = torch.tensor(np.random.default_rng(0).choice(among, (_LISTS, _WORDS_IN_A_LIST)))
    ids = torch.cat([torch.full((_LISTS, 1), START), words, words], dim=1)
    ids, probe = ids.to(network.embedding.weight.device), Probe(record=["*.weights"])
    second = torch.arange(_WORDS_IN_A_LIST + 1, 2 * _WORDS_IN_A_LIST)  # the rows that can know
    guesses = network(ids, probe)[:, second].argmax(dim=-1)
    weights = torch.stack(list(probe.tensors.values())).double()  # (layers, B, heads, n, n)

    def weight_on(keys: torch.Tensor) -> list[list[float]]:
        return weights[..., second, keys].mean(dim=(1, 3)).round(decimals=2).tolist()

    return {
        "predicted": round(float((guesses == ids[:, second + 1]).float().mean()), 3),
        "induction": weight_on(second - _WORDS_IN_A_LIST + 1),
        "previous": weight_on(second - 1),
    }
