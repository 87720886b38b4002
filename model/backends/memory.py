"""How much memory this process can still get: the machine's, or less inside a container."""

from contextlib import suppress
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")
# Linux's control groups, in versions 2 and 1: the folder, the limit, and the part of `memory.stat`
# that cannot be taken back. The rest of what a group uses is mostly a cache of files.
_LAYOUTS = (("", "memory.max", "anon"), ("memory", "memory.limit_in_bytes", "total_rss"))


def free_memory(cgroups: Path = _CGROUPS) -> int:
    """In bytes."""
    free = [psutil.virtual_memory().available]
    for folder, limit, used in _LAYOUTS:
        with suppress(OSError, ValueError):  # there is no such group, or its limit is "max"
            lines = (cgroups / folder / "memory.stat").read_bytes().decode().splitlines()
            stat = dict(line.split() for line in lines)
            free.append(int((cgroups / folder / limit).read_bytes()) - int(stat.get(used, 0)))
    return max(0, min(free))
