"""Limited-memory BFGS steps, for a wide model. Each costs one pass, where a Newton step costs many."""

import math
from functools import partial

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.objective.problem import Problem
from mlfit.solvers.newton.conjugate import Operator, preconditioner
from mlfit.solvers.newton.line_search import COST_ROUNDING
from mlfit.solvers.newton.model import Model, Step, Stepper, zero_step
from mlfit.solvers.newton.residual import ResidualBound, shortest_subgradient
from mlfit.solvers.newton.secants import Secants

# An easy problem is over in tens of steps, and on a hard one Newton's steps do better. Not with many classes,
# where rows swing between right and wrong so often that no Hessian holds for the length of its step.
_STEPS, _PAIRS, _PAIRS_WITH_MANY_CLASSES = 150, 5, 8
_FIRST_LENGTH = 0.5  # the second step makes up for a short first one, but one that is too long wastes its pass
_EXHAUSTED = 1e-4  # of the allowance: steps that promise less would take thousands to matter


class QuasiNewtonStepper:
    """The secants only suggest a direction, so single precision is enough for them.

    They cannot say how far off the optimum is: the penalty's bound does, or in the end the steps of `newton`.
    """

    def __init__(self, problem: Problem, newton: Stepper) -> None:
        self._l1, self._means = problem.l1, problem.uncentred_means
        self._newton, self._bound = newton, ResidualBound(problem)
        self._precondition = preconditioner(np.broadcast_to(np.float32(1), problem.size), self._means)
        self._steps_left = math.inf if problem.loss.score_shape else _STEPS
        pairs = _PAIRS_WITH_MANY_CLASSES if problem.loss.score_shape else _PAIRS
        self._secants: Secants | None = Secants(pairs, problem.size, np.float32)

    def step(self, model: Model, allowed: float, damping: float) -> Step:
        if self._secants and self._steps_left > 0:
            point = model.point
            slope = shortest_subgradient(point.x, point.gradient, self._l1)
            if (remainder := self._bound.by_penalty(point.x, slope, point.value)) <= allowed:
                self._secants = None
                return zero_step(model, remainder)
            self._secants.visit(point)
            direction = self._direction(self._secants, point.x, slope)
            decrease = -inner(slope, direction) / 2
            if decrease > max(_EXHAUSTED * allowed, COST_ROUNDING * point.value):
                self._steps_left -= 1
                return Step(direction, decrease, may_stretch=False)
        self._secants = None
        return self._newton.step(model, allowed, damping)

    def _direction(self, secants: Secants, x: Floats, slope: Floats) -> Floats:
        """Under an L1 penalty it keeps the signs of x, as in Andrew and Gao's OWL-QN (2007)."""
        if self._l1 is None:
            return secants.direction(slope, partial(_scaled, self._precondition, secants.newest))
        signs, is_smooth = np.sign(np.where(x != 0, x, -slope)), self._l1 == 0
        precondition = preconditioner(((signs != 0) | is_smooth).astype(np.float32), self._means)
        direction = secants.direction(slope, partial(_scaled, precondition, secants.newest))
        return np.where(((x + direction) * signs > 0) | is_smooth, direction, -x)


def _scaled(precondition: Operator, newest: tuple[Floats, Floats] | None, vector: Floats) -> Floats:
    """To the newest pair's curvature (Nocedal and Wright, Numerical Optimization, equation 7.20)."""
    if newest is None:
        vector *= _FIRST_LENGTH
    else:
        move, change = newest
        vector *= inner(move, change) / (inner(change, precondition(change)) or math.inf)
    return precondition(vector)
