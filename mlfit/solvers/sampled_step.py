"""Newton steps that take the gradient from all the rows, and the Hessian from a sample of them."""

import math

from mlfit.arrays import inner
from mlfit.objective.factor import inverse_root
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton_step import SmoothStepper, Step

_RIDGE = 1e-3  # for the features that are too rare for the sample to show their curvature
_SLOWEST_RATE = 0.25


class SampledStepper:
    """The other rows can only add curvature, so the sample also puts a ceiling over the gap.

    Once its steps stop gaining quickly, or that ceiling proves too high, its factor becomes a preconditioner.
    """

    def __init__(self, problem: Problem, sample: Problem) -> None:
        self._problem, self._sample = problem, sample
        self._share = sample.objective.design.weight / problem.objective.design.weight
        self._last_decrease = math.inf
        self._successor: SmoothStepper | None = None

    def step(self, point: Point, allowed: float, damping: float) -> Step:
        if self._successor is None:
            self._problem.count_pass(self._share)
            matrix = self._sample.hessian(point.x).matrix()
            factor = inverse_root(matrix, _RIDGE)
            whitened = point.gradient @ factor
            decrease, gap = inner(whitened, whitened) / 2, math.inf
            if decrease <= allowed:
                unridged = point.gradient @ inverse_root(matrix)
                gap = inner(unridged, unridged) / (2 * self._share)
            is_gaining = 1e-3 * self._share * allowed < decrease < _SLOWEST_RATE * self._last_decrease
            if gap <= allowed or is_gaining:
                self._last_decrease = decrease
                return Step(-factor @ whitened, decrease, min(gap, decrease + 2 * allowed))
            self._successor = SmoothStepper(self._problem, factor=factor)
        return self._successor.step(point, allowed, damping)
