"""Robust and clustered covariances: bread x meat x bread (Zeileis, Koell and Graham, 2020).

The bread is R R', for a root R of the inverse information. Each row's score is taken along the columns of R, where
the bread is the identity, so the meat is all that is left and no digits go in inverting anything.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np

from mlfit.arrays import Floats, Ints, along_rows
from mlfit.families.loss import Loss
from mlfit.inference.estimate import Estimate
from mlfit.matrices.block import Block

_BAND_VALUES = 1 << 18
_FULL_LEVERAGE = 1 - 1e-8  # above this a row's residual is only rounding, and HC3 divides by zero


class Influence(NamedTuple):
    """What is needed to find each row's score in a block. It can be sent to a worker."""

    loss: Loss
    theta: Floats
    root: Floats
    weights_are_copies: bool

    def bands(self, block: Block) -> Iterator[tuple[Block, Floats, Floats]]:
        """Runs of rows, each with its scores z and with its features times the root."""
        height = max(_BAND_VALUES // self.root[0].size, 16)
        for start in range(0, max(block.rows, 1), height):
            band = block.take(slice(start, start + height))
            moves = band.times(self.root.reshape(len(self.root), -1))
            yield band, band.scores(self.theta), moves.reshape(band.rows, *self.root.shape[1:])

    def scores(self, band: Block, z: Floats, moves: Floats) -> Floats:
        slopes = band.weighted(self.loss.values_and_slopes(z, band.target)[1])
        return slopes[:, None] * moves if slopes.ndim == 1 else np.einsum("ik,ikr->ir", slopes, moves)

    def leverages(self, band: Block, z: Floats, moves: Floats) -> Floats:
        """The diagonal of the hat matrix; with several scores, the trace of each row's block of it."""
        information = self.loss.information(z, band.target, band.weights)
        if z.ndim == 1:
            return information.diagonal() * np.einsum("ir,ir->i", moves, moves)
        return np.sum([(information.times(move.copy()) * move).sum(1) for move in np.moveaxis(moves, -1, 0)], axis=0)


def robust_meat(estimate: Estimate, influence: Influence, is_hc3: bool) -> Floats:
    """It has NaN if HC3 is undefined."""
    return estimate.objective.design.blocks.sum(partial(_outer_products, influence, is_hc3))


def _outer_products(influence: Influence, is_hc3: bool, block: Block) -> Floats:
    meat = np.zeros((influence.root.shape[-1],) * 2)
    for band, z, moves in influence.bands(block):
        scores = influence.scores(band, z, moves)
        copies = band.copies if influence.weights_are_copies and band.copies is not None else np.ones(band.rows)
        divisors = np.sqrt(copies)  # each copy has its share of the score, and is a term of its own
        if is_hc3:
            leverages = influence.leverages(band, z, moves) / copies
            divisors = divisors * np.where(leverages < _FULL_LEVERAGE, 1 - leverages, np.nan)
        scores /= along_rows(divisors, scores)
        meat += np.dot(scores.T, scores)
    return meat


def clustered_meat(estimate: Estimate, influence: Influence, ways: int) -> tuple[Floats, list[int]]:
    """Also returns the number of clusters in each of the `ways` columns, which are the first of the blocks' groups.
    The meat of two is the sum of theirs, less that of their intersection (Cameron, Gelbach and Miller, 2011)."""
    subsets = [subset for size in range(1, ways + 1) for subset in combinations(range(ways), size)]
    sums = estimate.objective.design.blocks.sum(partial(_cluster_sums, influence, subsets))
    totals = [its.merged() for its in sums]
    meats = [(-1) ** (len(subset) + 1) * np.dot(its.T, its) for subset, its in zip(subsets, totals, strict=True)]
    return np.sum(meats, axis=0), [len(its) for its in totals[:ways]]


class _ClusterSums:
    """The summed scores of the clusters that occur, so that a block's cost depends only on its rows."""

    def __init__(self, keys: Ints, scores: Floats) -> None:
        self._parts: list[tuple[Ints, Any]] = [(keys, scores)]
        self.merged()

    def __iadd__(self, other: Self) -> Self:
        self._parts += other._parts
        if sum(len(keys) for keys, _ in self._parts) > 4 * len(self._parts[0][0]):  # a fixed share of the work
            self.merged()
        return self

    def merged(self) -> Floats:
        keys, scores = map(np.concatenate, zip(*self._parts, strict=True))
        if keys.max(initial=0) < len(keys):  # counting by the keys themselves spares a sort
            found, positions = np.arange(keys.max() + 1), keys
        else:
            found, positions = np.unique(keys, return_inverse=True)
        occurs = np.bincount(positions, minlength=len(found)) > 0
        sums = np.column_stack([np.bincount(positions, column, len(found)) for column in scores.T])
        self._parts = [(found[occurs], sums[occurs])]
        return self._parts[0][1]


def _cluster_sums(influence: Influence, subsets: list[tuple[int, ...]], block: Block) -> tuple[_ClusterSums, ...]:
    assert block.groups is not None
    scores = np.concatenate([influence.scores(*band) for band in influence.bands(block)])
    codes = block.groups.astype(np.int64)
    return tuple(_ClusterSums(codes[:, subset] @ (1 << 32 * np.arange(len(subset))), scores) for subset in subsets)
