"""Finds a hub model's files on disk, or downloads them: safetensors only, and never code."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import psutil
from huggingface_hub import errors
from tqdm import tqdm

from ...errors import LabError

Progress = Callable[[int, int], None]

_SMALL_FILES = (".json", ".txt", ".model", ".spm")
_TOKENIZERS = ("tokenizer.json", "vocab.*", "*.model")

logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


def check_memory(name: str, needed: int) -> None:
    free = psutil.virtual_memory().available
    if needed > 0.8 * free:
        needs, has = f"{needed / 1e9:.1f}", f"{free / 1e9:.1f}"
        message = f"{name} needs about {needs} GB of memory, and {has} GB is free"
        raise LabError(message, "memory", name=name, needed=needs, free=has)


def check_safetensors(name: str, files: list[str]) -> None:
    if not any(map(_is_weights, files)):
        message = f"{name} has no safetensors weights, and other kinds can run code when opened"
        raise LabError(message, "no_safetensors", name=name)


def fetch(name: str, progress: Progress | None) -> Path:
    """The model's folder. One that is complete on disk needs no network."""
    config = hub.try_to_load_from_cache(name, "config.json")
    if isinstance(config, str) and _is_complete(Path(config).parent):
        return Path(config).parent
    try:
        return _download(name, progress)
    except LabError:
        raise
    except errors.HfHubHTTPError as error:
        if error.response.status_code >= 500:
            raise _offline(name) from error
        message = f"{name} is not a folder here, and the hub has no public model of that name"
        raise LabError(message, "unknown", name=name) from error
    except Exception as error:  # each HTTP library has its own family of connection errors
        raise _offline(name, f" ({error})") from error


def _offline(name: str, cause: str = "") -> LabError:
    message = f"{name} is not on this computer, and it could not be downloaded{cause}"
    return LabError(message, "offline", name=name)


def _is_weights(file: str) -> bool:
    return file.startswith("model") and file.endswith(".safetensors")


def _is_complete(folder: Path) -> bool:
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in _TOKENIZERS)
    return has_tokenizer and any(_is_weights(file.name) for file in folder.iterdir())


def _download(name: str, progress: Progress | None) -> Path:
    listed = [file.rfilename for file in hub.model_info(name, timeout=10).siblings or []]
    files = [file for file in listed if "/" not in file]
    check_safetensors(name, files)
    sizes = {
        file: hub.get_hf_file_metadata(hub.hf_hub_url(name, file)).size or 0
        for file in filter(_is_weights, files)
    }
    total, done = sum(sizes.values()), 0
    check_memory(name, total)

    class Bar(tqdm):  # type: ignore[type-arg]
        """Hands the hub's progress to the caller."""

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: float | None = 1) -> None:
            nonlocal done
            done += int(n or 0)
            if progress:
                progress(min(done, total), total)

    # The config comes last: a download counts as complete only once it is there.
    small = [file for file in files if file.endswith(_SMALL_FILES) and file != "config.json"]
    for file in [*small, *sizes]:
        hub.hf_hub_download(name, file, tqdm_class=Bar)
    return Path(hub.hf_hub_download(name, "config.json", tqdm_class=Bar)).parent
