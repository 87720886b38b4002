"""What the server and its workers send to one another."""

from dataclasses import dataclass

from ...lessons.common.course import BUNDLED, OWN_MODEL
from ...lessons.common.elements import Status


@dataclass(frozen=True)
class JobState:
    key: str
    status: Status
    value: bytes | None = None  # pickled, since only a worker can open it


@dataclass(frozen=True)
class ModelName:
    name: str
    trained: bytes | None = None  # for a visitor's own model, the result of their training job

    @property
    def is_small(self) -> bool:
        return self.name in (BUNDLED, OWN_MODEL)


@dataclass(frozen=True)
class Request:
    """All that a page depends on. Equal requests give equal recordings."""

    page: str
    model: ModelName
    language: str
    choices: tuple[tuple[str, str], ...]
    jobs: tuple[JobState, ...] = ()


class StillLoading(Exception):
    """The model is on its way. The arguments are the bytes downloaded, and the bytes in all."""


class Refusal(Exception):
    """A `LabError`, as its message, code and details. Its own class would import torch."""


class WorkerLost(Exception):
    """The process died, hung or met a bug. A new one starts with the next call."""


class Budget:
    """The host's memory budget in bytes, and how it is shared out."""

    def __init__(self, total: int) -> None:
        percent = total // 100
        self.recordings = 2 * percent
        self.job_results = 2 * percent  # visitors' own models among them
        self.small_results = 4 * percent  # traces and the like, of the bundled model
        self.small_models = 1 * percent
        self.large_results = 12 * percent
        self.large_models = 59 * percent
        self.models_of_jobs = 20 * percent
