"""A few made-up rows that have the same least-squares cost as all the real ones, at every theta."""

from functools import partial

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats, inner
from mlfit.execution.local import LocalSource
from mlfit.execution.threads import Threads
from mlfit.matrices.block import Block, with_intercept
from mlfit.matrices.matrix import Dense
from mlfit.objective.cost_model import square_bytes
from mlfit.objective.design import Design

_WORTHWHILE = 20  # times less work in a pass, which repays the two passes here within one fit


def condense(design: Design) -> Design:
    """The cost depends on the rows only through their mean and covariance, and a pair of rows either side
    of the mean along each principal axis has both. Half the digits of a nearly exact fit are lost, so this
    serves for comparing penalties and not for a final fit."""
    size = design.size
    is_worthwhile = design.work.product > _WORTHWHILE * size**2 and size <= limits.FACTORED
    if not is_worthwhile or square_bytes(size) > design.budget.free:
        return design
    gram = design.gram
    if design.outliers.exist:  # a covariance would keep nothing of the other rows
        return design
    centre = design.blocks.sum(lambda block: block.weighted(_net_target(block)).sum()) / design.weight
    intercept, features, square = design.blocks.sum(partial(_target_sums, centre))
    moments = np.empty((size + 1, size + 1))
    moments[:size, :size] = gram
    moments[size] = moments[:, size] = np.append(with_intercept(intercept, features), square) / design.weight
    means = moments[0, 1:]
    covariance = moments[1:, 1:] - np.outer(means, means)
    spreads = np.sqrt(covariance.diagonal().clip(min=0))
    units = np.where(spreads > 0, spreads, np.inf)
    variances, axes = np.linalg.eigh(covariance / units / units[:, None])
    reach = spreads[:, None] * axes * np.sqrt(size * np.where(variances > 1e-13, variances, 0))
    rows = means[:, None] + np.hstack([reach, -reach])
    weights = np.full(2 * size, design.weight / (2 * size))
    block = Block(Dense(rows[:-1]), rows[-1] + centre, weights, weights)
    return Design(LocalSource([lambda: block], Threads(1), design.budget), design.centres, design.name, design.budget)


def _target_sums(centre: float, block: Block) -> tuple[Floats, Floats, float]:
    target = _net_target(block) - centre
    return *block.correlate(block.weighted(target)), inner(block.weighted(target), target)


def _net_target(block: Block) -> Floats:
    return block.target if block.offset is None else block.target - block.offset
