"""Seeded choices of rows. They depend on the order of the rows, and not on how these are cut into chunks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Ints, Mask
from mlfit.dataset.target import Target
from mlfit.execution.shuffle import shuffled
from mlfit.execution.source import Source
from mlfit.readers.chunk import Chunk

Selection = Callable[[int, Chunk], Mask]


class Fold(NamedTuple):
    """Each row has the number of one fold. The methods take an array of those."""

    number: int
    is_in_order: bool = False  # it then trains only on the folds before it

    def trains_on(self, numbers: Ints) -> Mask:
        return numbers < self.number if self.is_in_order else numbers != self.number

    def holds_out(self, numbers: Ints) -> Mask:
        return numbers == self.number


class Shuffle:
    """Gives every row a random place among the rows of its class, or among all if there are no classes."""

    def __init__(self, chunks: Source[Chunk], target: Target, seed: object) -> None:
        self._target, self._seed = target, seed
        strata = max(len(target.class_names), 1)
        counts = np.array(chunks.collect(lambda chunk: np.bincount(_strata(target, chunk), minlength=strata)))
        self._before = np.cumsum(counts, axis=0) - counts
        self.sizes: Ints = counts.sum(axis=0)

    def _draw(self, index: int, chunk: Chunk) -> tuple[Ints, Ints]:
        strata = _strata(self._target, chunk)
        places = np.empty(chunk.rows, np.int64)
        for stratum in np.flatnonzero(np.bincount(strata)).tolist():
            rows = np.flatnonzero(strata == stratum)
            ranks = self._before[index, stratum] + np.arange(len(rows))
            places[rows] = shuffled(ranks, int(self.sizes[stratum]), (self._seed, stratum))
        return strata, places

    def quotas(self, fraction: float) -> Ints:
        """Each class's part of that fraction of all the rows, by largest remainder."""
        exact = fraction * self.sizes
        quotas = np.floor(exact).astype(np.int64)
        quotas[np.argsort(quotas - exact, kind="stable")[: round(exact.sum()) - quotas.sum()]] += 1
        return quotas

    def first(self, quotas: Ints) -> Selection:
        def select(index: int, chunk: Chunk) -> Mask:
            strata, places = self._draw(index, chunk)
            return places < quotas[strata]

        return select

    def assign_folds(self, folds: int, index: int, chunk: Chunk) -> Ints:
        """Rows go to each fold in turn, class after class, so folds differ by at most one row."""
        strata, places = self._draw(index, chunk)
        before = np.cumsum(self.sizes) - self.sizes
        return (before[strata] + places) % folds


def chosen(chunks: Source[Chunk], selection: Selection) -> Source[Chunk]:
    return chunks.map_indexed(lambda index, chunk: chunk.where(selection(index, chunk)))


def not_chosen(chunks: Source[Chunk], selection: Selection) -> Source[Chunk]:
    return chunks.map_indexed(lambda index, chunk: chunk.where(~selection(index, chunk)))


def _strata(target: Target, chunk: Chunk) -> Ints:
    return target.encode(chunk).astype(np.intp) if target.classes else np.zeros(chunk.rows, np.intp)
