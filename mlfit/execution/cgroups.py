"""The limits that Linux's control groups put on this process, as containers, systemd and Slurm set them.

A limit binds everything below its group, so each ancestor counts. The files are those of the kernel's
admin-guide/cgroup-v2 and cgroup-v1, and of proc(5). A machine can have both versions at once.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
# Past memory.high a process is not killed, but it is all but stopped.
_MEMORY_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")
# What the kernel cannot take back, as it can the file cache: in version 2, and with descendants in version 1.
_MEMORY_IN_USE = (("anon", "shmem"), ("total_rss", "total_shmem"))


def memory_left() -> Iterator[int]:
    """Bytes, under each limit that is set."""
    for group in _groups("memory"):
        for name in _MEMORY_LIMITS:
            if (limit := _read(group / name)).isdigit():
                yield int(limit) - _memory_in_use(group)


def core_limits() -> Iterator[int]:
    """Each quota of processor time that is set, as the number of threads that can use it up."""
    for group in _groups("cpu"):
        quota, _, period = _read(group / "cpu.max").partition(" ")
        if not quota:
            quota, period = _read(group / "cpu.cfs_quota_us"), _read(group / "cpu.cfs_period_us")
        if quota.isdigit() and period.isdigit():  # "max" and -1 mean none
            yield math.ceil(int(quota) / int(period))


def _memory_in_use(group: Path) -> int:
    counts = dict(line.split() for line in _read(group / "memory.stat").splitlines())
    return max(sum(int(counts.get(key, 0)) for key in keys) for keys in _MEMORY_IN_USE)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of its ancestors, as far up as is mounted."""
    for line in _read(_PROCESS / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):  # version 2 names none
            continue
        for root, folder in _mounts(controller if controllers else None):
            with suppress(ValueError):  # a mount of some other part of the tree
                below = PurePosixPath(group).relative_to(root)
                if ".." not in below.parts:
                    yield from (Path(folder, each) for each in (below, *below.parents))


def _mounts(version_1_controller: str | None) -> Iterator[tuple[str, str]]:
    """The group at the root of each mount of a hierarchy, and the folder that it is mounted on."""
    for line in _read(_PROCESS / "mountinfo").split("\n"):
        mount, _, filesystem = line.partition(" - ")
        if version_1_controller is None:
            is_wanted = filesystem.startswith("cgroup2 ")
        else:
            is_wanted = filesystem.startswith("cgroup ") and version_1_controller in filesystem.split()[-1].split(",")
        if is_wanted:
            root, folder = map(_unescaped, mount.split(" ")[3:5])
            yield root, folder


def _unescaped(field: str) -> str:
    """mountinfo writes a space or a backslash in octal."""
    return os.fsdecode(os.fsencode(field).decode("unicode_escape").encode("latin-1"))


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
