"""A root of the inverse Hessian that is accurate however unequal the rows, and the directions that have none.

A formed Hessian squares the condition number, and one huge row can round all the others out of it. The directions
in which that may have happened are measured again on the rows themselves, until they are orthonormal. This is
Cholesky QR, repeated (Fukaya and others, "Shifted Cholesky QR", 2020), on those directions alone.
"""

from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Mask, along_rows
from mlfit.execution.source import total
from mlfit.matrices.block import Block, with_intercept
from mlfit.matrices.factor import EPSILON, jittered_inverse_root
from mlfit.objective.expansion import Expansion, Terms
from mlfit.objective.objective import Objective

_MOST_ROUNDS = 16  # each gains five to seven digits, and rows differ by 1e37 with the largest common fill value
_SETTLED = 10  # a round that magnifies no squared length by more loses one digit of the sound directions'
_CANCELLED = 32 * EPSILON  # of the sum of the sizes of a score's terms
_VANISHED = 1e-11  # likewise: far clear of that, and under what makes a column dependent
_NEARLY_FLAT = EPSILON**0.5  # of the other rows' curvature
_UNDERFLOW = float(np.finfo(float).tiny) / EPSILON  # a sum that is smaller has lost digits
_VALUES_PER_BAND = 1 << 19


class Root(NamedTuple):
    """Directions are flattened thetas, in columns."""

    directions: Floats  # F, with F' H F = I
    slopes: Floats  # F' g
    flats: Floats  # they change no score that has curvature
    flat_slopes: Floats
    is_accurate: bool

    @property
    def is_unbounded(self) -> bool:
        """The cost falls along a direction that has no curvature."""
        return bool((np.abs(self.flat_slopes) > _UNDERFLOW**0.5).any())


def hessian_root(objective: Objective, expansion: Expansion, fitted: Mask, gradient: Floats, digits: int) -> Root:
    """Over the `fitted` rows or entries of theta, with F' H F right to so many digits."""
    matrix = objective.flat_hessian(expansion.curvature)
    diagonal, gradient = matrix.diagonal(), gradient.ravel()
    is_free = _identified(objective, fitted, diagonal)
    is_curved = diagonal > _UNDERFLOW
    curved, empty = np.flatnonzero(is_free & is_curved), np.flatnonzero(is_free & ~is_curved)
    factor, jitter = jittered_inverse_root(matrix[np.ix_(curved, curved)])
    is_doubtful = jitter * (diagonal[curved] @ np.square(factor)) > 10.0**-digits
    directions, flats = np.zeros((len(matrix), len(curved))), np.zeros((len(matrix), len(empty)))
    directions[curved], flats[empty, np.arange(len(empty))] = factor, 1
    del matrix, factor
    if not is_doubtful.any():
        return Root(directions, gradient @ directions, flats, gradient[empty], True)
    sound = directions[:, ~is_doubtful]
    known = Root(sound, gradient @ sound, flats, gradient[empty], True)
    return _completed(objective, expansion, known, directions[:, is_doubtful])


def _identified(objective: Objective, fitted: Mask, diagonal: Floats) -> Mask:
    """A shift of all a row's scores changes no loss. Holding the most curved of each row of theta removes that."""
    is_free = fitted.reshape(objective.design.size, -1) & np.ones(objective.scores_per_row, bool)
    if objective.scores_per_row > 1:
        unpenalised = np.flatnonzero(objective.penalty.l1 + objective.penalty.l2 == 0)
        is_free[unpenalised, diagonal.reshape(is_free.shape)[unpenalised].argmax(axis=1)] = False
    return is_free.ravel()


def _completed(objective: Objective, expansion: Expansion, known: Root, doubtful: Floats) -> Root:
    sound, flats, flat_slopes = known.directions, known.flats, known.flat_slopes
    for _ in range(_MOST_ROUNDS):
        products, square, slopes, is_curved = _measure(objective, expansion, doubtful)
        flats, flat_slopes = np.hstack([flats, doubtful[:, ~is_curved]]), np.append(flat_slopes, slopes[~is_curved])
        overlap, square = sound.T @ products[:, is_curved], square[np.ix_(is_curved, is_curved)]
        doubtful, slopes = doubtful[:, is_curved] - sound @ overlap, slopes[is_curved] - known.slopes @ overlap
        rest = square - overlap.T @ overlap
        # Where the sound directions explained nearly all, what is left must be measured before it is used.
        is_settled = bool((_SETTLED * rest.diagonal() > square.diagonal()).all())
        if is_settled and len(rest):
            factor, jitter = jittered_inverse_root(rest)
            doubtful, slopes = doubtful @ factor, slopes @ factor
            is_settled = bool((square.diagonal() @ np.square(factor) < _SETTLED).all()) and jitter < EPSILON**0.5
        if is_settled:
            return Root(np.hstack([sound, doubtful]), np.append(known.slopes, slopes), flats, flat_slopes, True)
    return Root(sound, known.slopes, flats, flat_slopes, is_accurate=False)


def _measure(objective: Objective, expansion: Expansion, directions: Floats) -> tuple[Floats, Floats, Floats, Mask]:
    """H D, D' H D and D' g from X D, and which of the directions have curvature."""
    design, count = objective.design, directions.shape[1]
    stack = directions.reshape(design.size, -1)
    sizes = np.abs(stack)
    # The error of any one coefficient is a share of the largest.
    sizes[0] += np.tile((sizes * design.usual_sizes[:, None]).reshape(-1, count).max(axis=0), objective.scores_per_row)
    height = max(_VALUES_PER_BAND // stack.shape[1], 16)

    def sums(block: Block) -> tuple[Floats, ...]:
        bands = (block.take(slice(start, start + height)) for start in range(0, max(block.rows, 1), height))
        return total(_band_sums(band, expansion.terms(band), stack, sizes, count) for band in bands)

    products, square, slopes, clear_squares, clear_slopes, moved, still = (
        part / design.weight for part in design.blocks.sum(sums)
    )
    ridge = (along_rows(objective.penalty.l2, stack) * stack).reshape(directions.shape)
    is_curved = clear_squares + np.einsum("ij,ij->j", directions, ridge) > _UNDERFLOW
    # Where only nearly flat rows move, the errors of all the others would outweigh their slope.
    slopes = np.where(moved <= _NEARLY_FLAT * still, clear_slopes, slopes) + expansion.theta.ravel() @ ridge
    return products.reshape(directions.shape) + ridge, square + directions.T @ ridge, slopes, is_curved


def _band_sums(band: Block, terms: Terms, stack: Floats, sizes: Floats, count: int) -> tuple[Floats, ...]:
    """A change that is only the rounding of its terms counts as none."""
    curvatures, slopes = terms.curvature.diagonal(), terms.slopes.ravel()
    changes, sizes = (
        np.moveaxis(part.reshape(*curvatures.shape, count), -1, 0)
        for part in (band.times(stack), band.magnitudes(sizes))
    )
    if curvatures.ndim > 1:  # only the differences matter
        base = np.s_[:, np.arange(band.rows), curvatures.argmax(axis=1), None]
        changes, sizes = changes - changes[base], sizes + sizes[base]
    clear = np.where(np.abs(changes) > _VANISHED * sizes, changes, 0.0).reshape(count, -1)
    changes = np.where(np.abs(changes) > _CANCELLED * sizes, changes, 0.0)
    turns, changes = terms.curvature.times(changes.copy()).reshape(count, -1), changes.reshape(count, -1)
    products = with_intercept(*band.correlate(turns.T.reshape(band.rows, stack.shape[1])))
    curvatures = curvatures.ravel()
    of_clear = (clear * curvatures * clear).sum(axis=1), clear @ slopes
    return (
        products,
        changes @ turns.T,
        changes @ slopes,
        *of_clear,
        (clear != 0) @ curvatures,
        (clear == 0) @ curvatures,
    )
