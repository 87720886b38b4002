"""The file from which a stopped run goes on, and the check that it is the same run."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
import torch
from torch import Tensor

from ...atomic import atomic_write
from ..errors import LabError
from ..store import checkpoint
from ..store.checkpoint import Checkpoint, NetworkConfig
from ..store.schemas import Count, History, WordRecord
from ..text.tokenizer import PieceTokenizer
from .optimiser import Optimisers
from .settings import Data, Settings, Texts

RESUME = "resume.safetensors"

# What a run in format 1 had, in effect, for the entries that its recipe lacks.
_FORMAT_1_RECIPE = {"join": 0, "borrow": None, "borrowed_rate": 0.1, "weights": None, "from": None}


class Notes(msgspec.Struct):
    """All that the file holds besides its tensors."""

    recipe: dict[str, Any]
    chinese: bool
    step: Count
    losses: list[float]  # since the last point of the curve
    history: History
    cleaning: int = 1
    precision: str = "float32"
    training: dict[str, Any] = {}
    words: WordRecord = WordRecord()
    # What was decided about its pairs when it began. Formats 1 and 2 always decided this way.
    holds_out: bool = True
    mixes: bool = False


@dataclasses.dataclass(frozen=True)
class SavedRun:
    model: Checkpoint
    states: dict[str, dict[int, dict[str, Tensor]]]  # by optimiser, and the parameter's place in it
    notes: Notes


def make_recipe(
    data: Data | Texts,
    config: NetworkConfig,
    settings: Settings,
    earlier: Checkpoint | None,
    has_dev: bool,
) -> dict[str, Any]:
    """All that must stay the same for a run to resume. Steps and precision may change."""
    content = hashlib.sha256()
    for group in data.groups:
        content.update(("\t".join(group) + "\n").encode())
    recipe = dataclasses.asdict(config) | dataclasses.asdict(settings)
    del recipe["steps"], recipe["precision"]
    recipe["whole_words"] = list(settings.whole_words)
    recipe["data"] = content.hexdigest()
    recipe["dev"] = has_dev  # without a dev set, some data may be held out of training
    recipe["weights"] = recipe["from"] = None
    if any(weight != 1 for weight in data.weights):
        recipe["weights"] = _digest(torch.tensor(data.weights, dtype=torch.float64))
    if earlier is not None:
        recipe["from"] = _digest(earlier.network.embedding.weight)
    return recipe


def _digest(tensor: Tensor) -> str:
    return hashlib.sha256(tensor.detach().numpy().tobytes()).hexdigest()


def save_run(out: Path, model: Checkpoint, optimisers: Optimisers, notes: Notes) -> None:
    """One file holds all that resuming needs, so it is never out of step with itself."""
    tensors = {f"network.{name}": value for name, value in model.network.state_dict().items()}
    for part, optimiser in optimisers.items():
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{part}.{index}.{name}": value for name, value in state.items()}
    vocabulary = bytearray(model.tokenizer.vocabulary)
    tensors["vocabulary"] = torch.frombuffer(vocabulary, dtype=torch.uint8)
    metadata = {"notes": checkpoint.encode_json(notes).decode()}
    with atomic_write(out / RESUME) as file:
        file.write(safetensors.torch.save(tensors, metadata))


def read_run(out: Path, recipe: dict[str, Any], config: NetworkConfig) -> SavedRun | None:
    """The run that `out` holds, or None if it is free for a new one."""
    path = out / RESUME
    if not path.exists():
        for name in checkpoint.FILES:
            if (out / name).exists():
                raise LabError(f"{out} holds {name} and no run to resume: choose another --out")
        return None
    try:
        with safetensors.safe_open(path, "pt") as file:
            notes = checkpoint.decode_json(file.metadata()["notes"].encode(), Notes, path)
        started_with = _FORMAT_1_RECIPE | notes.recipe
        if ("kv_heads" in started_with) != ("kv_heads" in recipe):
            raise different_run(out, ["network (--decoder)"])
        changed = [name for name, value in started_with.items() if recipe.get(name) != value]
        if changed:
            raise different_run(out, changed)
        # From bytes: Windows cannot replace a file that is still mapped into memory.
        return _saved_run(safetensors.torch.load(path.read_bytes()), notes, config)
    except (safetensors.SafetensorError, KeyError, TypeError, RuntimeError) as error:
        raise LabError(f"{path} is damaged: {error}") from error


def different_run(out: Path, changed: list[str]) -> LabError:
    return LabError(
        f"{out} holds a run with different {', '.join(changed)}: "
        "repeat its command to resume it, or choose another --out"
    )


def _saved_run(tensors: dict[str, Tensor], notes: Notes, config: NetworkConfig) -> SavedRun:
    tokenizer = PieceTokenizer(
        tensors["vocabulary"].numpy().tobytes(), notes.chinese, notes.cleaning
    )
    weights = {}
    states: dict[str, dict[int, dict[str, Tensor]]] = {}
    for name, tensor in tensors.items():
        part, _, rest = name.partition(".")
        if part == "network":
            weights[rest] = tensor
        elif part != "vocabulary":
            index, _, entry = rest.partition(".")
            states.setdefault(part, {}).setdefault(int(index), {})[entry] = tensor
    network = checkpoint.build(dataclasses.replace(config, vocab_size=len(tokenizer)))
    network.load_state_dict(weights)
    history = msgspec.to_builtins(notes.history)
    return SavedRun(
        Checkpoint(network, tokenizer, notes.training, history, notes.words), states, notes
    )
