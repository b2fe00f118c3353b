"""The source on this machine: parts stay in memory while the budget allows, and on disk after that."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from mlfit import allocator
from mlfit.blocks.budget import Budget
from mlfit.blocks.source import Part, Source, run_steps, runs, total
from mlfit.blocks.spill import Loaded, Spilled, SpillFile
from mlfit.blocks.threads import Threads

T = TypeVar("T")
R = TypeVar("R")

# A pass is cut into this many runs of parts whatever the thread count, so that sums round alike.
_RUNS = 16
_JOINS_PER_TRIM = 4


class Held:
    def __init__(self, part: Part, budget: Budget) -> None:
        self._part, self._budget, self._nbytes = part, budget, part.nbytes

    def load(self) -> Loaded:
        return Loaded(self._part, {})

    def __del__(self) -> None:
        self._budget.release(self._nbytes)


class LocalSource(Source[T]):
    def __init__(self, makers: Iterable[Callable[[], Any]], threads: Threads, budget: Budget) -> None:
        """Calls each maker, on a thread, and keeps the part that it returns."""
        super().__init__()
        self._threads, self._budget, self._spill = threads, budget, SpillFile()
        self._slots: list[Any] = list(threads.map(lambda make: self._keep(make()), makers))
        if self.spilled:
            allocator.return_free_pages()

    def _keep(self, made: Part | Loaded) -> Held | Spilled:
        """A part may come as Loaded, with the views of the spill file that it was made from."""
        origin = made if isinstance(made, Loaded) else Loaded(made, {})
        if not self._budget.hold(origin.part.nbytes):
            return self._spill.write(origin.part, origin)
        # What stays in memory must not keep an older spill file mapped.
        return Held(copy.deepcopy(origin.part) if origin.views else origin.part, self._budget)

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
        return total(self._threads.map(sum_run, runs(len(self), length), ahead=2))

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
