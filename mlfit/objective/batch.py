"""A problem as one batch of its rows sees it."""

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.matrices.block import Block, with_intercept
from mlfit.objective.penalty import shrink
from mlfit.objective.problem import Problem


class Batch:
    """It takes and gives only the part of x that it can move, which here is all of it."""

    def __init__(self, problem: Problem, block: Block, l2: Floats | None = None) -> None:
        """Given the L2 penalty as l2 . x^2 / 2, `step` takes it as a proximal step, which is stable at any rate."""
        design = problem.objective.design
        self.rows, self.l1, self._l2 = block.rows, problem.l1, l2
        self.chances: Floats | float = 1.0  # that a batch moves each of these coefficients
        self._problem, self._block, self._coordinates = problem, block, problem.coordinates
        self._unit = problem.cost_scale * block.rows * design.weight / design.rows  # so that estimates are unbiased
        self._scores: Floats = np.empty(0)  # and the weighted slopes, where the last gradient was taken
        self._slopes: Floats = np.empty(0)

    def part_of(self, x: Floats) -> Floats:
        return x

    def put(self, part: Floats, x: Floats) -> None:
        x[:] = part

    def gradient(self, x: Floats) -> Floats:
        """An unbiased estimate of the smooth part's."""
        return self._gradient(self._slopes_at(x), x)

    def gradient_change(self, before: Floats, x: Floats) -> Floats:
        """gradient(x) - gradient(before), with one product fewer."""
        earlier = self._slopes_at(before)
        return self._gradient(self._slopes_at(x) - earlier, x - before)

    def rates(self, rate: float) -> Floats | float:
        """(x - rate g) / (1 + rate l2) is a step at this rate along g + l2 x."""
        return rate if self._l2 is None else 1 / (1 / rate + self._l2)

    def step(self, x: Floats, gradient: Floats, rate: float) -> Floats:
        rates = self.rates(rate)
        moved = x - rates * gradient
        return moved if self.l1 is None else shrink(moved, rates * self.l1)

    def curvature_along(self, move: Floats) -> float:
        """move . (the gradient's change over that move), from where the last gradient was taken.

        That is move' H move for the mean Hessian on the way, so it holds for a loss that curves without bound.
        It leaves out a penalty that `step` takes as proximal.
        """
        block, objective, direction = self._block, self._problem.objective, self._theta(move)
        change = block.times(direction)
        slopes = objective.loss.values_and_slopes(self._scores + change, block.target)[1]
        curvature = inner(block.weighted(slopes) - self._slopes, change) / self._unit
        if self._l2 is None and objective.penalty.strength.l2:
            curvature += inner(objective.penalty.gradient(direction), direction) / self._problem.cost_scale
        return curvature

    def _theta(self, x: Floats) -> Floats:
        return self._coordinates.to_theta(x.reshape(-1, *self._problem.shape[1:]))

    def _slopes_at(self, x: Floats) -> Floats:
        problem, block = self._problem, self._block
        problem.count_pass(block.rows / problem.objective.design.rows)
        problem.usage.gradient_evaluations += 1
        self._scores = block.scores(self._theta(x))
        self._slopes = block.weighted(problem.objective.loss.values_and_slopes(self._scores, block.target)[1])
        return self._slopes

    def _gradient(self, slopes: Floats, x: Floats) -> Floats:
        penalty = self._problem.objective.penalty
        gradient = self._coordinates.pull_back(with_intercept(*self._block.correlate(slopes / self._unit))).ravel()
        if self._l2 is not None:
            gradient += self._l2 * x
        elif penalty.strength.l2:
            gradient += self._problem.pull_back(penalty.gradient(self._theta(x)))
        return gradient
