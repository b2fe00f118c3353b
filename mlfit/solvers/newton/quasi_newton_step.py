"""Limited-memory BFGS steps, for a wide model. Each costs one pass, where a Newton step costs many."""

import math
from functools import partial

import numpy as np

from mlfit.arrays import Floats, Mask, inner
from mlfit.objective.problem import Problem
from mlfit.solvers.newton.conjugate import Operator
from mlfit.solvers.newton.model import Model, Step, Stepper, zero_step
from mlfit.solvers.newton.residual import ResidualBound, shortest_subgradient
from mlfit.solvers.newton.secants import Secants

# An easy problem is over in 25 steps, and on a hard one Newton's steps do better. Not with many classes,
# where rows swing between right and wrong so often that no Hessian holds for the length of its step.
_STEPS, _PAIRS, _PAIRS_WITH_MANY_CLASSES = 25, 5, 8
_FIRST_LENGTH = 0.5  # the second step makes up for a short first one, but one that is too long wastes its pass
_EXHAUSTED = 1e-4  # of the allowance: steps that promise less would take thousands to matter
_LEAST_VARIANCE = 0.01  # of a mean square: a constant column has none


class QuasiNewtonStepper:
    """The secants only suggest a direction, so single precision is enough for them.

    They cannot say how far off the optimum is: the penalty's bound does, or in the end the steps of `newton`.
    """

    def __init__(self, problem: Problem, newton: Stepper) -> None:
        self._l1, self._means = problem.l1, problem.uncentred_means
        self._newton, self._bound, self._precondition = newton, ResidualBound(problem), _preconditioner(self._means)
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
            if (decrease := -inner(slope, direction) / 2) > _EXHAUSTED * allowed:
                self._steps_left -= 1
                return Step(direction, decrease, may_stretch=False)
        self._secants = None
        return self._newton.step(model, allowed, damping)

    def _direction(self, secants: Secants, x: Floats, slope: Floats) -> Floats:
        """Under an L1 penalty it keeps the signs of x, as in Andrew and Gao's OWL-QN (2007)."""
        if self._l1 is None:
            return secants.direction(slope, partial(_scaled, self._precondition, secants.newest))
        signs, is_smooth = np.sign(np.where(x != 0, x, -slope)), self._l1 == 0
        precondition = _on_free(self._means, (signs != 0) | is_smooth)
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


def _on_free(means: Floats | None, free: Mask) -> Operator:
    precondition = _preconditioner(None if means is None else means * free.reshape(len(means), -1))
    return lambda vector: precondition(vector * free)


def _preconditioner(means: Floats | None) -> Operator:
    """Columns with a mean square of 1 and means w have a Hessian of about diag(1 - w^2) + w w', for each score.

    This is its inverse, by Sherman and Morrison's formula.
    """
    if means is None:
        return lambda vector: vector
    variances = np.maximum(1 - means**2, _LEAST_VARIANCE).astype(np.float32)
    ratios = (means / variances / np.sqrt(1 + (means**2 / variances).sum(axis=0))).astype(np.float32)

    def inverse(vector: Floats) -> Floats:
        rows = vector.reshape(len(ratios), -1)
        return (rows / variances - ratios * np.einsum("ij,ij->j", ratios, rows)).ravel()

    return inverse
