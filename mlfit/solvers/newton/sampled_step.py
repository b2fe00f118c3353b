"""Newton steps that take the gradient from all the rows, and the Hessian from a sample of them."""

import math

from mlfit.arrays import Floats
from mlfit.matrices.factor import inverse_root
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton.lasso_step import LassoStepper
from mlfit.solvers.newton.newton_step import SmoothStepper, Step, Stepper, factored_step

_RIDGE = 1e-3  # for the features that are too rare for the sample to show their curvature
_SLOWEST_RATE = 0.25


class SampledStepper:
    """The other rows can only add curvature, so the sample also puts a ceiling over the gap.

    Once its steps stop gaining quickly, or that ceiling proves too high, the Hessian of all the rows takes over.
    """

    def __init__(self, problem: Problem, sample: Problem) -> None:
        self._problem, self._sample = problem, sample
        self._share = sample.objective.design.weight / problem.objective.design.weight
        self._lasso = None if problem.l1 is None else LassoStepper(problem)
        self._last_decrease = math.inf
        self._successor: Stepper | None = None

    def step(self, point: Point, allowed: float, damping: float) -> Step:
        if self._successor is None:
            self._problem.count_pass(self._share)
            matrix = self._sample.hessian(point.x).matrix()
            step, gap = self._step_with(matrix, point, allowed, _RIDGE), math.inf
            if step.decrease <= allowed:
                gap = self._step_with(matrix, point, allowed, 0.0).gap / self._share
            # If steps far below the allowance leave the ceiling high, the sample lacks some direction altogether.
            is_gaining = 1e-3 * self._share * allowed < step.decrease < _SLOWEST_RATE * self._last_decrease
            if gap <= allowed or is_gaining:
                self._last_decrease = step.decrease
                return step._replace(gap=gap) if gap <= allowed else step.unproven(allowed)
            self._successor = self._lasso or SmoothStepper(self._problem, factor=inverse_root(matrix, _RIDGE))
        return self._successor.step(point, allowed, damping)

    def _step_with(self, matrix: Floats, point: Point, allowed: float, ridge: float) -> Step:
        if self._lasso:
            return self._lasso.step_with(matrix, point, allowed * self._share, ridge)
        return factored_step(inverse_root(matrix, ridge), point.gradient)
