"""The inverse of the expected information, and the directions in which the rows give none."""

import math
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Mask, inner
from mlfit.families.curvature import Curvature
from mlfit.matrices.block import Block
from mlfit.objective.expansion import FLAT, Expansion, without
from mlfit.objective.hessian_root import Root, hessian_root
from mlfit.objective.objective import Objective

_DIGITS = 7  # of a variance: up to an inflation factor of 1e7, the formed matrix serves as it is
_STATIONARY = 1e-9  # of the cost at zero: the default tolerance, which Newton's last step goes far beyond
_SEPARATING = 10 * FLAT  # the stopping rule leaves every separated row with a loss under FLAT


class Information(NamedTuple):
    """Thetas along a last axis."""

    root: Floats  # their outer products add up to the inverse
    flats: Floats  # theta could go on growing along these
    is_accurate: bool


class _Expected(Expansion):
    def _curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return self.loss.information(z, y, weights)


class _Unsaturated(_Expected):
    """Without the rows that may be separated."""

    def kept(self, block: Block) -> tuple[Floats, Floats | None]:
        z = block.scores(self.theta)
        return without(self.is_saturated(z, block.target), z, block.weights)

    def is_saturated(self, z: Floats, y: Floats) -> Mask:
        is_flat = self.is_flat(z, y, _SEPARATING)
        return is_flat & np.isinf(self.loss.saturated(z, y, -math.log(_SEPARATING))) if is_flat.any() else is_flat


def information_at(objective: Objective, theta: Floats, fitted: Mask) -> Information:
    """A saturated row is no sign of separation unless some direction moves only such rows.
    Where none does it keeps its information, which with a huge cell may be most of a column's."""

    def root_of(expansion: Expansion) -> Root:
        return hessian_root(objective, expansion, fitted, gradient, _DIGITS)

    def as_thetas(directions: Floats) -> Floats:
        return directions.reshape(*objective.shape, directions.shape[1])

    has_outliers = objective.design.outliers.exist and not objective.loss.is_quadratic
    gradient = objective.cost_and_gradient(theta)[1] if has_outliers else np.zeros(objective.shape)
    loss = objective.loss
    root = root_of(_Unsaturated(loss, theta) if loss.can_separate else _Expected(loss, theta))
    if has_outliers and loss.can_separate:
        root = root_of(_Expected(loss, theta))._replace(flats=root.flats)
    directions = as_thetas(root.directions / math.sqrt(objective.design.weight))
    # A row that holds theta back, and yet shows no curvature, has a score that rounding hides.
    is_stationary = not has_outliers or inner(root.slopes, root.slopes) <= _STATIONARY * objective.origin.cost
    return Information(directions, as_thetas(root.flats), root.is_accurate and is_stationary)


def is_all_saturated(objective: Objective, theta: Floats) -> bool:
    expansion = _Unsaturated(objective.loss, theta)

    def unsaturated_rows(block: Block) -> int:
        is_left = ~expansion.is_saturated(block.scores(theta), block.target)
        return int(np.count_nonzero(is_left if is_left.ndim == 1 else is_left.sum(axis=1) > 1))

    return objective.loss.can_separate and not objective.design.blocks.sum(unsaturated_rows)
