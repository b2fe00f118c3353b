"""What a solver sees: a function of one flat vector x, with derivatives, that counts its own use."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, along_rows, inner, same
from mlfit.matrices.block import Block
from mlfit.objective.coordinates import Coordinates, Scaled, Whitened
from mlfit.objective.cost_model import hessian_price
from mlfit.objective.objective import Objective


class Point(NamedTuple):
    x: Floats
    value: float  # scaled, with any L1 penalty
    gradient: Floats  # of the smooth part


@dataclass
class Usage:
    evaluations: int = 0
    gradient_evaluations: int = 0
    passes: float = 0.0


class Problem:
    def __init__(self, objective: Objective, coordinates: Coordinates) -> None:
        self.objective, self.coordinates = objective, coordinates
        self.shape = (coordinates.size, *objective.loss.score_shape)
        self.size = math.prod(self.shape)
        self.cost_scale = coordinates.cost_scale
        self.usage = Usage()
        self.before_pass: Callable[[], None] = lambda: None
        self._last: Point | None = None

    @cached_property
    def sample(self) -> "Problem | None":
        return Problem(self.objective.sample, self.coordinates) if self.objective.sample else None

    def theta(self, x: Floats) -> Floats:
        return self.coordinates.to_theta(x.reshape(self.shape))

    def locate(self, theta: Floats) -> Floats:
        return self.coordinates.from_theta(theta).ravel()

    def pull_back(self, gradient: Floats) -> Floats:
        pulled = self.coordinates.pull_back(gradient).ravel()
        pulled /= self.cost_scale
        return pulled

    @cached_property
    def l1(self) -> Floats | None:
        """The L1 penalty is l1 . |x|."""
        if not self.objective.penalty.strength.l1:
            return None
        assert isinstance(self.coordinates, Scaled)
        weights = self.objective.penalty.l1 * self.coordinates.scales / self.cost_scale
        return np.repeat(weights, self.objective.scores_per_row)

    def count_pass(self, share: float = 1.0) -> None:
        self.before_pass()
        self.usage.passes += share

    def remembered(self, x: Floats) -> Point | None:
        return self._last if self._last is not None and same(self._last.x, x) else None

    def at(self, x: Floats) -> Point:
        """The point keeps x, which must not be changed afterwards."""
        if (point := self.remembered(x)) is None:
            self.count_pass()
            self.usage.evaluations += 1
            self.usage.gradient_evaluations += 1
            cost, gradient = self.objective.cost_and_gradient(self.theta(x))
            point = self._last = Point(x, self._scaled(cost), self.pull_back(gradient))
        return point

    def value(self, x: Floats) -> float:
        self.count_pass()
        self.usage.evaluations += 1
        return self._scaled(self.objective.cost(self.theta(x)))

    def _scaled(self, cost: float) -> float:
        return math.inf if math.isnan(cost) else cost / self.cost_scale

    def batch_gradient(self, batch: Block, x: Floats) -> Floats:
        self.count_pass(batch.rows / self.objective.design.rows)
        self.usage.gradient_evaluations += 1
        return self.pull_back(self.objective.batch_gradient(batch, self.theta(x)))

    def batch_curvature(self, batch: Block, direction: Floats) -> float:
        bend = self.objective.batch_curvature(batch, self.theta(direction)) / self.cost_scale
        return bend / (inner(direction, direction) or 1.0)

    def hessian(self, x: Floats, saturation: float | None = None) -> "Hessian":
        return Hessian(self, x, saturation)

    @property
    def has_unit_hessian(self) -> bool:
        return self.objective.loss.is_quadratic and isinstance(self.coordinates, Whitened)

    @cached_property
    def hessian_price(self) -> float:
        return hessian_price(self.objective, self.objective.scores_per_row)


class Hessian:
    """The smooth part's second derivatives at one x. Nothing is computed until it is asked for."""

    def __init__(self, problem: Problem, x: Floats, saturation: float | None) -> None:
        self._problem, self._objective = problem, problem.objective
        self._curvature_of = problem.objective.curvature_at(problem.theta(x), saturation)

    def times(self, vector: Floats) -> Floats:
        problem = self._problem
        problem.count_pass()
        return problem.pull_back(self._objective.hessian_times(self._curvature_of, problem.theta(vector)))

    def preconditioner(self) -> Floats:
        """A diagonal to divide by. In whitened coordinates the identity is one already."""
        problem, objective = self._problem, self._objective
        if not isinstance(problem.coordinates, Scaled):
            return np.ones(problem.size)
        problem.count_pass()
        diagonal, intercept_row = objective.hessian_edge(self._curvature_of)
        diagonal = problem.coordinates.diagonal(diagonal, intercept_row)
        if problem.l1 is None:
            # When few rows are still curved, most directions have the penalty's curvature exactly.
            # Conjugate gradients take all of those in one step, unless a diagonal spreads them out.
            curved_rows = objective.design.rows * intercept_row[0].mean() / objective.origin.curvature
            say = float(np.clip(curved_rows / objective.design.size, 0.03, 1))
            ridge = objective.penalty.l2 * problem.coordinates.scales**2
            diagonal = say * diagonal + (1 - say) * along_rows(ridge, diagonal)
        return np.maximum(diagonal.ravel() / problem.cost_scale, 1e-30)

    def matrix(self) -> Floats:
        """Directions that change nothing get a curvature of 1, so that only real flatness is singular."""
        problem, coordinates, scores = (self._problem, self._problem.coordinates, self._objective.scores_per_row)
        if problem.has_unit_hessian:
            return np.eye(problem.size)
        problem.count_pass()
        is_delicate = isinstance(coordinates, Whitened) and coordinates.whitening.is_delicate
        basis = coordinates.to_theta(np.eye(coordinates.size)) if is_delicate else None
        matrix = np.empty((coordinates.size, scores, coordinates.size, scores))
        for (first, second), square in self._objective.hessian(self._curvature_of, basis).items():
            square = square if is_delicate else coordinates.pull_back(coordinates.pull_back(square).T)
            matrix[:, first, :, second] = matrix[:, second, :, first] = square / problem.cost_scale
        if scores > 1:
            is_penalised = not self._objective.penalty.strength.is_zero
            shared = np.arange(int(self._objective.free[0]) if is_penalised else coordinates.size)
            matrix[shared, :, shared, :] += 1 / scores
        if isinstance(coordinates, Scaled):
            held = np.flatnonzero(coordinates.scales == 0)
            matrix[held, :, held, :] = np.eye(scores)
        return matrix.reshape(problem.size, problem.size)
