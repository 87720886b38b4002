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

from ..errors import LabError
from ..text.tokenizer import Tokenizer
from ..train.history import check_history, empty_history
from ..transformer import Config, Transformer

FORMAT = 1
CONFIG, WEIGHTS, VOCABULARY = "config.json", "model.safetensors", "vocabulary.model"
HISTORY = "history.json"
_MOST_TOKENS = 4096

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
    config, chinese, training = _read_config(folder / CONFIG)
    tokenizer = _read_vocabulary(folder / VOCABULARY, chinese, config)
    network = _read_network(folder / WEIGHTS, config)
    history = _read_history(folder / HISTORY, config) if (folder / HISTORY).exists() else {}
    return Checkpoint(network.requires_grad_(False), tokenizer, training, history)


def _read_config(path: Path) -> tuple[Config, bool, dict[str, Any]]:
    stored = _read_json(path)
    try:
        entries, training = dict(stored["model"]), dict(stored["training"])
        for field in dataclasses.fields(Config):
            value = entries.get(field.name, field.default)
            if type(value) not in ((int, float) if field.type is float else (field.type,)):
                raise ValueError(field.name)
        if not 2 <= entries.get("max_tokens", 2) <= _MOST_TOKENS:
            raise ValueError(f"max_tokens must be from 2 to {_MOST_TOKENS}")
        if not 0 <= training.get("label_smoothing", 0) <= 1 or training.get("usual_tokens", 0) < 0:
            raise ValueError("label_smoothing or usual_tokens")
        return Config(**entries), bool(stored["chinese"]), training
    except (KeyError, TypeError, ValueError) as error:
        raise LabError(f"{path} has a missing or wrong entry: {error}") from error


def _read_vocabulary(path: Path, chinese: bool, config: Config) -> Tokenizer:
    try:
        tokenizer = Tokenizer(path.read_bytes(), chinese)
        pieces = [tokenizer.spelling(i) for i in range(len(tokenizer))]
    except (RuntimeError, ValueError) as error:
        raise LabError(f"{path} is not a SentencePiece vocabulary") from error
    if len(pieces) != config.vocab_size:
        raise LabError(f"{path} has {len(pieces)} pieces, but the model has {config.vocab_size}")
    return tokenizer


def _read_history(path: Path, config: Config) -> dict[str, Any]:
    stored = _read_json(path)
    try:
        check_history(empty_history() | stored, config)
    except (KeyError, TypeError, ValueError) as error:
        raise LabError(
            f"{path} is damaged ({error}); delete it to open the model without its replay"
        ) from error
    return stored


def _read_json(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise LabError(f"{path} is not valid JSON: {error}") from error
    version = stored.pop("format", None) if isinstance(stored, dict) else None
    if version != FORMAT:
        raise LabError(f"{path} has format {version}, and this release reads format {FORMAT}")
    return dict(stored)


def _read_network(path: Path, config: Config) -> Transformer:
    try:
        weights = safetensors.torch.load_file(path)
    except safetensors.SafetensorError as error:
        raise LabError(f"{path} is damaged: {error}") from error
    # A wrong size in the config could otherwise ask for more memory than there is.
    widths = config.vocab_size + config.layers * (config.d_model + config.d_ff)
    if config.d_model * widths > 10**6 + 10 * sum(each.numel() for each in weights.values()):
        raise LabError(f"{path} is far too small for the model that its config describes")
    network = build(config)
    expected = network.state_dict()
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
    network.load_state_dict(weights)
    return network
