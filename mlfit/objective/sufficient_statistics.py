"""A few made-up rows that have the same least-squares cost as many real ones, at every theta.

That cost depends on the rows only through their second moments, which add up: the moments of each fold's rows are
summed once, and those of a fold's training rows are the sum of the others'.
"""

from functools import partial

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats, Ints, Mask, inner
from mlfit.execution.local import LocalSource
from mlfit.execution.threads import Threads
from mlfit.matrices.block import Block, with_intercept
from mlfit.matrices.factor import inverse_cholesky
from mlfit.matrices.matrix import Dense
from mlfit.objective.cost_model import square_bytes
from mlfit.objective.design import Design
from mlfit.objective.whitening import SMALLEST_PIVOT, condition_of, whiten_columns

_WORTHWHILE = 20  # times less work in a pass, which repays the pass here within one fit


class SecondMoments:
    """Of the intercept's column, the features and the target, in each of the folds that the blocks' rows are in."""

    def __init__(self, design: Design, folds: int) -> None:
        self._design = design
        self._centre = design.blocks.sum(lambda block: block.weighted(_net_target(block)).sum()) / design.weight
        self._sums: Floats = design.blocks.sum(partial(_sums_by_fold, folds, self._centre))
        design.take_gram(self._sums[:, :-1, :-1].sum(axis=0))
        # A sum of squares keeps nothing of the other rows beside a huge one, and half the digits of a small remainder.
        whitening = None if design.is_uneven else whiten_columns(design, np.arange(design.size), np.zeros(design.size))
        self._dependent: Ints | None = (
            whitening.dependence.positions if whitening and not whitening.is_delicate else None
        )

    @staticmethod
    def are_worthwhile(design: Design, folds: int) -> bool:
        fits_in_memory = design.size <= limits.FACTORED and folds * square_bytes(design.size) <= design.budget.free
        return fits_in_memory and design.work.product > max(_WORTHWHILE, folds) * design.size**2

    def condensed(self, is_chosen: Mask) -> Design | None:
        """For the chosen folds: a pair of rows either side of the mean along each column of the covariance's root.

        None unless the columns that these rows make look dependent, of which the target may be one, are those that
        were shown to be so on all the rows.
        """
        if self._dependent is None:
            return None
        design, sums = self._design, self._sums[is_chosen].sum(axis=0)
        weight, lengths = sums[0, 0], np.sqrt(np.where(sums.diagonal() > 0, sums.diagonal(), 1))
        cosines = sums / lengths / lengths[:, None]
        inverse = inverse_cholesky(cosines, SMALLEST_PIVOT)
        dropped = np.flatnonzero(inverse.diagonal() == 0)
        if condition_of(inverse) ** -2 < SMALLEST_PIVOT or not np.array_equal(dropped, self._dependent):
            return None
        root = (lengths / np.sqrt(weight))[1:, None] * (cosines[1:] @ np.delete(inverse, dropped, axis=1))
        means, reach = root[:, :1], root[:, 1:] * np.sqrt(root.shape[1] - 1)
        rows = means + np.hstack([reach, -reach])
        weights = np.full(rows.shape[1], weight / rows.shape[1])
        block = Block(Dense(rows[:-1]), rows[-1] + self._centre, weights, weights)
        condensed = design.with_blocks(LocalSource([lambda: block], Threads(1), design.budget))
        # Made-up cells may be mostly rounding, and the rest would then pass for outliers.
        condensed.outliers = design.outliers
        return condensed


def _sums_by_fold(folds: int, centre: float, block: Block) -> Floats:
    parts = [block] if folds == 1 else (block.where(np.asarray(block.folds) == fold) for fold in range(folds))
    return np.array([_sums(part, centre) for part in parts])


def _sums(block: Block, centre: float) -> Floats:
    target = _net_target(block) - centre
    weighted, sums = block.weighted(target), np.empty((block.features.width + 2,) * 2)
    sums[:-1, :-1] = block.gram(block.weights)
    sums[-1] = sums[:, -1] = np.append(with_intercept(*block.correlate(weighted)), inner(weighted, target))
    return sums


def _net_target(block: Block) -> Floats:
    return block.target if block.offset is None else block.target - block.offset
