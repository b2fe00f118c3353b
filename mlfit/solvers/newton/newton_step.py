"""The Newton step of a smooth cost, by a factor of the Hessian or by conjugate gradients."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.matrices.factor import inverse_root
from mlfit.objective.coordinates import Scaled
from mlfit.objective.problem import Hessian, Point, Problem
from mlfit.solvers.newton.conjugate import Operator, Progress, conjugate_gradients

# A residual is trusted only if it could grow this much and still not matter.
DISTRUST = 1e6
_FLATTEST = 1e-16  # the curvature between columns that agree to eight digits; products cannot show less
_ROUNDING = 1e-27  # of the cost: the squared size of a gradient that is all rounding
_CHEAP_HESSIAN = 8  # passes
_MOST_PRODUCTS = 2_000
_SPARE_PRODUCTS = 100
_CRAWL = 0.8  # of the last gain
_MOST_CRAWLS = 6


class Step(NamedTuple):
    direction: Floats
    decrease: float  # what the quadratic model promises for the whole step
    gap: float  # the most that it promises for any step: `decrease`, more if cut short, infinite to give up
    is_proven: bool = False  # the gap holds for the cost itself, not only for its model
    may_stretch: bool = True

    def unproven(self, allowed: float) -> "Step":
        """A step that says nothing of the gap, and so must not end the search."""
        return self._replace(gap=self.decrease + 2 * allowed)


class Stepper(Protocol):
    def step(self, point: Point, allowed: float, damping: float) -> Step:
        """`allowed` is the gap at which the search ends, so no more accuracy than that is of use."""


def forcing(decrease: float, point: Point) -> float:
    """The share of its residual that a solve may leave. Less as the optimum nears, which keeps Newton's speed."""
    return min(0.1, math.sqrt(decrease / (abs(point.value) or 1)))


def hidden_gain(residual_size: float, point: Point) -> float:
    """What a residual has left to give if it all lies between nearly equal columns."""
    return max(residual_size - _ROUNDING * abs(point.value), 0.0) / _FLATTEST


def factored_step(factor: Floats, gradient: Floats) -> Step:
    """With a root of the inverse Hessian."""
    whitened = gradient @ factor
    decrease = inner(whitened, whitened) / 2
    return Step(-factor @ whitened, decrease, decrease)


class Patience:
    """Ends a search after several solves that ran to their limit, each gaining nearly as much as the one before."""

    def __init__(self) -> None:
        self._crawls, self._last_gain = 0, math.inf

    def cut_short(self, step: Step) -> Step:
        self._crawls += step.decrease > _CRAWL * self._last_gain
        self._last_gain = step.decrease
        return step if self._crawls < _MOST_CRAWLS else step._replace(gap=math.inf)


class SmoothStepper:
    """Rents Hessian products until they have cost as much as a factor would, and then buys the factor.

    That never costs more than twice the better choice. An old factor goes on serving as the preconditioner.
    """

    def __init__(self, problem: Problem, always_factor: bool = False, factor: Floats | None = None) -> None:
        self._problem, self._factor = problem, factor
        self._price = 0.0 if always_factor and problem.hessian_price < math.inf else problem.hessian_price
        self._is_slow = self._price > _CHEAP_HESSIAN
        self._rent_paid, self._spare_products, self._patience = 0, _SPARE_PRODUCTS, Patience()
        self._flattest = _flattest_curvature(problem)

    def step(self, point: Point, allowed: float, damping: float) -> Step:
        gradient = point.gradient
        if self._problem.has_unit_hessian:
            decrease = inner(gradient, gradient) / 2
            return Step(-gradient, decrease, decrease, is_proven=True)
        if self._is_slow and (bound := self.bound(gradient)) <= allowed:
            return Step(np.zeros_like(gradient), 0.0, bound, is_proven=True)
        hessian = self._problem.hessian(point.x)
        is_cheap = not self._is_slow if self._factor is None else self._price <= 1
        if not is_cheap and (step := self._iterate(hessian, point, allowed, damping)):
            return step
        self._factor, self._rent_paid = inverse_root(hessian.matrix(), damping), 0
        return factored_step(self._factor, gradient)

    def bound(self, residual: Floats) -> float:
        """An L2 penalty is a floor under the curvature, and so a ceiling over the gap."""
        return math.inf if self._flattest is None else inner(residual, residual / self._flattest) / 2

    def _preconditioner(self, hessian: Hessian, damping: float) -> Operator:
        if (factor := self._factor) is not None:
            return lambda residual: factor @ (residual @ factor)
        diagonal = hessian.preconditioner() + damping
        return lambda residual: residual / diagonal

    def _iterate(self, hessian: Hessian, point: Point, allowed: float, damping: float) -> Step | None:
        """None when it is time to buy."""
        times = (lambda vector: hessian.times(vector) + damping * vector) if damping else hessian.times
        iterates = conjugate_gradients(times, self._preconditioner(hessian, damping), -point.gradient)
        first = next(iterates).residual_size
        if first / 2 <= allowed and not self._is_slow:
            return None
        step = Step(np.zeros_like(point.x), 0.0, 0.0)
        for products, progress in enumerate(iterates, 1):
            self._rent_paid, self._spare_products = self._rent_paid + 1, self._spare_products + 1
            solution, residual, decrease, size = progress
            remainder = min(self.bound(residual), DISTRUST * size)
            step = Step(solution, decrease, decrease + remainder)
            if step.gap <= allowed:
                return self._confirmed(step, chain([progress], iterates), point, allowed)
            if remainder <= allowed / 2:
                break
            if products == _MOST_PRODUCTS:
                return self._patience.cut_short(step)
            # A quadratic cost is its own model, and a new step would only make the solve start again.
            is_rough_enough = decrease > allowed and size <= first * forcing(decrease, point)
            if is_rough_enough and not self._problem.objective.loss.is_quadratic:
                break
            if self._rent_paid > self._price:
                return None
        return step

    def _confirmed(self, step: Step, iterates: Iterator[Progress], point: Point, allowed: float) -> Step:
        """More may hide between nearly equal columns, so the solve goes on. Each earlier product earns it one more,
        and no further: rows that have gone flat look the same, take far longer to rule out, and have little to give."""
        for solution, residual, decrease, size in iterates:
            step = Step(solution, decrease, max(step.gap, decrease))
            if not self._spare_products or min(self.bound(residual), hidden_gain(size, point)) <= allowed:
                break
            self._spare_products -= 1
        return step


def _flattest_curvature(problem: Problem) -> Floats | None:
    coordinates, objective = problem.coordinates, problem.objective
    if not (isinstance(coordinates, Scaled) and objective.penalty.strength.l2 and objective.loss.is_likelihood):
        return None
    floors = np.where(coordinates.scales > 0, objective.penalty.l2 * coordinates.scales**2 / problem.cost_scale, 1.0)
    # The intercept has no penalty. Every row bears on it, so it is taken to be no flatter than the flattest feature.
    as_a_feature = objective.penalty.l2.max() * coordinates.scales[0] ** 2 / problem.cost_scale
    floors[0] = floors[1:].min(initial=as_a_feature) if objective.free[0] else 1.0
    return np.repeat(floors, objective.scores_per_row) if floors.all() else None
