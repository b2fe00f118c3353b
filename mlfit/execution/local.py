"""The source on this machine, whose threads sum over the parts in a store."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from mlfit.execution import allocator
from mlfit.execution.budget import Budget
from mlfit.execution.source import Source, run_steps, runs, total
from mlfit.execution.spill import Loaded, Spilled
from mlfit.execution.store import Store
from mlfit.execution.threads import Threads

T = TypeVar("T")
R = TypeVar("R")

# A pass is cut into this many runs of parts whatever the thread count, so that sums round alike.
_RUNS = 16
_JOINS_PER_TRIM = 4


class LocalSource(Source[T]):
    def __init__(self, makers: Iterable[Callable[[], Any]], threads: Threads, budget: Budget) -> None:
        """Calls each maker, on a thread, and keeps the part that it returns."""
        super().__init__()
        self._threads, self._budget, store = threads, budget, Store(budget)
        self._slots: list[Any] = list(threads.map(lambda make: store.keep(make()), makers))
        if self.spilled:
            allocator.return_free_pages()

    def __len__(self) -> int:
        return len(self._slots)

    @property
    def spilled(self) -> int:
        return sum(isinstance(slot, Spilled) for slot in self._slots)

    def _load(self, index: int) -> Loaded:
        part, views = self._slots[index].load()
        return Loaded(run_steps(self._steps, index, part), views)

    def sum(self, function: Callable[[T], R]) -> R:
        def sum_run(indices: range) -> R:
            return total(function(self._load(index).part) for index in indices)

        if len(self) == 1:
            return sum_run(range(1))
        length = math.ceil(len(self) / max(_RUNS, self._threads.count))
        return total(self._threads.map(sum_run, runs(len(self), length)))

    def stored(
        self, *, release: bool = False, group: int = 1, join: Callable[[Sequence[T]], T] | None = None
    ) -> Source[T]:
        def make(indices: range) -> Loaded:
            if join is None or len(indices) == 1:
                made = self._load(indices.start)
            else:  # a join is a copy, so each part's view of the spill file can go as soon as it is used
                made = Loaded(join([self._load(index).part for index in indices]), {})
            if release:
                self._slots[indices.start : indices.stop] = [None] * len(indices)
            if group > 1 and indices.start // group % _JOINS_PER_TRIM == 1:
                allocator.return_free_pages()
            return made

        makers = (partial(make, indices) for indices in runs(len(self), group))
        return LocalSource(makers, self._threads, self._budget)

    def split(self, function: Callable[[T], list[T]], *, release: bool = False) -> Source[T]:
        def makers() -> Iterator[Callable[[], Loaded]]:
            for index in range(len(self)):
                whole, views = self._load(index)
                if release:
                    self._slots[index] = None
                yield from (partial(Loaded, part, views) for part in function(whole))

        return LocalSource(makers(), self._threads, self._budget)
