"""Work on several threads, with results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 2


class Threads:
    """NumPy, SciPy and Arrow release the GIL, so threads are enough."""

    def __init__(self, count: int) -> None:
        self.count = count
        # Overflow is part of a diverging run, which the monitor reports. NumPy's setting is per thread.
        self._pool = ThreadPoolExecutor(count, initializer=lambda: np.seterr(all="ignore"))

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Draws only a few items more than there are threads, which bounds memory."""
        if self.count == 1:
            yield from map(function, items)
            return
        pending: deque[Future[R]] = deque()
        try:
            for item in items:
                pending.append(self._pool.submit(function, item))
                if len(pending) >= self.count + _AHEAD:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
