"""The one way to write a file: all of it or nothing, so a failure never damages what was there."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL_FILES = ".attention-lab-*.partial"  # only a process that is killed leaves one behind

_STREAM_FOLDERS = Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd")


@contextmanager
def atomic_write(path: Path | str) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` when the block ends without an error.

    A symbolic link still points at the file afterwards, and the file keeps its permissions.
    A device or a pipe, such as /dev/stdout, cannot be replaced and is written to directly.
    """
    path = Path(path)
    if path.absolute().parent in _STREAM_FOLDERS or (path.exists() and not path.is_file()):
        with path.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    partial = target.with_name(PARTIAL_FILES.replace("*", secrets.token_hex(6)))
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):  # name the caller's file
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)
