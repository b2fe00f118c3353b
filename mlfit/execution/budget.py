"""How the memory that the command may use is shared between data, threads and the model."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from mlfit.errors import UsageError
from mlfit.execution import cgroups

MB = 1_000_000
_PROGRAM = 150 * MB  # Python, NumPy, Arrow and SciPy, once imported, and the holes in the heap
_SMALLEST_SPARE = 40 * MB
_PIECE = 6 << 20
_SMALLEST_PIECE = 1 << 19
_WORK_PER_PIECE = 14  # bytes that a thread needs for each byte of text that it parses


class Budget:
    """Beyond the program itself, threads get up to 40%, data half of the rest, and the model what is left."""

    def __init__(self, total: int | None = None, threads: int | None = None) -> None:
        self.total = total or max(int(0.8 * _available_memory()), _PROGRAM + _SMALLEST_SPARE)
        spare = self.total - _PROGRAM
        if spare < _SMALLEST_SPARE:
            raise UsageError(f"--memory must be at least {(_PROGRAM + _SMALLEST_SPARE) // MB}MB.")
        text_in_hand = int(0.4 * spare / _WORK_PER_PIECE)
        self.threads = max(1, min(threads or _usable_cores(), text_in_hand // _SMALLEST_PIECE))
        self.piece_bytes = min(_PIECE, text_in_hand // self.threads)
        self.largest_piece = min(8 * _PIECE, text_in_hand // self.threads)
        self._shared = spare - self.threads * self.piece_bytes * _WORK_PER_PIECE
        self._held = 0
        self._lock = threading.RLock()

    def hold(self, nbytes: int) -> bool:
        """Counts some data as kept in memory, if there is room for it."""
        with self._lock:
            fits = self._held + nbytes <= self._shared / 2
            self._held += nbytes if fits else 0
            return fits

    def release(self, nbytes: int) -> None:
        with self._lock:
            self._held -= nbytes

    @property
    def free(self) -> int:
        return self._shared - self._held

    def require(self, nbytes: float, purpose: str) -> None:
        if nbytes > self.free:
            raise UsageError(
                f"{purpose} needs about {nbytes / MB:.0f}MB, and the memory budget of {self.total / MB:.0f}MB "
                f"leaves {self.free / MB:.0f}MB for it. Raise --memory, or use fewer features."
            )

    @contextmanager
    def setting_aside(self, nbytes: int, purpose: str) -> Iterator[None]:
        self.require(nbytes, purpose)
        self._shared -= nbytes
        try:
            yield
        finally:
            self._shared += nbytes


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *cgroups.core_limits()])


def _available_memory() -> int:
    limits = [psutil.virtual_memory().available, *cgroups.memory_left()]
    if hasattr(psutil, "RLIMIT_AS") and (cap := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(cap - psutil.Process().memory_info().vms)
    return min(limits)
