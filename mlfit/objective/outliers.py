"""Finds the cells, such as fill values, that are millions of times their column's usual size."""

import math
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Ints, Mask
from mlfit.execution.source import Source
from mlfit.matrices.block import Block

_OUTLYING = 2e6  # times the median: its square leaves a sum of squares under four digits of the other cells
# A high power of a column also reaches that far, but by small steps. Those do no harm until a mean over them
# leaves under six digits of the usual cells.
_GAP_BITS, _HARMFUL = 10, 1e10
_PEEKED_BLOCKS, _PEEKED_ROWS = 4, 64
_FEWEST_CELLS = 3  # of which one may be the outlier
_EXPONENTS = range(-1073, 1025)  # of float64, as np.frexp gives them


class Outliers(NamedTuple):
    """An entry for each column that has any. Values are those of the blocks, which are centred."""

    positions: Ints  # in theta, ascending
    usual: Floats  # the median size of the cells that are not zero, to within a factor of 1.5
    farthest: Floats
    is_isolated: Mask  # a factor of a thousand lies empty between the usual cells and the farthest

    @property
    def exist(self) -> bool:
        return len(self.positions) > 0

    def excess(self, block: Block) -> Floats:
        """For each row, how many times its usual size its cells in these columns are. At least 1."""
        reciprocals = np.zeros(block.features.width)
        reciprocals[self.positions - 1] = 1 / self.usual
        return np.maximum(block.features.absolute().times(reciprocals), 1)


def find_outliers(blocks: Source[Block], largest_possible: Floats) -> Outliers:
    """Makes a pass only if some column's sum of squares has room for an outlier."""
    suspects = np.flatnonzero(largest_possible > _OUTLYING / 3 * _guess_usual(blocks, len(largest_possible)))
    if not len(suspects):
        return Outliers(suspects, np.empty(0), np.empty(0), np.empty(0, bool))

    def survey(block: Block) -> tuple[list[tuple[Ints, Ints]], list[Floats]]:
        _, columns, values = block.features.cells()
        is_suspect = np.isin(columns, suspects)
        which, values = np.searchsorted(suspects, columns[is_suspect]), values[is_suspect]
        extremes = np.zeros((2, len(suspects)))
        np.minimum.at(extremes[0], which, values)
        np.maximum.at(extremes[1], which, values)
        bins = which * len(_EXPONENTS) + np.frexp(values)[1] - _EXPONENTS.start
        return [np.unique(bins, return_counts=True)], list(extremes)

    histograms, extremes = blocks.sum(survey)
    bins, counts = map(np.concatenate, zip(*histograms, strict=True))
    usual, gaps = _medians_and_gaps(bins, counts, len(suspects))
    farthest = np.array(extremes)[np.abs(extremes).argmax(axis=0), np.arange(len(suspects))]
    is_isolated = gaps > _GAP_BITS
    chosen = np.abs(farthest) > np.where(is_isolated, _OUTLYING, _HARMFUL) * usual
    return Outliers(1 + suspects[chosen], usual[chosen], farthest[chosen], is_isolated[chosen])


def _medians_and_gaps(bins: Ints, counts: Ints, columns: int) -> tuple[Floats, Floats]:
    """From each column's histogram of binary exponents: its median size, and the widest step above that."""
    order = np.argsort(bins)
    which, exponents = np.divmod(bins[order], len(_EXPONENTS))
    totals = np.bincount(which, counts[order], columns)
    medians = exponents[np.searchsorted(np.cumsum(counts[order]), np.cumsum(totals) - totals / 2)]
    gaps, is_above = np.zeros(columns), (np.diff(which) == 0) & (exponents > medians[which])[1:]
    np.maximum.at(gaps, which[1:][is_above], np.diff(exponents)[is_above])
    return np.ldexp(math.sqrt(0.5), medians + _EXPONENTS.start), gaps


def _guess_usual(blocks: Source[Block], width: int) -> Floats:
    """Geometric means over a few rows. A column with too few cells among them is taken to be like the rest."""
    stride = math.ceil(len(blocks) / _PEEKED_BLOCKS)

    def peek(index: int, block: Block) -> list[tuple[Ints, Floats]]:
        if index % stride:
            return []
        rows = np.arange(0, block.rows, 1 + block.rows // _PEEKED_ROWS)
        return [block.features.take(rows).cells()[1:]]

    columns, values = map(np.concatenate, zip(*blocks.map_indexed(peek).sum(lambda part: part), strict=True))
    logs = np.log(np.abs(values))
    counts, overall = np.bincount(columns, minlength=width), logs.sum() / max(len(logs), 1)
    own = np.where(counts > 0, np.bincount(columns, logs, width) / np.maximum(counts, 1), overall)
    return np.exp(np.where(counts >= _FEWEST_CELLS, own, np.minimum(own, overall)))
