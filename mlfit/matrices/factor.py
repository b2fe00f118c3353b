"""Inverse triangular factors that reveal rank in column order: of two dependent columns, the later one goes."""

import numpy as np

from mlfit.arrays import Floats

EPSILON = float(np.finfo(float).eps)
_LAPACK_SIZE = 96  # above it, halving and matrix products beat LAPACK's general inverse
# From the rounding of a matrix with a unit diagonal, to what makes any such matrix diagonally dominant.
_JITTERS = (1e-14, 1e-11, 1e-8, 1e-5, 1e-2, 1e4)


def inverse_cholesky(matrix: Floats, cutoff: float) -> Floats:
    """Upper triangular T with T' M T = I, but for a zero column wherever a pivot is at most `cutoff`.

    NumPy has no triangular solve, and halving the matrix leaves nearly all the work to matrix products.
    """
    size = len(matrix)
    if size <= _LAPACK_SIZE:
        try:
            lower = np.linalg.cholesky(matrix)
            if (lower.diagonal() ** 2 > cutoff).all():
                return np.linalg.inv(lower.T)
        except np.linalg.LinAlgError:
            pass
        if size == 1:
            return np.zeros((1, 1))
    half = size // 2
    factor = np.zeros((size, size))
    first = factor[:half, :half] = inverse_cholesky(matrix[:half, :half], cutoff)
    coupling = first.T @ matrix[:half, half:]
    second = factor[half:, half:] = inverse_cholesky(matrix[half:, half:] - coupling.T @ coupling, cutoff)
    factor[:half, half:] = -first @ (coupling @ second)
    return factor


def inverse_root(matrix: Floats, ridge: float = 0.0) -> Floats:
    """F with F F' = (M + ridge I)^-1, for M positive semidefinite. A flat direction gets a huge entry, not none."""
    return jittered_inverse_root(matrix, ridge)[0]


def jittered_inverse_root(matrix: Floats, ridge: float = 0.0) -> tuple[Floats, float]:
    """Also the share of its diagonal that had to be added to the matrix."""
    diagonal = np.maximum(matrix.diagonal(), 0) + ridge
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, EPSILON**2))
    scaled = matrix * scale * scale[:, None]
    for jitter in _JITTERS:
        np.fill_diagonal(scaled, 1 + jitter)
        factor = inverse_cholesky(scaled, jitter / 4)
        if factor.diagonal().all():
            break
    return factor * scale[:, None], jitter


def orthogonalise(columns: Floats, cutoff: float, noise: Floats) -> tuple[Floats, Floats]:
    """Like `inverse_cholesky` of columns' columns, without squaring the condition number.

    Also returns, for each column dropped, the combination of columns that vanishes. `noise` is the
    rounding error that each column brought with it, below which no remainder is real.
    """
    size = columns.shape[1]
    basis, factor, vanishing = np.zeros((size, len(columns))), np.zeros((size, size)), np.zeros((size, size))
    for index in range(size):
        remainder, recipe = columns[:, index].copy(), np.eye(1, size, index)[0]
        for _ in range(2):  # Gram-Schmidt needs a second round, and never a third
            overlap = basis[:index] @ remainder
            remainder -= overlap @ basis[:index]
            recipe -= overlap @ factor[:index]
        length = np.linalg.norm(remainder)
        if length > max(cutoff, 4 * EPSILON * np.abs(recipe) @ noise):
            basis[index], factor[index] = remainder / length, recipe / length
        else:
            vanishing[index] = recipe
    return factor.T, vanishing.T
