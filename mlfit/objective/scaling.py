"""Centres and scales each column, so that the Hessian's diagonal is near 1."""

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.matrices.block import Block, with_intercept
from mlfit.matrices.factor import EPSILON
from mlfit.objective.coordinates import Scaled
from mlfit.objective.design import Moments
from mlfit.objective.objective import Objective

# All by trial, on word counts and tf-idf, with 2 to 20 classes.
_LEAST_DATA_WEIGHT = 0.2  # over the square of the number of scores, as a row is curved in only a few of them
_LEAST_CURVATURE_LEFT = 1e-3  # of a column's at the start, so that one of large values does not flatten every row
_INTERCEPT_RIDGE = 0.3


def standardising(objective: Objective, held: Ints | None = None) -> Scaled:
    design, origin, has_intercept = objective.design, objective.origin, objective.free[0]
    (row_curvature, moments), outlying = _expected_curvature(objective), design.outliers.positions
    spread = moments.spreads(has_intercept)
    centres = with_intercept(0.0, moments.means[1:] * has_intercept)
    # A mean that is an outlier's would round away the other rows' digits. A scale rounds away none.
    spread[outlying], centres[outlying] = moments.mean_squares[outlying], 0
    if design.has_unequal_weights:  # a few heavy rows can make a column pass for constant
        spread = np.maximum(spread, EPSILON * moments.mean_squares)
    # By curvature, not variance alone: a rare word is held mostly by its penalty.
    curvature = np.where(objective.free & (spread > 0), row_curvature * spread + objective.penalty.l2, np.inf)
    if row_curvature < origin.curvature:  # the intercept is then held by the penalty of the words that could replace it
        curvature[0] += _INTERCEPT_RIDGE * np.median(objective.penalty.l2)
    if held is not None:
        curvature[held] = np.inf
    means = None if has_intercept or len(outlying) else (moments.means * np.sqrt(row_curvature / curvature))[:, None]
    return Scaled(np.sqrt(origin.cost_scale / curvature), centres, origin.cost_scale, means)


def _expected_curvature(objective: Objective) -> tuple[float, Moments]:
    """The mean curvature of a row's loss, and the columns' moments with the rows weighted by theirs.

    Where columns outnumber rows and a row outweighs the penalty, the rows get fitted and go flat, and the longest
    go flattest. With a curvature c at the start, a row x has about c / (1 + c |x|^2 / l2) left. Most directions
    are then held by the penalty alone, all alike, and scaling by the curvature at the start would make them differ.
    """
    design, ridge, curvature = objective.design, objective.penalty.l2, objective.origin.curvature
    if design.rows >= design.size or not ridge.any() or design.outliers.exist:
        return curvature, design.moments
    spread, is_penalised = design.moments.spreads(objective.free[0]), ridge > 0
    row_over_penalty = curvature * (spread[is_penalised] / ridge[is_penalised]).sum() / design.rows
    if row_over_penalty <= 1:
        return curvature, design.moments
    stiffness = ridge + _LEAST_CURVATURE_LEFT * curvature * design.moments.mean_squares
    reach = curvature / design.weight / np.where(is_penalised, stiffness, np.inf)[1:]

    def edge(block: Block) -> tuple[Floats, Floats, Floats]:
        return block.edge(block.weighted(1 / (1 + block.weighted(block.features.squared().times(reach)))))

    weight, linear, squares = design.blocks.sum(edge)
    data_weight = max(row_over_penalty**-4, _LEAST_DATA_WEIGHT / objective.scores_per_row**2)
    moments = Moments.of_edge(weight, linear, squares)
    return data_weight * curvature * float(weight) / design.weight, moments
