"""The Newton step of a smooth cost, by a factor of the Hessian or by conjugate gradients."""

import math
from functools import cached_property

from mlfit.arrays import Floats, inner
from mlfit.matrices.factor import inverse_root
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton.conjugate import Operator, conjugate_gradients, preconditioner
from mlfit.solvers.newton.model import Minimum, Model, Step, gap_for, zero_step
from mlfit.solvers.newton.residual import ResidualBound

_CHEAP_HESSIAN = 8  # passes: about what conjugate gradients take for one step in whitened coordinates
_MOST_PRODUCTS = 2_000  # enough for 25 digits of r' M^-1 r at a condition number of 1e4
_SLOW_RATIO = 0.8  # of a gain to the one before: at this rate nine digits take 100 such solves
_MOST_SLOW_SOLVES = 6


def forcing(decrease: float, point: Point) -> float:
    """The share of its residual that a solve may leave (Nocedal and Wright, Numerical Optimization, section 7.1)."""
    return min(0.1, math.sqrt(decrease / (abs(point.value) or 1)))


def factored_step(factor: Floats, gradient: Floats) -> Step:
    """With a root of the inverse Hessian."""
    whitened = gradient @ factor
    return Step(-factor @ whitened, inner(whitened, whitened) / 2)


class SlowSolves:
    """Ends a search after several solves that ran to their limit, each gaining nearly as much as the one before."""

    def __init__(self) -> None:
        self._count, self._last_gain = 0, math.inf

    def cut_short(self, step: Step) -> Step:
        self._count += step.decrease > _SLOW_RATIO * self._last_gain
        self._last_gain = step.decrease
        return step._replace(is_hopeless=self._count >= _MOST_SLOW_SOLVES)


class SmoothStepper:
    """Multiplies by the Hessian until that has cost as much as forming it would, and then forms it.

    That never costs more than twice the better choice. An old factor goes on serving as the preconditioner.
    """

    def __init__(self, problem: Problem, always_factor: bool = False, precondition: Operator | None = None) -> None:
        self._problem, self._precondition = problem, precondition
        # An outlier's curvature changes by any factor from one step to the next, so no old factor is of use.
        is_forced = (always_factor or problem.has_outliers) and problem.hessian_passes < math.inf
        self._forming = 0.0 if is_forced else problem.hessian_passes
        self._products, self._slow_solves, self._intercepts = 0, SlowSolves(), slice(problem.intercepts)

    @cached_property
    def bound(self) -> ResidualBound:
        return ResidualBound(self._problem)

    def step(self, model: Model, allowed: float, damping: float) -> Step:
        gradient = model.point.gradient
        if self._problem.has_unit_hessian:
            return Step.to(Minimum(model.hessian, -gradient, inner(gradient, gradient) / 2))
        is_slow = self._forming > _CHEAP_HESSIAN
        if is_slow and (remainder := self.bound.by_ridge(gradient)) <= allowed:
            return zero_step(model, remainder)
        iterates = is_slow if self._precondition is None else self._forming > 1
        iterates = iterates and (model.is_whole or self._forming == math.inf)
        return (self._iterate(model, allowed, damping) if iterates else None) or self._factor(model, damping)

    def _factor(self, model: Model, damping: float) -> Step:
        problem, self._products, self._precondition = self._problem, 0, None
        root = None if damping else model.hessian.root(model.point.theta_gradient)
        if root is None or root.is_unbounded:
            return factored_step(inverse_root(model.hessian.matrix(), damping), model.point.gradient)
        if model.is_whole and root.is_accurate and not root.flats.size and not problem.loss.is_quadratic:
            self._precondition = _Inverse(problem, root.directions)
        direction = problem.locate((root.directions @ -root.slopes).reshape(problem.theta_shape))
        minimum = Minimum(model.hessian, direction, inner(root.slopes, root.slopes) / (2 * problem.cost_scale))
        return Step(direction, minimum.decrease, minimum if root.is_accurate else None)

    def _iterate(self, model: Model, allowed: float, damping: float) -> Step | None:
        """None when it is time to form the Hessian."""
        point, hessian, is_quadratic = model.point, model.hessian, self._problem.loss.is_quadratic
        times = (lambda vector: hessian.times(vector) + damping * vector) if damping else hessian.times
        precondition = self._precondition or preconditioner(
            1 / (hessian.diagonal() + damping), self._problem.uncentred_means
        )
        first = math.nan
        for products, (solution, residual, correction, decrease, size) in enumerate(
            conjugate_gradients(times, precondition, -point.gradient)
        ):
            first = size if not products else first
            if not products and gap_for(size / 2) <= allowed and self._forming <= _CHEAP_HESSIAN:
                return None
            self._products += products > 0
            remainder = self.bound(point.x, residual, correction, point.value)
            step = Step.to(
                Minimum(
                    hessian, solution, decrease, remainder, precondition, intercept_slopes=-residual[self._intercepts]
                )
            )
            if step.expected_gap <= allowed or remainder <= allowed / 2:
                break
            if products == _MOST_PRODUCTS:
                return self._slow_solves.cut_short(step)
            # A quadratic cost is its own model, and a new step would only make the solve start again.
            if gap_for(decrease) > allowed and size <= first * forcing(decrease, point) and not is_quadratic:
                break
            if self._products > self._forming:
                return None
        return step


class _Inverse:
    """Of a Hessian, from its root in theta."""

    def __init__(self, problem: Problem, root: Floats) -> None:
        self._problem, self._root = problem, root

    @cached_property
    def _factor(self) -> Floats:
        return self._problem.locate_root(self._root)

    def __call__(self, residual: Floats) -> Floats:
        return self._factor @ (residual @ self._factor)
