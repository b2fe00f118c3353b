"""Keeps things in memory while the budget allows, and on disk after that."""

import copy
from typing import TypeAlias

from mlfit.execution.budget import Budget
from mlfit.execution.source import Part
from mlfit.execution.spill import Loaded, Spilled, SpillFile


class Held:
    def __init__(self, part: Part, budget: Budget) -> None:
        self._part, self._budget, self._nbytes = part, budget, part.nbytes

    def load(self) -> Loaded:
        return Loaded(self._part, {})

    def __del__(self) -> None:
        self._budget.release(self._nbytes)


Kept: TypeAlias = Held | Spilled


class Store:
    def __init__(self, budget: Budget) -> None:
        self._budget, self._spill = budget, SpillFile()

    def keep(self, made: Part | Loaded) -> Kept:
        """A part may come as Loaded, with the views of the spill file that it was made from."""
        origin = made if isinstance(made, Loaded) else Loaded(made, {})
        if not self._budget.hold(origin.part.nbytes):
            return self._spill.write(origin.part, origin)
        # What stays in memory must not keep an older spill file mapped.
        return Held(copy.deepcopy(origin.part) if origin.views else origin.part, self._budget)
