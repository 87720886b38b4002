"""What the server and its workers send to one another."""

from dataclasses import dataclass

from attention_lab.viz.lessons.common.work import Status


@dataclass(frozen=True)
class JobState:
    key: str
    status: Status
    value: bytes | None = None  # pickled, since only a worker can open it


@dataclass(frozen=True)
class ModelName:
    name: str
    trained: bytes | None = None  # for a visitor's own model, the result of their training job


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


@dataclass(frozen=True)
class Budget:
    """The host's memory budget, in bytes, and how it is shared out."""

    total: int

    @property
    def pages(self) -> int:
        return self.total * 2 // 100

    @property
    def jobs(self) -> int:
        return self.total * 2 // 100

    @property
    def small_results(self) -> int:
        return self.total * 4 // 100

    @property
    def large_results(self) -> int:
        return self.total * 12 // 100

    @property
    def models(self) -> int:
        return self.total * 80 // 100
