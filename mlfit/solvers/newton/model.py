"""The quadratic model of the cost about a point, and the steps that are taken on it."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from mlfit.arrays import Floats
from mlfit.objective.hessian import Hessian
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton.conjugate import Operator


class Model(NamedTuple):
    point: Point  # whose gradient, like the Hessian, is without the rows that are set aside
    hessian: Hessian
    set_aside: float = 0.0  # their loss

    @staticmethod
    def at(problem: Problem, point: Point) -> "Model":
        return Model(point, problem.hessian(point.x))

    @property
    def is_whole(self) -> bool:
        return not self.hessian.rejected

    def rejecting(self, direction: Floats) -> "Model":
        """Without the flat rows that overshoot along this change of theta."""
        problem = self.hessian.problem
        hessian = Hessian(problem, self.point.x, (*self.hessian.rejected, direction))
        problem.count_pass()
        loss, gradient = problem.objective.set_aside(hessian.expansion)
        point = self.point._replace(gradient=problem.pull_back(gradient), theta_gradient=gradient)
        return Model(point, hessian, loss / problem.cost_scale)


class Minimum(NamedTuple):
    """What a stepper takes for the minimum of a model that has, in every row, at most the loss's curvature."""

    hessian: Hessian
    direction: Floats
    decrease: float
    remainder: float = 0.0  # what the solve's residual is expected to add to the gap
    precondition: Operator | None = None  # by which that residual is measured; None if there is only rounding
    share: float = 1.0  # the Hessian is a sample's, times this
    intercept_slopes: Floats | None = None  # of the model there, if the solve knows them

    @property
    def expected_gap(self) -> float:
        return gap_for(self.decrease) + self.remainder


def gap_for(decrease: float) -> float:
    """The bound is decrease + 3/2 d'Hd, and at a model's minimum d'Hd is at most twice the decrease."""
    return 4 * decrease


class Step(NamedTuple):
    direction: Floats
    decrease: float  # what the model promises for it
    minimum: Minimum | None = None
    may_stretch: bool = True
    is_hopeless: bool = False

    @staticmethod
    def to(minimum: Minimum) -> "Step":
        return Step(minimum.direction, minimum.decrease, minimum)

    @property
    def expected_gap(self) -> float:
        return math.inf if self.minimum is None else self.minimum.expected_gap


class Stepper(Protocol):
    def step(self, model: Model, allowed: float, damping: float) -> Step:
        """`allowed` is the gap at which the search ends, so no more accuracy than that is of use."""


def zero_step(model: Model, remainder: float) -> Step:
    """For a point whose gradient is so small that the penalty bounds the gap by `remainder`, with no step at all."""
    gradient = model.point.gradient
    slopes = gradient[: model.hessian.problem.intercepts]
    return Step.to(Minimum(model.hessian, np.zeros_like(gradient), 0.0, remainder, np.copy, intercept_slopes=slopes))
