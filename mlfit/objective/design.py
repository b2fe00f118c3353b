"""The training blocks, and what is known of them whatever the loss or penalty."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats
from mlfit.errors import DataError, quoted
from mlfit.execution.budget import Budget
from mlfit.execution.source import Source
from mlfit.matrices.block import Block, with_intercept
from mlfit.matrices.matrix import Work

_FAR_FROM_ZERO = 30  # standard deviations
_RUN = 16
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples spread evenly, and fall in step with no pattern in the rows


class Moments(NamedTuple):
    """Weighted, with the intercept's column of ones first."""

    means: Floats
    mean_squares: Floats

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
        rows, weights, lightest, work, offsets = zip(*blocks.collect(_describe), strict=True)
        self.block_rows: tuple[int, ...] = rows
        self.rows: int = sum(rows)
        self.has_offset = any(offsets)
        self.weight, self.lightest = math.fsum(weights), float(min(lightest))
        self.work = Work(*map(sum, zip(*work, strict=True)))

    @cached_property
    def gram(self) -> Floats:
        gram = self.blocks.sum(lambda block: block.gram(block.weights)) / self.weight
        self.moments = self._checked(Moments(gram[0], gram.diagonal()))  # which saves their own pass
        return gram

    @cached_property
    def moments(self) -> Moments:
        return self._checked(_moments(self.blocks))

    def _checked(self, moments: Moments) -> Moments:
        too_small = (moments.mean_squares < limits.LARGEST_VALUE**-2) & (moments.means != 0)
        for position in np.flatnonzero(too_small | ~(moments.mean_squares < limits.LARGEST_VALUE**2))[:1]:
            raise out_of_range(self.name(position))
        return moments

    def uncentred(self, direction: Floats) -> Floats:
        """A change of theta, in the file's units."""
        return with_intercept(direction[0] - np.tensordot(self.centres, direction[1:], 1), direction[1:])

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
            self._samples[fraction] = Design(blocks, self.centres, self.name, self.budget, self.start)
        return self._samples[fraction]


def find_centres(sample: Source[Block | None]) -> Floats:
    """What to subtract from the columns, such as timestamps, that are far from zero for their spread.

    Left there, that distance would cancel digits in every sum. The subtraction itself loses none:
    it is exact for values within a factor of two of the centre.
    """
    moments = _moments(sample)
    is_far = moments.means**2 > _FAR_FROM_ZERO**2 * moments.variances
    return np.where(is_far, moments.means, 0.0)[1:]


def out_of_range(name: str) -> DataError:
    largest = limits.LARGEST_VALUE
    return DataError(f"The values of {quoted(name)} are over {largest:g} or under {1 / largest:g}. Rescale them.")


def _describe(block: Block) -> tuple[int, float, float, Work, bool]:
    weights = block.weights
    total, lightest = (block.rows, 1.0) if weights is None else (weights.sum(), weights.min(initial=np.inf))
    return block.rows, total, lightest, block.features.work, block.offset is not None


def _moments(blocks: Source[Block] | Source[Block | None]) -> Moments:
    def sums(block: Block | None) -> tuple[Any, Any, Any]:
        if block is None:
            return 0.0, 0.0, 0.0
        weights = block.weighted(np.ones(block.rows))
        return *block.correlate(weights), block.features.squares_times(weights)

    weight, linear, squares = blocks.sum(sums)
    return Moments(with_intercept(weight, linear) / weight, with_intercept(weight, squares) / weight)
