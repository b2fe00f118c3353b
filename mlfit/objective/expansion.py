"""The loss of each row to second order about one theta. An expansion travels to the blocks."""

import os
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Mask
from mlfit.families.curvature import Curvature
from mlfit.families.loss import Loss
from mlfit.matrices.block import Block
from mlfit.matrices.factor import EPSILON

# A probability or an expected count under this is as good as zero: a billion such rows would show one event.
FLAT = 1e-9
_SLOPE_ROUNDING = 64 * EPSILON  # of a slope's size plus its change when the score's size doubles


class Terms(NamedTuple):
    """Weighted, and without what is set aside."""

    slopes: Floats
    curvature: Curvature


class RowTest(NamedTuple):
    overshooting: int  # scores
    flat: int  # of those
    largest_move: float  # of a score that has curvature

    @staticmethod
    def of(parts: list["RowTest"]) -> "RowTest":
        overshooting, flat, moves = zip(*parts, strict=True)
        return RowTest(sum(overshooting), sum(flat), max(moves))


class Expansion:
    """Any rows may be set aside: a loss is never negative, so what is left of the cost is a lower bound on it.

    Those set aside here are the flat ones that overshot along each of the `rejected` directions in turn.
    A row with several scores has single scores set aside, by making them minus infinity.
    """

    def __init__(self, loss: Loss, theta: Floats, rejected: tuple[Floats, ...] = ()) -> None:
        self.loss, self.theta, self.rejected = loss, theta, rejected
        self._key = os.urandom(8)

    def curvature(self, block: Block) -> Curvature:
        """A block that stays in memory remembers it until another expansion asks."""
        memo = block.memo
        if memo is None or memo[0] != self._key:
            z, weights = self.kept(block)
            memo = block.memo = self._key, self._curvature(z, block.target, weights)
        return memo[1]

    def _curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return self.loss.curvature(z, y, weights)

    def terms(self, block: Block) -> Terms:
        z, weights = self.kept(block)
        slopes = _weighted(self.loss.values_and_slopes(z, block.target)[1], weights)
        return Terms(slopes, self._curvature(z, block.target, weights))

    def loss_set_aside(self, block: Block) -> float:
        """A user's loss may level off at any height. On an exponential tail what is left of it is its slope."""
        values, slopes = self.loss.values_and_slopes(block.scores(self.theta), block.target)
        z, weights = self.kept(block)
        if z.ndim > 1:
            return float(block.weighted(np.abs(slopes) * np.isneginf(z)).sum()) / (1 - FLAT * z.shape[1])
        left = values if self.loss.is_likelihood else np.abs(slopes)
        return float((block.weighted(left) - _weighted(left, weights)).sum())

    def test(self, block: Block, moves: Floats) -> tuple[RowTest, Curvature]:
        z, weights = self.kept(block)
        overshooting, curvature = self._overshooting(z, block.target, weights, moves)
        flat = np.count_nonzero(overshooting & self.is_flat(z, block.target)) if overshooting.any() else 0
        largest = float(np.abs(moves).max(where=curvature.diagonal() > 0, initial=0))
        return RowTest(int(np.count_nonzero(overshooting)), int(flat), largest), curvature

    def kept(self, block: Block) -> tuple[Floats, Floats | None]:
        """The scores and the weights."""
        z, y, weights = block.scores(self.theta), block.target, block.weights
        for direction in self.rejected:
            aside = self.is_flat(z, y) & self._overshooting(z, y, weights, block.times(direction))[0]
            z, weights = without(aside, z, weights)
        return z, weights

    def is_flat(self, z: Floats, y: Floats, below: float = FLAT) -> Mask:
        values, slopes = self.loss.exact.values_and_slopes(z, y)
        if z.ndim > 1:
            return (slopes >= 0) & (slopes <= below) & (z < z.max(axis=1, keepdims=True))
        return (values if self.loss.is_likelihood else np.abs(slopes)) <= below

    def _overshooting(self, z: Floats, y: Floats, weights: Floats | None, moves: Floats) -> tuple[Mask, Curvature]:
        loss = self.loss.exact
        curvature = loss.curvature(z, y, weights)

        def turn(change: Floats) -> Floats:
            before, after = (_weighted(loss.values_and_slopes(at, y)[1], weights) for at in (z, z + change))
            return np.abs(after - before) + _SLOPE_ROUNDING * (np.abs(before) + curvature.diagonal() * (1 + np.abs(z)))

        return curvature.overshoots(moves, turn), curvature


def without(aside: Mask, z: Floats, weights: Floats | None) -> tuple[Floats, Floats | None]:
    if z.ndim > 1:
        return np.where(aside, -np.inf, z), weights
    return z, np.where(aside, 0.0, 1.0 if weights is None else weights)


def _weighted(per_row: Floats, weights: Floats | None) -> Floats:
    return per_row if weights is None else (per_row.T * weights).T
