"""A checkpoint is a folder: safetensors weights, a JSON config and the vocabulary. No pickle."""

import dataclasses
import io
import json
import os
import threading
import zipfile
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from .errors import LabError
from .tokenizer import Tokenizer
from .transformer import Config, Transformer

FORMAT = 1
CONFIG, WEIGHTS, VOCABULARY = "config.json", "model.safetensors", "vocabulary.model"
HISTORY = "history.json"

# While transformers loads a model it patches torch's initialisers for the whole process.
BUILD_LOCK = threading.RLock()


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    network: Transformer
    tokenizer: Tokenizer
    training: dict[str, Any]  # the settings and the data of the run, in brief
    history: dict[str, Any]  # loss curves and snapshots; empty if the folder has none


def build(config: Config, seed: int = 0) -> Transformer:
    with BUILD_LOCK:
        return Transformer(config, seed)


def write_atomically(path: Path, data: bytes) -> None:
    """Whenever the process dies, `path` holds all of the old bytes or all of the new."""
    partial = path.with_name(path.name + ".partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def save(checkpoint: Checkpoint, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in _files(checkpoint).items():
        write_atomically(folder / name, data)


def zipped(checkpoint: Checkpoint, folder_name: str) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        for name, data in _files(checkpoint).items():
            file.writestr(f"{folder_name}/{name}", data)
    return archive.getvalue()


def _files(checkpoint: Checkpoint) -> dict[str, bytes]:
    """The config comes last: a folder counts as a checkpoint only once it is there."""
    weights = {
        name: tensor.half().cpu() for name, tensor in checkpoint.network.state_dict().items()
    }
    config = {
        "format": FORMAT,
        "model": dataclasses.asdict(checkpoint.network.config),
        "chinese": checkpoint.tokenizer.chinese,
        "training": checkpoint.training,
    }
    history = {"format": FORMAT, **checkpoint.history}
    return {
        VOCABULARY: checkpoint.tokenizer.vocabulary,
        WEIGHTS: safetensors.torch.save(weights),
        HISTORY: json.dumps(history, ensure_ascii=False, separators=(",", ":")).encode(),
        CONFIG: json.dumps(config, ensure_ascii=False, indent=2).encode() + b"\n",
    }


def load(folder: Path) -> Checkpoint:
    for name in (CONFIG, WEIGHTS, VOCABULARY):
        if not (folder / name).is_file():
            raise LabError(f"{folder} is not a checkpoint: it has no {name}")
    stored = _read_json(folder / CONFIG)
    try:
        network = build(Config(**stored["model"]))
        chinese, training = stored["chinese"], stored["training"]
    except (KeyError, TypeError, ValueError) as error:
        raise LabError(f"{folder / CONFIG} has a missing or wrong entry: {error}") from error
    try:
        tokenizer = Tokenizer((folder / VOCABULARY).read_bytes(), chinese)
        pieces = len(tokenizer)
    except RuntimeError as error:
        raise LabError(f"{folder / VOCABULARY} is not a SentencePiece vocabulary") from error
    if pieces != network.config.vocab_size:
        raise LabError(
            f"{folder / VOCABULARY} has {pieces} pieces, but the model has "
            f"{network.config.vocab_size}"
        )
    network.load_state_dict(_read_weights(folder / WEIGHTS, network.state_dict()))
    history = _read_json(folder / HISTORY) if (folder / HISTORY).exists() else {}
    return Checkpoint(network.requires_grad_(False), tokenizer, training, history)


def _read_json(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise LabError(f"{path} is not valid JSON: {error}") from error
    version = stored.pop("format", None) if isinstance(stored, dict) else None
    if version != FORMAT:
        raise LabError(f"{path} has format {version}, and this release reads format {FORMAT}")
    return dict(stored)


def _read_weights(path: Path, expected: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    try:
        weights = safetensors.torch.load_file(path)
    except safetensors.SafetensorError as error:
        raise LabError(f"{path} is damaged: {error}") from error
    problems = [f"{name} is missing" for name in expected if name not in weights]
    for name, tensor in weights.items():
        if name not in expected:
            problems.append(f"{name} is not part of this model")
        elif tensor.shape != expected[name].shape:
            problems.append(f"{name} is {list(tensor.shape)}, not {list(expected[name].shape)}")
        elif not tensor.isfinite().all():
            problems.append(f"{name} holds values that are not numbers")
    if problems:
        more = f", and {len(problems) - 4} more" if len(problems) > 4 else ""
        raise LabError(f"{path} does not fit its config: {', '.join(problems[:4])}{more}")
    return weights
