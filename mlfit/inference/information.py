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

_DIGITS = 8
_STATIONARY = 1e-9  # of the cost at zero: the default tolerance, which Newton's last step goes far beyond
_SEPARATING = 10 * FLAT  # the stopping rule leaves every row that runs off with a loss under FLAT


class Information(NamedTuple):
    """Thetas along a last axis."""

    root: Floats  # their outer products add up to the inverse
    flats: Floats  # theta could go on growing along these
    is_accurate: bool


class _Expected(Expansion):
    def _curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return self.loss.information(z, y, weights)


class _Unsaturated(_Expected):
    """Without the rows that may be running off."""

    def kept(self, block: Block) -> tuple[Floats, Floats | None]:
        z = block.scores(self.theta)
        return without(self.is_saturated(z, block.target), z, block.weights)

    def is_saturated(self, z: Floats, y: Floats) -> Mask:
        return np.isinf(self.loss.saturated(z, y, -math.log(_SEPARATING))) & self.is_flat(z, y, _SEPARATING)


def information_at(objective: Objective, theta: Floats, fitted: Mask) -> Information:
    """A saturated row is no sign of separation unless some direction moves only such rows.
    Where none does it keeps its information, which with a huge cell may be most of a column's."""

    def root_of(expansion: Expansion) -> Root:
        return hessian_root(objective, expansion, fitted, gradient, _DIGITS)

    def as_thetas(directions: Floats) -> Floats:
        return directions.reshape(*objective.shape, directions.shape[1])

    has_outliers = objective.design.outliers.exist and not objective.loss.is_quadratic
    gradient = objective.cost_and_gradient(theta)[1] if has_outliers else np.zeros(objective.shape)
    loss, unsaturated = objective.loss, _Unsaturated(objective.loss, theta)
    saturated = _census(objective, theta)[0]
    root = root_of(unsaturated if saturated else _Expected(loss, theta))
    if saturated and has_outliers:
        root = root_of(_Expected(loss, theta))._replace(flats=root.flats)
    directions = as_thetas(root.directions / math.sqrt(objective.design.weight))
    # A row that holds theta back, and yet shows no curvature, has a score that rounding hides.
    is_stationary = not has_outliers or inner(root.slopes, root.slopes) <= _STATIONARY * objective.origin.cost
    return Information(directions, as_thetas(root.flats), root.is_accurate and is_stationary)


def is_all_saturated(objective: Objective, theta: Floats) -> bool:
    return not _census(objective, theta)[1]


def _census(objective: Objective, theta: Floats) -> tuple[int, int]:
    """How many scores are saturated, and how many rows have a loss that is not."""
    expansion = _Unsaturated(objective.loss, theta)

    def counts(block: Block) -> tuple[int, int]:
        is_saturated = expansion.is_saturated(block.scores(theta), block.target)
        if is_saturated.ndim == 1:
            return int(is_saturated.sum()), int((~is_saturated).sum())
        return int(is_saturated.sum()), int(((~is_saturated).sum(axis=1) > 1).sum())

    return objective.design.blocks.sum(counts) if objective.loss.can_separate else (0, objective.design.rows)
