"""What a Hessian costs in time and memory, by which the ways of solving are chosen."""

import math

from mlfit import limits
from mlfit.matrices.matrix import NANOSECONDS_PER_MULTIPLY
from mlfit.objective.objective import Objective

_BYTES_PER_SQUARE_ENTRY = 100  # a dozen square matrices can be alive at once


def square_bytes(size: int) -> int:
    return _BYTES_PER_SQUARE_ENTRY * size**2


def pass_work(objective: Objective) -> float:
    """In nanoseconds."""
    design = objective.design
    return 1e5 + objective.scores_per_row * (2 * design.work.product + 10 * design.rows + 10 * design.size)


def hessian_passes(objective: Objective, scores: int) -> float:
    """How many passes it costs to form and factor the Hessian; infinite if it is too large to hold."""
    design = objective.design
    size = design.size * scores
    if size > limits.FACTORED or square_bytes(size) > design.budget.free:
        return math.inf
    forming = math.comb(scores + 1, 2) * (design.work.gram + design.work.product + design.rows / 2000 * design.size**2)
    return (forming + 3 * NANOSECONDS_PER_MULTIPLY * size**3) / pass_work(objective)
