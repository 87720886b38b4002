"""Finds a hub model's files on disk, or downloads them: safetensors only, and never code."""

import errno
import io
import json
from collections.abc import Callable, Collection
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import psutil
from huggingface_hub import errors
from tqdm import tqdm

from ...errors import LabError

Progress = Callable[[int, int], None]

_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_SMALL_FILES = (".json", ".txt", ".model", ".spm", ".codes", ".jinja")
_TRAINING_LOGS = ("_results.json", "trainer_state.json")
_TOKENIZERS = ("tokenizer.json", "vocab.*", "*.model")


def check_memory(name: str, needed: int) -> None:
    free = psutil.virtual_memory().available
    if needed > 0.8 * free:
        needs, has = f"{needed / 1e9:.1f}", f"{free / 1e9:.1f}"
        message = f"{name} needs about {needs} GB of memory, and {has} GB is free"
        raise LabError(message, "memory", name=name, needed=needs, free=has)


def weight_files(name: str, files: Collection[str]) -> list[str]:
    """Those of a model's files that hold its weights. It is refused if there are none."""
    if _WEIGHTS in files:
        return [_WEIGHTS]
    if shards := [file for file in files if fnmatch(file, "model*.safetensors")]:
        return shards
    if "adapter_config.json" in files:
        raise adapter_error(name)
    message = f"{name} has no safetensors weights, and other kinds can run code when opened"
    raise LabError(message, "no_safetensors", name=name)


def adapter_error(name: str) -> LabError:
    message = (
        f"{name} is a LoRA or other adapter, which only changes another model: "
        "merge the two with PEFT's merge_and_unload(), and load the result"
    )
    return LabError(message, "adapter", name=name)


def fetch(name: str, progress: Progress | None) -> Path:
    """The model's folder. One that is complete on disk needs no network."""
    config = hub.try_to_load_from_cache(name, "config.json")
    if isinstance(config, str) and _is_complete(Path(config).parent):
        return Path(config).parent
    try:
        return _download(name, progress)
    except LabError:
        raise
    except Exception as error:  # each HTTP library has its own family of errors
        raise _explained(name, error) from error


def _is_complete(folder: Path) -> bool:
    needed = {_WEIGHTS}
    if (folder / _INDEX).exists() and not (folder / _WEIGHTS).exists():
        try:
            needed = set(json.loads((folder / _INDEX).read_bytes())["weight_map"].values())
        except (ValueError, KeyError):
            return False
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in _TOKENIZERS)
    return has_tokenizer and all((folder / file).exists() for file in needed)


def _download(name: str, progress: Progress | None) -> Path:
    listed = hub.model_info(name, files_metadata=True, timeout=10).siblings or []
    sizes = {file.rfilename: file.size or 0 for file in listed if "/" not in file.rfilename}
    weights = weight_files(name, sizes)
    total = sum(sizes[file] for file in weights)
    check_memory(name, total)

    # File by file, since some mirrors of the hub cannot list a whole snapshot.
    for file in sizes:
        if file.endswith(_SMALL_FILES) and not file.endswith(_TRAINING_LOGS):
            hub.hf_hub_download(name, file, tqdm_class=_reporting_bar(lambda count: None))
    done = before = 0  # bytes of weights: in all, and in the files that are complete

    def report(count: int) -> None:
        nonlocal done
        done = min(max(done, before + count), total)
        if progress:
            progress(done, total)

    for file in sorted(weights):  # they come last, so a folder with all of them has everything
        path = hub.try_to_load_from_cache(name, file)
        if not isinstance(path, str):
            path = hub.hf_hub_download(name, file, tqdm_class=_reporting_bar(report))
        folder, before = Path(path).parent, before + sizes[file]
    return folder


def _reporting_bar(report: Callable[[int], None]) -> Any:
    """The hub makes one bar for bytes received and one for bytes written. Each counts alone."""

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*args, **options)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.unit == "B":
                report(int(self.n))

    return Bar


def _explained(name: str, error: BaseException) -> LabError:
    """The hub's library wraps some errors in others, and the innermost has the real cause."""
    cause: BaseException | None = error
    while cause is not None:
        status = cause.response.status_code if isinstance(cause, errors.HfHubHTTPError) else 0
        if isinstance(cause, errors.GatedRepoError):
            message = f"{name} is gated: accept its terms on the hub, then run hf auth login"
            return LabError(message, "gated", name=name)
        if status == 429:
            message = f"the hub refused {name} for too many requests; try again in a few minutes"
            return LabError(message, "rate_limit", name=name)
        if status in (401, 404) or isinstance(cause, errors.HFValidationError):
            message = f"{name} is not a folder here, and the hub has no public model of that name"
            return LabError(message, "unknown", name=name)
        if status >= 500:
            message = f"{name} could not be downloaded: the hub failed with status {status}"
            return LabError(message, "hub_down", name=name, status=status)
        if getattr(cause, "errno", None) == errno.ENOSPC or "No space left" in str(cause):
            message = f"the disk is full, so {name} could not be downloaded"
            return LabError(message, "disk_full", name=name)
        if isinstance(cause, OSError) and cause.errno in (errno.EACCES, errno.EROFS):
            message = f"{name} could not be saved: {hub.constants.HF_HUB_CACHE} is not writable"
            return LabError(message, "not_writable", name=name)
        cause = cause.__cause__
    reason = str(error).partition("\n")[0]
    message = f"{name} is no folder here, and it could not be downloaded ({reason})"
    return LabError(message, "offline", name=name)
