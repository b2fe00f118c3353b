"""The smooth part's second derivatives at one point, in a problem's coordinates."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mlfit.arrays import Floats, Mask, along_rows
from mlfit.matrices.block import Block, with_intercept
from mlfit.matrices.factor import EPSILON, inverse_root
from mlfit.matrices.matrix import Dense
from mlfit.objective.coordinates import Scaled, Whitened
from mlfit.objective.expansion import Expansion, RowTest
from mlfit.objective.hessian_root import Root, hessian_root

if TYPE_CHECKING:
    from mlfit.objective.problem import Problem

_STEP_DIGITS = 5  # Newton's method then gains five digits a step, and its decrement is right to as many
_LEAST_DATA_WEIGHT = 0.03  # by trial, on word counts and tf-idf


class Hessian:
    """Nothing is computed until it is asked for."""

    def __init__(self, problem: "Problem", x: Floats, rejected: tuple[Floats, ...] = ()) -> None:
        """It leaves out the flat rows that overshoot along the `rejected` changes of theta."""
        self.problem, self.rejected, self._x, self._objective = problem, rejected, x, problem.objective
        self._corner: Floats | None = None  # of the matrix in theta, once a pass has shown it

    @cached_property
    def expansion(self) -> Expansion:
        loss = self._objective.loss
        return Expansion(loss.exact if self.rejected else loss, self.problem.theta(self._x), self.rejected)

    def times(self, vector: Floats) -> Floats:
        problem = self.problem
        problem.count_pass()
        return problem.pull_back(self._objective.hessian_times(self.expansion.curvature, problem.theta(vector)))

    def test(self, direction: Floats) -> RowTest:
        """Whether the loss bears out, for each row, the slope that a step predicts. A quadratic one always does."""
        if self.problem.loss.is_quadratic:
            return RowTest(0, 0, 0.0)
        self.problem.count_pass()
        expansion, change = self.expansion, self.problem.theta(direction)
        return RowTest.of(
            self._objective.design.blocks.collect(lambda block: expansion.test(block, block.times(change))[0])
        )

    def test_and_times(self, direction: Floats) -> tuple[RowTest, Floats]:
        problem, expansion, change = self.problem, self.expansion, self.problem.theta(direction)
        if problem.loss.is_quadratic:
            return self.test(direction), self.times(direction)

        def sums(block: Block) -> tuple[list[RowTest], Floats, Floats]:
            moves = block.times(change)
            rows, curvature = expansion.test(block, moves)
            return [rows], *block.correlate(curvature.times(moves))

        problem.count_pass()
        rows, intercept, features = self._objective.design.blocks.sum(sums)
        return RowTest.of(rows), problem.pull_back(self._objective.penalised(intercept, features, change))

    def of_intercepts(self) -> Floats:
        """Their square of the matrix. It needs the scores, and no product with the transpose."""
        problem, design, curvature = self.problem, self._objective.design, self.expansion.curvature
        if self._corner is None:
            problem.count_pass(0.5)
            self._corner = design.blocks.sum(lambda block: curvature(block).total()) / design.weight
        scale = problem.coordinates.to_theta(np.eye(1, problem.shape[0])[0])[0]
        return self._corner * (scale**2 / problem.cost_scale)

    def outliers_share_rows(self) -> bool:
        """Whether rows that are outlying in several columns leave those columns equal to four digits."""
        design, curvature = self._objective.design, self.expansion.curvature
        if len(positions := design.outliers.positions) < 2:
            return False
        selector = np.zeros((design.size, len(positions)))
        selector[positions, np.arange(len(positions))] = 1

        def grams(block: Block) -> Floats:
            columns = Dense(block.times(selector).T)
            return np.array([columns.gram(weights) for weights in np.atleast_2d(curvature(block).diagonal().T)])

        self.problem.count_pass()
        return any(_is_nearly_singular(gram) for gram in design.blocks.sum(grams))

    def gradient_rounding(self) -> Floats:
        """The last digit of the sum of the sizes of its terms."""
        expansion, design = self.expansion, self._objective.design
        self.problem.count_pass()
        sizes = design.blocks.sum(lambda block: block.correlate_sizes(np.abs(expansion.terms(block).slopes)))
        return np.abs(self.problem.pull_back(with_intercept(0 * sizes[0], sizes))) * (EPSILON / design.weight)

    def root(self, theta_gradient: Floats | None, fitted: Mask | None = None) -> Root:
        """In theta, and for the cost before it is scaled."""
        assert theta_gradient is not None
        self.problem.count_pass()
        fitted = self.problem.fitted if fitted is None else fitted
        return hessian_root(self._objective, self.expansion, fitted, theta_gradient, _STEP_DIGITS)

    def diagonal(self) -> Floats:
        """To precondition with, and so never zero. In whitened coordinates the identity serves."""
        problem, objective = self.problem, self._objective
        if not isinstance(problem.coordinates, Scaled):
            return np.ones(problem.size)
        problem.count_pass()
        diagonal, intercept_row = objective.hessian_edge(self.expansion.curvature)
        self._corner = intercept_row[:1, None] if intercept_row.ndim == 1 else None
        diagonal = problem.coordinates.diagonal(diagonal, intercept_row)
        if problem.l1 is None:
            # When few rows are still curved, most directions have the penalty's curvature exactly.
            # Conjugate gradients take all of those in one step, unless a diagonal spreads them out.
            curved_rows = objective.design.rows * intercept_row[0].mean() / objective.origin.curvature
            data_weight = float(np.clip(curved_rows / objective.design.size, _LEAST_DATA_WEIGHT, 1))
            ridge = objective.penalty.l2 * problem.coordinates.scales**2
            diagonal = data_weight * diagonal + (1 - data_weight) * along_rows(ridge, diagonal)
        return np.where(diagonal > 0, diagonal / problem.cost_scale, 1.0).ravel()

    def matrix(self) -> Floats:
        """Directions that change nothing get a curvature of 1, so that only real flatness is singular."""
        problem, coordinates, scores = self.problem, self.problem.coordinates, self._objective.scores_per_row
        if problem.has_unit_hessian:
            return np.eye(problem.size)
        problem.count_pass()
        is_delicate = isinstance(coordinates, Whitened) and coordinates.whitening.is_delicate
        basis = coordinates.to_theta(np.eye(coordinates.size)) if is_delicate else None
        matrix = np.empty((coordinates.size, scores, coordinates.size, scores))
        for (first, second), square in self._objective.hessian(self.expansion.curvature, basis).items():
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


def _is_nearly_singular(gram: Floats) -> bool:
    return bool((gram.diagonal() @ np.square(inverse_root(gram)) > EPSILON**-0.5).any())
