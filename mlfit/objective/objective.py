"""The cost J(theta) and its derivatives, each one sum over the blocks."""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mlfit.arrays import Floats, Mask, along_rows, inner
from mlfit.families.curvature import Curvature
from mlfit.families.loss import Loss
from mlfit.matrices.block import Block, with_intercept
from mlfit.matrices.factor import EPSILON
from mlfit.matrices.matrix import Dense
from mlfit.objective.design import Design
from mlfit.objective.expansion import Expansion
from mlfit.objective.penalty import Penalty

CurvatureOf = Callable[[Block], Curvature]

# A sample's Hessian is off by about 2 sqrt(coefficients / rows) (Marchenko and Pastur), which is each step's rate.
_SAMPLE_ROWS = 20_000
_SAMPLE_ROWS_PER_COEFFICIENT = 80


class Origin(NamedTuple):
    """The sizes that theta = 0 shows, in which to measure everything else."""

    cost: float
    cost_scale: float
    curvature: float  # of the parabola that falls from here, at this slope, to zero
    rounding: float  # a cost that is only the rounding of the scores


_origins: WeakKeyDictionary[Design, dict[Loss, Origin]] = WeakKeyDictionary()  # the same for every penalty


class Objective:
    """The functions sent to the blocks refer to the loss and never to self, which cannot travel to a worker."""

    def __init__(self, design: Design, loss: Loss, penalty: Penalty, free: Mask) -> None:
        self.design, self.loss, self.penalty, self.free = design, loss, penalty, free
        self.shape = (design.size, *loss.score_shape)
        self.scores_per_row = math.prod(loss.score_shape)

    @cached_property
    def origin(self) -> Origin:
        known = _origins.setdefault(self.design, {})
        if self.loss not in known:
            known[self.loss] = _measure_origin(self.design, self.loss)
        return known[self.loss]

    @cached_property
    def sample(self) -> "Objective | None":
        """The same cost on a few of the rows, where there are so many that its optimum is a good start."""
        enough = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_COEFFICIENT * math.prod(self.shape))
        if (fraction := self.design.rows // enough) < 4 or self.loss.is_quadratic:
            return None
        return Objective(self.design.sample(min(fraction, 32)), self.loss, self.penalty, self.free)

    @property
    def separated_below(self) -> float:
        """A cost so low that every row must be on its own side of zero, by theta alone."""
        if not self.penalty.strength.is_zero or self.design.has_offset:
            return -math.inf
        return self.loss.separating_loss * self.design.lightest / self.design.weight

    def cost(self, theta: Floats) -> float:
        loss = self.loss
        total = self.design.blocks.sum(
            lambda block: block.weighted(loss.values(block.scores(theta), block.target)).sum()
        )
        return float(total) / self.design.weight + self.penalty.value(theta)

    def cost_and_gradient(self, theta: Floats) -> tuple[float, Floats]:
        loss = self.loss
        total, intercept, features = self.design.blocks.sum(lambda block: _loss_and_gradient(loss, block, theta))
        cost = float(total) / self.design.weight + self.penalty.value(theta)
        return cost, self.penalised(intercept, features, theta)

    def penalised(self, intercept: Floats, features: Floats, theta: Floats) -> Floats:
        """Sums over all the rows, as a mean with the L2 penalty's gradient."""
        result = with_intercept(intercept, features)
        result /= self.design.weight
        if self.penalty.strength.l2:
            result += self.penalty.gradient(theta)
        return result

    def hessian_times(self, curvature_of: CurvatureOf, vector: Floats) -> Floats:
        intercept, features = self.design.blocks.sum(
            lambda block: block.correlate(curvature_of(block).times(block.times(vector)))
        )
        return self.penalised(intercept, features, vector)

    def hessian_edge(self, curvature_of: CurvatureOf) -> tuple[Floats, Floats]:
        """The Hessian's diagonal, and its row for the intercept."""
        corner, linear, squares = self.design.blocks.sum(lambda block: block.edge(curvature_of(block).diagonal()))
        diagonal = with_intercept(corner, squares) / self.design.weight
        return diagonal + along_rows(self.penalty.l2, diagonal), with_intercept(corner, linear) / self.design.weight

    def hessian(self, curvature_of: CurvatureOf, basis: Floats | None = None) -> dict[tuple[int, int], Floats]:
        """The square for each pair of a row's scores. With a basis B it is B' H B, computed from X B."""
        if self.loss.is_quadratic and basis is None:
            return {(0, 0): self.design.gram + np.diag(self.penalty.l2)}
        pairs = list(combinations_with_replacement(range(self.scores_per_row), 2))

        def grams(block: Block) -> Floats:
            curvature = curvature_of(block)
            gram = block.gram if basis is None else Dense(block.times(basis).T).gram
            return np.array([gram(np.abs(curvature.between(*pair))) for pair in pairs])

        ridge = np.diag(self.penalty.l2) if basis is None else basis.T @ self.penalty.gradient(basis)
        squares = self.design.blocks.sum(grams) / self.design.weight
        return {
            pair: square + ridge if pair[0] == pair[1] else -square for pair, square in zip(pairs, squares, strict=True)
        }

    def flat_hessian(self, curvature_of: CurvatureOf) -> Floats:
        """One square matrix, for a flattened theta."""
        squares, size, scores = self.hessian(curvature_of), self.design.size, self.scores_per_row
        if scores == 1:
            return squares[0, 0]
        matrix = np.empty((size, scores, size, scores))
        for (first, second), square in squares.items():
            matrix[:, first, :, second] = matrix[:, second, :, first] = square
        return matrix.reshape(size * scores, -1)

    def set_aside(self, expansion: Expansion) -> tuple[float, Floats]:
        """The cost of the rows that the expansion sets aside, and the gradient without them."""
        loss, intercept, features = self.design.blocks.sum(
            lambda block: (expansion.loss_set_aside(block), *block.correlate(expansion.terms(block).slopes))
        )
        return loss / self.design.weight, self.penalised(intercept, features, expansion.theta)

    def reported(self, theta: Floats) -> Floats:
        """Theta as users see it."""
        theta = self.reported_change(theta)
        theta[0] += self.design.start
        return theta

    def reported_change(self, direction: Floats) -> Floats:
        is_penalised = not self.penalty.strength.is_zero
        return self.loss.identified(self.design.uncentred(direction), is_penalised) + 0.0  # no -0


def _measure_origin(design: Design, loss: Loss) -> Origin:
    zero = np.zeros((design.size, *loss.score_shape))

    def sums(block: Block) -> tuple[float, ...]:
        z = block.scores(zero)
        values, slopes = loss.values_and_slopes(z, block.target)
        rounding = (
            0.0 if block.offset is None else inner(loss.curvature(z, block.target, block.weights).diagonal(), z * z)
        )
        return *(block.weighted(part).sum() for part in (values, np.abs(values), slopes**2)), rounding

    cost, size, slope_squares, rounding = (float(total) / design.weight for total in design.blocks.sum(sums))
    scale = 2 * size or 1.0
    curvature = slope_squares / scale / math.sqrt(math.prod(loss.score_shape))
    return Origin(cost, scale, 1.0 if loss.is_quadratic else curvature or 1.0, (4 * EPSILON) ** 2 * rounding)


def _loss_and_gradient(loss: Loss, block: Block, theta: Floats) -> tuple[float, Floats, Floats]:
    values, slopes = loss.values_and_slopes(block.scores(theta), block.target)
    return block.weighted(values).sum(), *block.correlate(block.weighted(slopes))
