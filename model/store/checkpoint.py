"""A checkpoint is a folder: safetensors weights, a JSON config and the vocabulary. No pickle."""

import codecs
import dataclasses
import io
import threading
import zipfile
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import safetensors.torch

from ...atomic import atomic_write
from ..errors import LabError
from ..modern import ModernConfig, ModernTransformer
from ..nesting import check_json_depth
from ..text.tokenizer import PieceTokenizer
from ..transformer import Config, Transformer
from .schemas import History, StoredConfig, Training, Version, WatchedSentence, WordRecord

FORMAT = 3  # every earlier one is read too
CONFIG, WEIGHTS, VOCABULARY = "config.json", "model.safetensors", "vocabulary.model"
HISTORY, WORDS = "history.json", "words.json"
FILES = CONFIG, WEIGHTS, VOCABULARY, HISTORY, WORDS
_MOST_TOKENS = 4096

Stored = TypeVar("Stored")
Network = Transformer | ModernTransformer
NetworkConfig = Config | ModernConfig

# While transformers loads a model it patches torch's initialisers for the whole process.
BUILD_LOCK = threading.RLock()


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    network: Network
    tokenizer: PieceTokenizer
    training: dict[str, Any]  # the settings and the data of the run, in brief
    history: dict[str, Any]  # loss curves and snapshots; empty if the folder has none
    words: WordRecord = dataclasses.field(default_factory=WordRecord)


def build(config: NetworkConfig, seed: int = 0) -> Network:
    with BUILD_LOCK:
        if isinstance(config, ModernConfig):
            return ModernTransformer(config, seed)
        return Transformer(config, seed)


def save(checkpoint: Checkpoint, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in _files(checkpoint).items():
        with atomic_write(folder / name) as file:
            file.write(data)


def zipped(checkpoint: Checkpoint, folder_name: str) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        for name, data in _files(checkpoint).items():
            file.writestr(f"{folder_name}/{name}", data)
    return archive.getvalue()


def _files(checkpoint: Checkpoint) -> dict[str, bytes]:
    """The config comes last: a folder counts as a checkpoint only once it is there."""
    weights = {
        name: tensor.half().cpu().contiguous()
        for name, tensor in checkpoint.network.state_dict().items()
    }
    tokenizer = checkpoint.tokenizer
    config = StoredConfig(
        model=dataclasses.asdict(checkpoint.network.config),
        chinese=tokenizer.chinese,
        training=checkpoint.training,
        cleaning=tokenizer.cleaning,
        network="modern" if isinstance(checkpoint.network, ModernTransformer) else "2017",
    )
    return {
        VOCABULARY: tokenizer.vocabulary,
        WEIGHTS: safetensors.torch.save(weights),
        HISTORY: encode_json(checkpoint.history),
        WORDS: encode_json(checkpoint.words),
        CONFIG: msgspec.json.format(encode_json(config)) + b"\n",
    }


def encode_json(entries: object) -> bytes:
    return msgspec.json.encode({"format": FORMAT, **msgspec.to_builtins(entries)})


def decode_json(data: bytes, schema: type[Stored], path: Path) -> Stored:
    """`data` as an object of the class `schema`. `path` is for the message if it is not one."""
    data = data.removeprefix(codecs.BOM_UTF8)  # as Notepad may save it
    check_json_depth(data, path)
    try:
        version = msgspec.json.decode(data, type=Version).format
        if version in range(1, FORMAT + 1):
            return msgspec.json.decode(data, type=schema)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise LabError(f"{path} is damaged: {error}") from error
    raise LabError(f"{path} has format {version}, and this release reads formats 1 to {FORMAT}")


def load(folder: Path) -> Checkpoint:
    for name in (CONFIG, WEIGHTS, VOCABULARY):
        if not (folder / name).is_file():
            raise LabError(f"{folder} is not a checkpoint: it has no {name}")
    stored = decode_json((folder / CONFIG).read_bytes(), StoredConfig, folder / CONFIG)
    config = _checked_config(folder / CONFIG, stored)
    tokenizer = _read_vocabulary(folder / VOCABULARY, stored, config)
    network = _read_network(folder / WEIGHTS, config).requires_grad_(False)
    history = _read_history(folder / HISTORY, config) if (folder / HISTORY).exists() else {}
    words = _read_words(folder / WORDS, config) if (folder / WORDS).exists() else WordRecord()
    return Checkpoint(network, tokenizer, stored.training, history, words)


def _checked_config(path: Path, stored: StoredConfig) -> NetworkConfig:
    try:
        msgspec.convert(stored.training, Training)
        schema: type[NetworkConfig] = ModernConfig if stored.network == "modern" else Config
        config = msgspec.convert(stored.model, schema)
    except msgspec.ValidationError as error:
        raise LabError(f"{path} has a missing or wrong entry: {error}") from error
    if unknown := stored.model.keys() - dataclasses.asdict(config).keys():
        raise LabError(f"{path} has an entry that no model has: {', '.join(sorted(unknown))}")
    if not 2 <= config.max_tokens <= _MOST_TOKENS:
        raise LabError(f"{path} has a wrong entry: max_tokens must be from 2 to {_MOST_TOKENS}")
    return config


def _read_vocabulary(path: Path, stored: StoredConfig, config: NetworkConfig) -> PieceTokenizer:
    try:
        tokenizer = PieceTokenizer(path.read_bytes(), stored.chinese, stored.cleaning)
        pieces = [tokenizer.spelling(i) for i in range(len(tokenizer))]
    except (RuntimeError, ValueError) as error:
        raise LabError(f"{path} is not a SentencePiece vocabulary") from error
    if len(pieces) != config.vocab_size:
        raise LabError(f"{path} has {len(pieces)} pieces, but the model has {config.vocab_size}")
    return tokenizer


def _read_history(path: Path, config: NetworkConfig) -> dict[str, Any]:
    advice = "delete it to open the model without its replay"
    try:
        history = decode_json(path.read_bytes(), History, path)
    except LabError as error:
        raise LabError(f"{error}; {advice}") from error
    for snapshot in history.snapshots:
        if not all(_fits(sentence, config) for sentence in snapshot.sentences):
            raise LabError(f"{path} does not fit the model at step {snapshot.step}; {advice}")
    return dict(msgspec.to_builtins(history))


def _fits(sentence: WatchedSentence, config: NetworkConfig) -> bool:
    weights = sentence.decoder if isinstance(config, ModernConfig) else sentence.cross
    shape = config.layers, config.heads, len(sentence.target), len(sentence.source)
    try:
        return np.shape(weights) == shape and len(sentence.target) == len(sentence.expected)
    except ValueError:  # rows of unequal length
        return False


def _read_words(path: Path, config: NetworkConfig) -> WordRecord:
    words = decode_json(path.read_bytes(), WordRecord, path)
    if max(words.borrowed, default=0) >= config.vocab_size:
        raise LabError(f"{path} names a piece that the model does not have")
    return words


def _read_network(path: Path, config: NetworkConfig) -> Network:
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
