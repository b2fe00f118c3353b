"""The training blocks, and what is known of them whatever the loss or penalty."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats
from mlfit.errors import DataError, quoted
from mlfit.execution.budget import Budget
from mlfit.execution.source import Source
from mlfit.matrices.block import Block, with_intercept
from mlfit.matrices.matrix import Work
from mlfit.objective.outliers import Outliers, find_outliers

_FAR_FROM_ZERO = 22  # interquartile ranges, or 30 standard deviations: a variance then loses three digits
_UNEQUAL_WEIGHTS = 1e4  # under this ratio, weights change no column's independent share by over 100 times
_RUN = 16  # rows: two cache lines of a dense column
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples spread evenly, and fall in step with no pattern in the rows


class Moments(NamedTuple):
    """Weighted, with the intercept's column of ones first."""

    means: Floats
    mean_squares: Floats

    @staticmethod
    def of_edge(weight: Floats, linear: Floats, squares: Floats) -> "Moments":
        """From the sum of `Block.edge` over some rows."""
        return Moments(with_intercept(weight, linear) / weight, with_intercept(weight, squares) / weight)

    def spreads(self, has_intercept: bool) -> Floats:
        """Variances or, with no intercept to take up the means, mean squares."""
        return with_intercept(1.0, self.variances[1:]) if has_intercept else self.mean_squares.copy()

    @property
    def variances(self) -> Floats:
        variances = self.mean_squares - self.means**2
        return np.where(variances > 1e-14 * self.mean_squares, variances, 0.0)

    @property
    def sizes(self) -> Floats:
        """Each column's spread, or its size if it has none."""
        return np.sqrt(np.where(self.variances > 0, self.variances, self.mean_squares))


class Design:
    """The blocks hold the features less `centres`, and have `start` in their offsets, so that solvers can begin
    at zero. A theta for them therefore has another intercept than the file's."""

    def __init__(
        self, blocks: Source[Block], centres: Floats, name: Callable[[int], str], budget: Budget, start: float = 0.0
    ) -> None:
        self.blocks, self.centres, self.name, self.budget, self.start = blocks, centres, name, budget, start
        self.size = 1 + len(centres)
        self._samples: dict[int, Design] = {}
        rows, weights, lightest, heaviest, work, offsets = zip(*blocks.collect(_describe), strict=True)
        self.block_rows: tuple[int, ...] = rows
        self.rows: int = sum(rows)
        self.has_offset = any(offsets)
        self.weight, self.lightest = math.fsum(weights), float(min(lightest))
        self.has_unequal_weights = bool(max(heaviest) > _UNEQUAL_WEIGHTS * self.lightest)
        self.work = Work(*map(sum, zip(*work, strict=True)))

    @cached_property
    def gram(self) -> Floats:
        return self.take_gram(self.blocks.sum(lambda block: block.gram(block.weights)))

    def take_gram(self, sums: Floats) -> Floats:
        """From the sums over all the rows, whoever made them. They give the moments too."""
        self.gram = gram = sums / self.weight
        self.moments = self._checked(Moments(gram[0], gram.diagonal()))
        return gram

    @cached_property
    def moments(self) -> Moments:
        return self._checked(_moments(self.blocks))

    @cached_property
    def outliers(self) -> Outliers:
        largest_possible = np.sqrt(self.moments.mean_squares) * math.sqrt(self.weight / self.lightest)
        return find_outliers(self.blocks, largest_possible[1:])

    @property
    def is_uneven(self) -> bool:
        """A few rows may outweigh all the rest."""
        return self.has_unequal_weights or self.outliers.exist

    @cached_property
    def usual_sizes(self) -> Floats:
        """Of each column's cells, whatever its outliers."""
        sizes = self.moments.sizes
        sizes[self.outliers.positions] = self.outliers.usual
        return sizes

    def with_blocks(self, blocks: Source[Block]) -> "Design":
        """Other rows of the same columns."""
        return Design(blocks, self.centres, self.name, self.budget, self.start)

    def equilibrated(self) -> "Design":
        """The same rows, weighted so that none outweighs the rest. That changes no rank."""
        outliers = self.outliers
        return self.with_blocks(self.blocks.map(lambda block: replace(block, weights=outliers.excess(block) ** -2)))

    def _checked(self, moments: Moments) -> Moments:
        too_small = (moments.mean_squares < limits.LARGEST_VALUE**-2) & (moments.means != 0)
        for position in np.flatnonzero(too_small | ~(moments.mean_squares < limits.LARGEST_VALUE**2))[:1]:
            raise out_of_range(self.name(position))
        return moments

    def uncentred(self, direction: Floats) -> Floats:
        """A change of theta, in the file's units."""
        return with_intercept(direction[0] - np.tensordot(self.centres, direction[1:], 1), direction[1:])

    def for_blocks(self, theta: Floats) -> Floats:
        """From a theta in the file's units."""
        return with_intercept(theta[0] - self.start + np.tensordot(self.centres, theta[1:], 1), theta[1:])

    def sample(self, fraction: int) -> "Design":
        """About 1/fraction of the rows, in short runs. The same ones however the rows are cut into blocks."""
        firsts = np.cumsum([0, *self.block_rows])

        def draw(index: int, block: Block) -> Block:
            first, stop = firsts[index : index + 2]
            runs = np.arange(first // _RUN, stop // _RUN + 1)
            rows = (runs[runs * _GOLDEN_RATIO % 1 * fraction < 1, None] * _RUN + np.arange(_RUN)).ravel()
            return block.take(rows[(first <= rows) & (rows < stop)] - first)

        if fraction not in self._samples:
            blocks = self.blocks.map_indexed(draw).stored(group=max(fraction // 2, 1), join=Block.stack)
            self._samples[fraction] = self.with_blocks(blocks)
        return self._samples[fraction]


def find_centres(sample: Source[Block | None]) -> Floats:
    """What to subtract from the columns, such as timestamps, that are far from zero for their spread.

    Left there, that distance would cancel digits in every sum. The subtraction itself loses none of a value
    that is at least half the centre. Quartiles decide, as one huge cell would own a mean and a variance.
    """
    features = Block.stack(sample.sum(lambda block: [] if block is None else [block])).features
    centres, cells = np.zeros(features.width), features.cells()
    is_full = np.bincount(cells.columns, minlength=features.width) == max(features.rows, 1)
    if not is_full.any():
        return centres
    table, chosen = np.empty((is_full.sum(), features.rows)), is_full[cells.columns]
    table[np.cumsum(is_full)[cells.columns[chosen]] - 1, cells.rows[chosen]] = cells.values[chosen]
    table.sort(axis=1)
    last = features.rows - 1
    lower, median, upper = table[:, [last // 4, last // 2, last - last // 4]].T
    is_far = (np.abs(median) > _FAR_FROM_ZERO * (upper - lower)) & (np.abs(table).min(axis=1) >= np.abs(median) / 2)
    centres[is_full] = np.where(is_far, median, 0.0)
    return centres


def out_of_range(name: str) -> DataError:
    largest = limits.LARGEST_VALUE
    return DataError(f"The values of {quoted(name)} are over {largest:g} or under {1 / largest:g}. Rescale them.")


def _describe(block: Block) -> tuple[int, float, float, float, Work, bool]:
    weights = np.ones(1) if block.weights is None else block.weights
    total = block.rows if block.weights is None else weights.sum()
    lightest, heaviest = weights.min(initial=np.inf), weights.max(initial=0)
    return block.rows, total, lightest, heaviest, block.features.work, block.offset is not None


def _moments(blocks: Source[Block]) -> Moments:
    return Moments.of_edge(*blocks.sum(lambda block: block.edge(block.weighted(np.ones(block.rows)))))
