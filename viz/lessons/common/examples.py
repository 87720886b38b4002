"""Sentences that suit a model, and what has been measured of the bundled one."""

import json
from functools import cache
from typing import Any

from .... import model
from ....model import Backend
from ....model.backends.loading import BUNDLED_FOLDER
from .course import BUNDLED, catalogue


@cache
def bundled() -> Backend:
    return model.load()


@cache
def bundled_measurements() -> dict[str, Any]:
    """What benchmarks/quality.py found."""
    return json.loads((BUNDLED_FOLDER / "measurements.json").read_bytes())


def measurements(backend: Backend) -> dict[str, Any]:
    """Empty for a model that has not been measured."""
    return bundled_measurements() if backend.name == BUNDLED else {}


def sentences(backend: Backend) -> list[str]:
    """The first is the one that a page opens with. A user's own model has those of its training."""
    snapshots = backend.history.get("snapshots")
    if not measurements(backend) and snapshots and snapshots[-1]["sentences"]:
        return [sentence["text"] for sentence in snapshots[-1]["sentences"]]
    entry = catalogue("models").get(backend.name, {})
    usual = [entry.get("prefix", "") + text for text in catalogue("examples")["sentences"]]
    return [entry.get("sentence", usual[0]), *usual[1:]]
