"""Limited-memory BFGS steps, for a wide model. Each costs one pass, where a Newton step costs many."""

import math

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.objective.problem import Point, Problem
from mlfit.solvers.newton.model import Model, Step
from mlfit.solvers.newton.newton_step import SmoothStepper

_PAIRS = 8  # Nocedal and Wright, Numerical Optimization, section 7.2, find 3 to 20 enough
_EXHAUSTED = 1e-4  # of the allowance: steps that promise less would take thousands to matter
# An easy problem is over by then, and on a hard one Newton's steps do better. Not with many classes,
# where rows swing between right and wrong so often that no Hessian holds for the length of its step.
_STEPS_WITH_TWO_CLASSES = 25


class QuasiNewtonStepper:
    """In the compact form of Byrd, Nocedal and Schnabel, which reads the history twice for each step.

    The history only suggests a direction, so single precision is enough, and halves that reading.
    It cannot say how far off the optimum is: the penalty's bound does, or in the end Newton's step.
    """

    def __init__(self, problem: Problem) -> None:
        self._newton, self._means = SmoothStepper(problem), problem.uncentred_means
        self._history = np.zeros((_PAIRS, 2, problem.size), np.float32)  # moves, and changes in the gradient
        self._move_by_turn, self._turn_by_turn = np.zeros((_PAIRS, _PAIRS)), np.zeros((_PAIRS, _PAIRS))
        self._order: list[int] = []  # oldest first
        self._last: tuple[Point, Floats] | None = None
        self._steps_left = _STEPS_WITH_TWO_CLASSES if not problem.loss.score_shape else math.inf

    def step(self, model: Model, allowed: float, damping: float) -> Step:
        point = model.point
        if self._steps_left > 0 and self._newton.bound.by_ridge(point.gradient) > allowed:
            direction = self._deflated(self._direction(self._in_deflated(point)))
            decrease = -inner(point.gradient, direction) / 2
            if decrease > _EXHAUSTED * allowed:
                self._steps_left -= 1
                return Step(direction, decrease, may_stretch=False)
        self._steps_left = 0
        return self._newton.step(model, allowed, damping)

    def _deflated(self, vector: Floats, power: float = -1 / 2) -> Floats:
        """Times (I + w w') to this power, where the Hessian is about I + w w' for want of an intercept."""
        if (means := self._means) is None:
            return vector
        size, rows = inner(means, means), vector.reshape(len(means), -1)
        return (rows + np.outer(means, means @ rows * (((1 + size) ** power - 1) / size))).ravel()

    def _in_deflated(self, point: Point) -> Point:
        return point._replace(x=self._deflated(point.x, 1 / 2), gradient=self._deflated(point.gradient))

    def _direction(self, point: Point) -> Floats:
        rows = self._history.reshape(2 * _PAIRS, -1)
        if self._last:
            self._remember(self._last[0], point)
        along = (rows @ point.gradient.astype(np.float32)).astype(float).reshape(_PAIRS, 2)
        if self._last:
            # Each older row's product with the new turn is the change in its product with the gradient.
            slot, change = self._order[-1], along - self._last[1]
            change[slot] = self._history[slot] @ self._history[slot, 1]
            self._move_by_turn[:, slot] = change[:, 0]
            self._turn_by_turn[:, slot] = self._turn_by_turn[slot] = change[:, 1]
        self._last = point, along
        order = self._order
        if not order or self._move_by_turn[order[-1], order[-1]] <= 0:
            order.clear()
            return -point.gradient
        upper = np.triu(self._move_by_turn[np.ix_(order, order)])
        turns = self._turn_by_turn[np.ix_(order, order)]
        scale = upper[-1, -1] / turns[-1, -1]
        first = np.linalg.solve(upper, along[order, 0])
        second = np.linalg.solve(upper.T, upper.diagonal() * first + scale * (turns @ first - along[order, 1]))
        weights = np.zeros((_PAIRS, 2), np.float32)
        weights[order] = np.column_stack([-second, scale * first])
        direction = -scale * point.gradient
        direction += weights.ravel() @ rows
        return direction

    def _remember(self, before: Point, after: Point) -> None:
        slot = self._order.pop(0) if len(self._order) == _PAIRS else len(self._order)
        self._order.append(slot)
        np.subtract(after.x, before.x, out=self._history[slot, 0], casting="same_kind")
        np.subtract(after.gradient, before.gradient, out=self._history[slot, 1], casting="same_kind")
