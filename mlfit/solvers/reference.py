"""The optimum against which a run is judged."""

import math
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats
from mlfit.objective.problem import Problem
from mlfit.solvers.newton.iteration import allowance, choose_stepper, head_start
from mlfit.solvers.newton.search import search
from mlfit.solvers.stopping import Status


class Optimum(NamedTuple):
    status: Status  # converged, separated or stalled
    x: Floats  # in the reference's coordinates
    cost: float
    floor: float = -math.inf  # no theta costs less


class Reference:
    """Finds the optimum by Newton's method, once, when first asked, and from as near to it as the asker is."""

    def __init__(self, problem: Problem, tol: float) -> None:
        self.problem = problem
        self.tol = max(tol / 100, 1e-14)
        self.known: Optimum | None = None
        self._has_searched = False

    def optimum(self, near: Floats | None = None) -> Optimum:
        if self.known is None and near is not None:
            found = self._search(self.problem.locate(near))
            self.known = found if found.status != Status.STALLED else None
        if self.known is None:
            start = head_start(self.problem)
            self.known = self._search(np.zeros(self.problem.size) if start is None else start)
        return self.known

    def sharp_optimum(self, near: Floats | None = None) -> Optimum:
        """Known to this tolerance, even if a run has vouched for it at its own."""
        known = self.optimum(near)
        is_rough = known.cost - known.floor > allowance(
            self.tol, known.cost, self.problem.value_at_zero * self.problem.cost_scale
        )
        if known.status == Status.CONVERGED and is_rough and not self._has_searched:
            found = self._search(known.x)
            self.known = known = known if found.status == Status.STALLED else found
        return known

    def _search(self, x: Floats) -> Optimum:
        problem, value, self._has_searched = self.problem, math.inf, True
        for point, floor, _ in search(problem, x, self.tol, choose_stepper(problem)):
            x, value = point.x, point.value
            if value < problem.separated_below:
                return Optimum(Status.SEPARATED, x, value * problem.cost_scale)
            if floor is not None:
                return Optimum(Status.CONVERGED, x, value * problem.cost_scale, floor * problem.cost_scale)
        return Optimum(Status.STALLED, x, value * problem.cost_scale)
