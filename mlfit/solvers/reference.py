"""The optimum against which a run is judged."""

import math
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats
from mlfit.objective.problem import Problem
from mlfit.solvers.newton.iteration import choose_stepper, head_start, newton_iterates
from mlfit.solvers.stopping import Status


class Optimum(NamedTuple):
    status: Status  # converged, separated or stalled
    x: Floats  # in the reference's coordinates
    cost: float


class Reference:
    """Finds the optimum by Newton's method, once, when first asked, and from as near to it as the asker is."""

    def __init__(self, problem: Problem, tol: float) -> None:
        self.problem = problem
        self.tol = max(tol / 100, 1e-14)
        self.known: Optimum | None = None

    def optimum(self, near: Floats | None = None) -> Optimum:
        if self.known is None and near is not None:
            found = self._search(self.problem.locate(near))
            self.known = found if found.status != Status.STALLED else None
        if self.known is None:
            start = head_start(self.problem)
            self.known = self._search(np.zeros(self.problem.size) if start is None else start)
        return self.known

    def _search(self, x: Floats) -> Optimum:
        problem, cost = self.problem, math.inf
        for iterate in newton_iterates(problem, x, self.tol, choose_stepper(problem)):
            x, cost = iterate.point.x, iterate.point.value * problem.cost_scale
            if cost < problem.objective.separated_below:
                return Optimum(Status.SEPARATED, x, cost)
            if iterate.is_optimal:
                return Optimum(Status.CONVERGED, x, cost)
        return Optimum(Status.STALLED, x, cost)
