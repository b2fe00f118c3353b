"""The ways a run can end, and the clock that may end it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum


class Status(StrEnum):
    CONVERGED = "converged"
    MAX_ITER = "max-iter"
    TIME_LIMIT = "time-limit"
    STALLED = "stalled"
    DIVERGED = "diverged"
    SEPARATED = "separated"


class Stop(BaseException):
    """Ends a solver from within. It is no Exception, so that a user's method cannot swallow it by accident."""

    def __init__(self, status: Status) -> None:
        self.status = status


class Clock:
    def __init__(self, limit: float | None) -> None:
        self._limit, self._started = limit, time.perf_counter()
        self._paused_at: float | None = None

    @property
    def seconds(self) -> float:
        return (self._paused_at or time.perf_counter()) - self._started

    @contextmanager
    def paused(self) -> Iterator[None]:
        paused_at = self._paused_at = time.perf_counter()
        try:
            yield
        finally:
            self._started += time.perf_counter() - paused_at
            self._paused_at = None

    def check(self) -> None:
        if self._limit is not None and self.seconds > self._limit:
            raise Stop(Status.TIME_LIMIT)
