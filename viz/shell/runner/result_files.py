"""The results of jobs lie in temporary files, so the server never holds one in memory."""

import secrets
import tempfile
import weakref
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class ResultFile:
    """The server names the file, and a worker writes it."""

    path: Path

    @classmethod
    def new(cls) -> "ResultFile":
        """The file is deleted once the server has no reference left to this object."""
        file = cls(folder() / secrets.token_hex(16))
        weakref.finalize(file, _delete, file.path)
        return file


def folder() -> Path:
    """Only the host's own account can read it."""
    return Path(_temporary_directory().name)


@cache
def _temporary_directory() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="attention-lab-", ignore_cleanup_errors=True)


def _delete(path: Path) -> None:
    with suppress(OSError):  # it was never written, or on Windows a worker still has it open
        path.unlink()
