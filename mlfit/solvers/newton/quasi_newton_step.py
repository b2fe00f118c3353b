"""Limited-memory BFGS steps, for a wide model. Each costs one pass, where a Newton step costs many."""

import math
from functools import partial

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.objective.problem import Problem
from mlfit.solvers.newton.conjugate import Operator
from mlfit.solvers.newton.model import Model, Step
from mlfit.solvers.newton.newton_step import SmoothStepper
from mlfit.solvers.newton.secants import Secants

# An easy problem is over in 25 steps, and on a hard one Newton's steps do better. Not with many classes,
# where rows swing between right and wrong so often that no Hessian holds for the length of its step.
_STEPS, _PAIRS, _PAIRS_WITH_MANY_CLASSES = 25, 5, 8
_FIRST_LENGTH = 0.5  # the second step makes up for a short first one, but one that is too long wastes its pass
_EXHAUSTED = 1e-4  # of the allowance: steps that promise less would take thousands to matter
_LEAST_VARIANCE = 0.01  # of a mean square: a constant column has none


class QuasiNewtonStepper:
    """The secants only suggest a direction, so single precision is enough for them.

    They cannot say how far off the optimum is: the penalty's bound does, or in the end Newton's step.
    """

    def __init__(self, problem: Problem) -> None:
        self._steps_left = math.inf if problem.loss.score_shape else _STEPS
        pairs = _PAIRS_WITH_MANY_CLASSES if problem.loss.score_shape else _PAIRS
        self._newton, self._precondition = SmoothStepper(problem), _allowing_for(problem.uncentred_means)
        self._secants: Secants | None = Secants(pairs, problem.size, np.float32)

    def step(self, model: Model, allowed: float, damping: float) -> Step:
        point = model.point
        if self._secants and self._steps_left > 0 and self._newton.bound.by_ridge(point.gradient) > allowed:
            self._secants.visit(point)
            direction = self._secants.direction(point.gradient, partial(self._first_guess, self._secants.newest))
            decrease = -inner(point.gradient, direction) / 2
            if decrease > _EXHAUSTED * allowed:
                self._steps_left -= 1
                return Step(direction, decrease, may_stretch=False)
        self._secants = None
        return self._newton.step(model, allowed, damping)

    def _first_guess(self, newest: tuple[Floats, Floats] | None, vector: Floats) -> Floats:
        """Scaled to the newest pair's curvature (Nocedal and Wright, Numerical Optimization, equation 7.20)."""
        if newest is None:
            vector *= _FIRST_LENGTH
        else:
            move, change = newest
            vector *= inner(move, change) / (inner(change, self._precondition(change)) or math.inf)
        return self._precondition(vector)


def _allowing_for(means: Floats | None) -> Operator:
    """Columns with a mean square of 1 and means w have a Hessian of about diag(1 - w^2) + w w'.

    This is its inverse, by Sherman and Morrison's formula.
    """
    if means is None:
        return lambda vector: vector
    variances = np.maximum(1 - means**2, _LEAST_VARIANCE).astype(np.float32)[:, None]
    leaning = means / variances[:, 0]
    leaning = (leaning / math.sqrt(1 + inner(means, leaning))).astype(np.float32)

    def inverse(vector: Floats) -> Floats:
        rows = vector.reshape(len(leaning), -1)
        return (rows / variances - np.outer(leaning, leaning @ rows)).ravel()

    return inverse
