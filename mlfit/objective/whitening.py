"""Finds the basis in which the columns, with their L2 penalty, are orthonormal; and the columns that add nothing."""

from typing import NamedTuple, Self

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.matrices.block import Block, with_intercept
from mlfit.matrices.factor import inverse_cholesky, orthogonalise
from mlfit.objective.design import Design
from mlfit.objective.objective import Objective

# A column is dependent when the earlier ones leave less than this share of its length.
# NIST's Filip has a real column at 6e-8.
_RANK_CUTOFF = 1e-10
# The Gram matrix squares the condition number. Standard errors need eight digits to survive that;
# a penalised fit, which has none, needs only enough for Newton's method to converge.
SMALLEST_PIVOT = 1e-8
_SMALLEST_PENALISED_PIVOT = 1e-12


class Dependence(NamedTuple):
    positions: Ints  # in theta, of the columns that are combinations of earlier ones
    vanishing: Floats  # for each of those, a theta that is 1 there and changes no score

    def removed_from(self, theta: Floats) -> Floats:
        """The same scores, with each dependent column's share moved to the columns that it repeats."""
        theta = theta - self.vanishing @ theta[self.positions]
        theta[self.positions] = 0
        return theta


class Whitening(NamedTuple):
    basis: Floats  # a column for each independent coefficient, with the intercept's first
    dependence: Dependence
    condition: float
    is_delicate: bool  # too ill-conditioned for anything computed from a Gram matrix


def whiten(objective: Objective, order: Ints) -> Whitening:
    """`order` lists the positions in theta. Of dependent columns, the last in it is dropped."""
    curvature = objective.origin.curvature
    whitening = whiten_columns(objective.design, order[objective.free[order]], objective.penalty.l2 / curvature)
    return whitening._replace(basis=whitening.basis / np.sqrt(curvature))


def find_dependence(design: Design, order: Ints) -> Dependence:
    return whiten_columns(design, order, np.zeros(design.size)).dependence


def whiten_columns(design: Design, order: Ints, ridge: Floats) -> Whitening:
    gram = design.gram[np.ix_(order, order)] + np.diag(ridge[order])
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    gram /= lengths * lengths[:, None]

    def in_theta(columns: Floats) -> Floats:
        full = np.zeros((design.size, columns.shape[1]))
        full[order] = columns / lengths[:, None]
        return full

    smallest_pivot = _SMALLEST_PENALISED_PIVOT if ridge.any() else SMALLEST_PIVOT
    factor = inverse_cholesky(gram, smallest_pivot)
    dropped = np.flatnonzero(factor.diagonal() == 0)
    vanishing = np.eye(len(order))[:, dropped] - factor @ (factor.T @ gram[:, dropped])
    is_delicate = condition_of(factor) ** -2 < smallest_pivot or not _all_vanish(design, in_theta(vanishing), ridge)
    if is_delicate:
        columns = np.vstack([design.blocks.sum(_Triangle).rows / np.sqrt(design.weight), np.diag(np.sqrt(ridge))])
        noise = 1 + np.abs(with_intercept(0.0, design.centres))[order] / lengths
        factor, vanishing = orthogonalise(columns[:, order] / lengths, _RANK_CUTOFF, noise)
        dropped = np.flatnonzero(factor.diagonal() == 0)
        vanishing = vanishing[:, dropped]
    dependence = Dependence(order[dropped], in_theta(vanishing) * lengths[dropped])
    return Whitening(in_theta(np.delete(factor, dropped, axis=1)), dependence, condition_of(factor), is_delicate)


def condition_of(factor: Floats) -> float:
    return float(np.linalg.norm(factor, axis=0).max(initial=1))


def _all_vanish(design: Design, thetas: Floats, ridge: Floats) -> bool:
    """Checks on the rows themselves what the Gram matrix can only suggest."""

    def squares(block: Block) -> Floats:
        bands = block.bands()
        return sum((band.weighted(band.times(thetas) ** 2).sum(axis=0) for band in bands), np.zeros(thetas.shape[1]))

    if not thetas.size:
        return True
    mean_squares = design.blocks.sum(squares) / design.weight + ridge @ thetas**2
    return bool((mean_squares <= _RANK_CUTOFF**2).all())


class _Triangle:
    """The R of a QR factorisation of the weighted rows. Stacking two and factoring again adds them."""

    def __init__(self, block: Block) -> None:
        self.rows: Floats = np.empty((0, 1 + block.features.width))
        for band in block.bands():
            rows = np.column_stack([np.ones(band.rows), band.features.to_array()])
            self._absorb(rows if band.weights is None else rows * np.sqrt(band.weights)[:, None])

    def _absorb(self, rows: Floats) -> None:
        self.rows = np.asarray(np.linalg.qr(np.vstack([self.rows, rows]), mode="r"))

    def __iadd__(self, other: Self) -> Self:
        self._absorb(other.rows)
        return self
