"""Finds where a step runs into a wall: a row that was flat, and whose loss then rises so steeply as to undo the step.

No model of the cost foresees it, and with a cell of 1e20 no backtracking could find it.
"""

import numpy as np

from mlfit.arrays import Floats
from mlfit.families.loss import Loss
from mlfit.matrices.block import Block
from mlfit.matrices.factor import EPSILON
from mlfit.objective.expansion import FLAT

_SHORT_OF_IT = 1 - 4096 * EPSILON  # the scores at the new theta will round differently
_CURVED = 1.0  # a row of little weight could afford to lose more, but a log loss is straight from there on


def share_before_wall(block: Block, loss: Loss, theta: Floats, direction: Floats, rate: float) -> float:
    """The share t of the step at which such rows have risen over their tangents by t * rate, in all."""
    z, moves = block.scores(theta), block.times(direction)
    values, slopes = loss.values_and_slopes(z, block.target)
    tangents = slopes * moves if z.ndim == 1 else (slopes * moves).sum(axis=1)
    rises = loss.values(z + moves, block.target) - values / _SHORT_OF_IT - np.maximum(tangents, 0)
    steep = np.flatnonzero(~(block.weighted(rises) <= rate))
    if not len(steep):
        return 1.0
    rows, z, moves = block.take(steep), z[steep], moves[steep]
    before, slope = rows.weighted(values[steep]).sum(), rows.weighted(tangents[steep]).sum()
    was_flat = values[steep] <= FLAT

    # Positive floats are ordered as their bits are, so this bisects first the exponent and then the digits.
    low, high = 0, int(np.float64(1).view(np.int64))
    while high - low > 1:
        middle = (low + high) // 2
        share = np.int64(middle).view(np.float64)
        after = loss.values(z + share * moves, rows.target)
        is_low = rows.weighted(after).sum() <= before / _SHORT_OF_IT + share * (slope + rate)
        low, high = (middle, high) if is_low and (after[was_flat] <= _CURVED).all() else (low, middle)
    return float(np.int64(low).view(np.float64)) * _SHORT_OF_IT
