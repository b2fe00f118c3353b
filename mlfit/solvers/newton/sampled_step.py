"""Newton steps that take the gradient from all the rows, and the Hessian from a sample of them."""

import math

from mlfit.arrays import Floats, inner
from mlfit.matrices.factor import inverse_root
from mlfit.objective.hessian import Hessian
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton.lasso_step import LassoStepper
from mlfit.solvers.newton.model import Minimum, Model, Step, Stepper, gap_for
from mlfit.solvers.newton.newton_step import SmoothStepper, factored_step
from mlfit.solvers.newton.secants import Secants

_RIDGE = 1e-3  # for the features that are too rare for the sample to show their curvature; by trial, on many levels
_PAIRS = 4  # that are remembered: a few steps, before which the Hessian was another
_SLOWEST_RATE = 0.25  # of a decrease to the one before: any slower, and conjugate gradients gain more for a pass


class SampledStepper:
    """The sample's rows alone can also carry the stopping rule's dual point, as if the rest had no curvature.

    Once its steps stop gaining quickly, or that bound proves too high, the Hessian of all the rows takes over.
    """

    def __init__(self, problem: Problem, sample: Problem) -> None:
        self._problem, self._sample, self._share = problem, sample, sample.share_of(problem)
        self._lasso = None if problem.l1 is None else LassoStepper(problem)
        self._last_decrease, self._has_bounded = math.inf, False
        self._successor: Stepper | None = None
        self._secants = Secants(_PAIRS, problem.size)

    def step(self, model: Model, allowed: float, damping: float) -> Step:
        if self._successor is None:
            hessian = self._sample.hessian(model.point.x)
            matrix = hessian.matrix()
            if self._lasso:
                step = self._step_with(matrix, model, allowed, _RIDGE)
            else:
                step = self._corrected(inverse_root(matrix, self._ridge), model.point)
            if gap_for(step.decrease) <= allowed * self._share:
                step = step._replace(minimum=self._minimum(hessian, self._share * matrix, model, allowed))
            # If steps far below the allowance leave the bound high, the sample lacks some direction altogether.
            is_gaining = 1e-3 * self._share * allowed < gap_for(step.decrease)
            is_bounded = step.expected_gap <= allowed and not self._has_bounded  # a second would fail as the first did
            if is_bounded or (is_gaining and step.decrease < _SLOWEST_RATE * self._last_decrease):
                self._last_decrease, self._has_bounded = step.decrease, self._has_bounded or is_bounded
                return step
            factor = inverse_root(matrix, _RIDGE)
            self._successor = self._lasso or SmoothStepper(self._problem, precondition=lambda r: factor @ (r @ factor))
        return self._successor.step(model, allowed, damping)

    @property
    def _ridge(self) -> float:
        """It fades with the steps, or it would hold back the directions that only a weak penalty curves."""
        return min(_RIDGE, self._last_decrease) if self._problem.is_penalised else _RIDGE

    def _corrected(self, factor: Floats, point: Point) -> Step:
        """The gradients show where the sample's Hessian errs. This is L-BFGS, starting from it."""
        self._secants.visit(point)
        direction = self._secants.direction(point.gradient, lambda r: factor @ (r @ factor))
        return Step(direction, -inner(point.gradient, direction) / 2)

    def _minimum(self, hessian: Hessian, matrix: Floats, model: Model, allowed: float) -> Minimum:
        step = self._step_with(matrix, model, allowed, 0.0)
        diagonal = matrix.diagonal().clip(min=_RIDGE * self._share)
        return Minimum(hessian, step.direction, step.decrease, 0.0, lambda r: r / diagonal, self._share)

    def _step_with(self, matrix: Floats, model: Model, allowed: float, ridge: float) -> Step:
        if self._lasso:
            return self._lasso.step_with(matrix, model, allowed * (self._share if ridge else 1), ridge)._replace(
                minimum=None
            )
        return factored_step(inverse_root(matrix, ridge), model.point.gradient)
