"""Iterative refinement of a least-squares solution, to the last digits that the data determine."""

from functools import partial

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.matrices.block import Block, with_intercept
from mlfit.matrices.double_double import DoubleDouble
from mlfit.objective.coordinates import Whitened
from mlfit.objective.problem import Problem

_CHEAP_CELLS = 500_000  # a round then takes about 20 ms
_WELL_CONDITIONED = 1e3  # the normal equations then leave ten digits
_MOST_ROUNDS = 4  # each gains at least six digits, as the rank cutoff is 1e-10


def refine(problem: Problem, theta: Floats) -> tuple[Floats, float] | None:
    """A better theta, in the file's units, and its cost. None where it is neither needed nor cheap.

    Both the residuals and X' residuals are summed in doubled precision: either alone gains little.
    """
    coordinates, objective, design = problem.coordinates, problem.objective, problem.objective.design
    if not (problem.has_unit_hessian and isinstance(coordinates, Whitened)):
        return None
    condition = coordinates.whitening.condition
    is_needed = condition > _WELL_CONDITIONED and objective.penalty.strength.is_zero
    if design.rows * design.size > _CHEAP_CELLS and not is_needed:
        return None
    for _ in range(_MOST_ROUNDS):
        intercept = DoubleDouble.product(with_intercept(1.0, design.centres), theta).sum(axis=0)
        problem.usage.passes += 1
        squares, sums = design.blocks.sum(partial(_residual_sums, intercept=intercept, slopes=theta[1:]))
        gradient = problem.pull_back(sums.rounded() / design.weight + objective.penalty.gradient(theta))
        cost = squares / (2 * design.weight) + objective.penalty.value(theta)
        change = design.uncentred(problem.theta(gradient))
        theta = theta - change
        # Each round shrinks the error by about the condition number squared times epsilon.
        is_settled = (np.abs(change) * min(1, 1e-15 * condition**2) <= 1e-16 * np.abs(theta)).all()
        if is_settled and inner(gradient, gradient) * problem.cost_scale <= 1e-14 * cost:
            break
    return theta, cost


def _residual_sums(block: Block, intercept: DoubleDouble, slopes: Floats) -> tuple[float, DoubleDouble]:
    squares, sums = 0.0, DoubleDouble(np.zeros(1 + len(slopes)), np.zeros(1 + len(slopes)))
    for band in block.bands():
        features = band.features.to_array()
        residuals = (
            DoubleDouble.product(features, slopes).sum(axis=1) + intercept + DoubleDouble(-band.target, np.zeros(1))
        )
        if band.offset is not None:
            residuals += DoubleDouble(band.offset, np.zeros(1))
        squares += float(band.weighted(residuals.rounded() ** 2).sum())
        residuals = residuals if band.weights is None else residuals.times(band.weights)
        sums += residuals.times(np.vstack([np.ones(band.rows), features.T])).sum(axis=1)
    return squares, sums
