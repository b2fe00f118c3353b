"""Preconditioned conjugate gradients for a linear system."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, inner

Operator = Callable[[Floats], Floats]

_LEAST_VARIANCE = 0.01  # of a mean square: a constant column has none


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


def preconditioner(weights: Floats, means: Floats | None) -> Operator:
    """Multiplies by the weights, which are the inverse of a Hessian's diagonal, or zero for what is held.

    Uncentred columns with a mean square of 1 and means w have a Hessian of about diag(1 - w^2) + w w' for each score.
    Given w, this inverts that, by Sherman and Morrison's formula.
    """
    if means is None:
        return lambda vector: vector * weights
    weights, variances = weights.reshape(len(means), -1), np.maximum(1 - means**2, _LEAST_VARIANCE)
    ratios = means / variances * np.sqrt(weights / (1 + (means**2 / variances * (weights > 0)).sum(axis=0)))
    ratios, weights = ratios.astype(weights.dtype), (weights / variances).astype(weights.dtype)

    def inverse(vector: Floats) -> Floats:
        rows = vector.reshape(weights.shape)
        return (rows * weights - ratios * np.einsum("ij,ij->j", ratios, rows)).ravel()

    return inverse
