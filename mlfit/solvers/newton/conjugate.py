"""Preconditioned conjugate gradients for a linear system."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, inner

Operator = Callable[[Floats], Floats]


class Progress(NamedTuple):
    """The arrays are updated in place by the next iteration."""

    solution: Floats
    residual: Floats
    correction: Floats  # M^-1 r
    decrease: float  # of the quadratic that the system minimises, so far
    residual_size: float  # r' M^-1 r


def conjugate_gradients(times: Operator, precondition: Operator, right_side: Floats) -> Iterator[Progress]:
    """Yields the start and every iterate, and ends only if it can go no further."""
    solution, residual, decrease = np.zeros_like(right_side), right_side.copy(), 0.0
    direction = precondition(residual)
    size = inner(residual, direction)
    yield Progress(solution, residual, direction, decrease, size)
    while size > 0:
        product = times(direction)
        # Along a direction without curvature the step is long, and the line search will cut it.
        length = size / max(inner(direction, product), 1e-16 * size)
        solution += length * direction
        product *= length
        residual -= product
        decrease += length * size / 2
        preconditioned = precondition(residual)
        size, previous = inner(residual, preconditioned), size
        yield Progress(solution, residual, preconditioned, decrease, size)
        direction *= size / previous
        direction += preconditioned
