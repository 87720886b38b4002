"""From a name to a backend: the bundled model, a checkpoint folder or a hub model."""

import importlib.util
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from ..errors import LabError
from ..store import checkpoint
from .backend import Backend
from .native import NativeBackend

BUNDLED = "bundled"
BUNDLED_FOLDER = Path(__file__).resolve().parents[2] / "assets" / "model"
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


@cache
def hub_installed() -> bool:
    return importlib.util.find_spec("transformers") is not None


def load(
    name: str | Path | None = None, progress: Callable[[int, int], None] | None = None
) -> Backend:
    """Load a checkpoint folder, a Hugging Face folder or hub name, or else the bundled model.

    `progress` is told the bytes done and the bytes in all while a download runs.
    """
    if name is None or name == BUNDLED:
        return NativeBackend(BUNDLED, checkpoint.load(BUNDLED_FOLDER))
    name, folder = str(name), Path(name).expanduser()
    if not folder.is_dir() and (folder.exists() or not _HUB_NAME.fullmatch(name)):
        raise LabError(f"{name} is neither a model's folder nor a hub name", "unknown", name=name)
    if folder.is_dir() and not _is_hugging_face(folder):
        return NativeBackend(name, checkpoint.load(folder))
    if not hub_installed():
        raise LabError(
            f"{name} is no checkpoint folder, and hub models need the hub extra: "
            'in the project\'s folder, run pip install ".[hub]"',
            "no_hub",
        )
    from .hub.loading import load_hub_model

    return load_hub_model(name, folder if folder.is_dir() else None, progress)


def _is_hugging_face(folder: Path) -> bool:
    config = folder / checkpoint.CONFIG
    return config.is_file() and b'"model_type"' in config.read_bytes()
