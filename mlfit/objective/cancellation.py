"""Rows whose score is the small difference of huge terms, as when a fill value stands in every column.

At 1e20 such a score is rounded by thousands, and Newton's method cannot see where its loss begins to rise.
The relaxed objective multiplies that score by k < 1, to where it can, and the row's weight by a tiny w.
By convexity w loss(k z) <= loss(z) + w loss(0), so the relaxed optimum, less w loss(0), is under the true one.
"""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Rows, along_rows
from mlfit.families.loss import Loss
from mlfit.matrices.block import Block
from mlfit.matrices.factor import EPSILON
from mlfit.objective.objective import Objective

_UNRESOLVED = 1e13  # terms this large round their sum by 0.002
_LARGEST_SCALE = 1 / 30  # a relaxed score of 1 is then a true one with a loss of exp(-30)


class Cancellation(NamedTuple):
    cost: float  # that rounding the scores may add
    unresolved_weight: float  # as a share of all the rows'
    unresolved_cost: float  # at a score of zero


def term_sizes(objective: Objective, theta: Floats | None = None) -> Floats:
    """The size of each coefficient of an outlying column, as it is held or as it is reported.
    Without a theta, the size that would move a usual row's score by 1."""
    sizes, outliers = np.zeros(objective.design.size), objective.design.outliers
    sizes[outliers.positions] = 1 / outliers.usual
    if theta is not None:
        largest = np.maximum(np.abs(theta), np.abs(objective.reported_change(theta)))
        sizes[outliers.positions] = largest.reshape(len(theta), -1).max(axis=1)[outliers.positions]
    return sizes


def measure_cancellation(objective: Objective, theta: Floats, sizes: Floats) -> Cancellation:
    loss, design = objective.loss.exact, objective.design
    totals = design.blocks.sum(lambda block: _sums(block, loss, theta, sizes))
    return Cancellation(*(float(total) / design.weight for total in totals))


def _sums(block: Block, loss: Loss, theta: Floats, sizes: Floats) -> tuple[float, float, float]:
    terms = block.magnitudes(sizes)
    chosen = np.flatnonzero(terms > EPSILON**-0.25)  # the others' errors, squared, are under 1e-23
    rows, terms = block.take(chosen), terms[chosen]
    z, y = rows.scores(theta), rows.target
    (values, slopes), (at_zero, uphill) = loss.values_and_slopes(z, y), loss.values_and_slopes(0 * z, y)
    errors = along_rows(EPSILON * terms, z) * np.where(uphill < 0, -1, 1)
    tangent = slopes * errors if z.ndim == 1 else (slopes * errors).sum(axis=1)
    rises = [loss.values(z + side * errors, y) - values - side * tangent for side in (1, -1)]
    is_unresolved = terms > _UNRESOLVED
    return tuple(
        rows.weighted(part).sum() for part in (np.maximum(*rises), 1.0 * is_unresolved, is_unresolved * at_zero)
    )


def relaxed(objective: Objective, sizes: Floats, largest_terms: float, weight: float) -> Objective:
    """For thetas of about these sizes. Its cost is a mean over the same total weight."""

    def relax(block: Block) -> Block:
        terms = block.magnitudes(sizes)
        is_unresolved = terms > _UNRESOLVED
        scales = np.where(is_unresolved, np.minimum(largest_terms / terms.clip(min=1), _LARGEST_SCALE), 1.0)
        weights = block.weighted(np.where(is_unresolved, weight, 1.0))
        return _ScaledRows(block.features, block.target, weights, offset=block.offset, scales=scales)

    design = copy.copy(objective.design)
    design.blocks = design.blocks.map(relax)
    return Objective(design, objective.loss, objective.penalty, objective.free)


@dataclass(eq=False, kw_only=True)
class _ScaledRows(Block):
    """Each row is multiplied by its scale, with its intercept and its offset."""

    scales: Floats

    def _scaled(self, per_row: Floats) -> Floats:
        return along_rows(self.scales, per_row) * per_row

    def scores(self, theta: Floats) -> Floats:
        return self.times(theta) + (0 if self.offset is None else self._scaled(self.offset))

    def times(self, direction: Floats) -> Floats:
        return self._scaled(super().times(direction))

    def magnitudes(self, sizes: Floats) -> Floats:
        return self._scaled(super().magnitudes(sizes))

    def correlate(self, per_row: Floats) -> tuple[Floats, Floats]:
        return super().correlate(self._scaled(per_row))

    def correlate_sizes(self, per_row: Floats) -> Floats:
        return super().correlate_sizes(self._scaled(per_row))

    def edge(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        return Block(self.features, self.target).edge(self._scaled(self._scaled(weights)))

    def gram(self, weights: Floats | None) -> Floats:
        return Block(self.features, self.target).gram(self.scales**2 * (1 if weights is None else weights))

    def take(self, rows: Rows) -> Block:
        taken = super().take(rows)
        return _ScaledRows(taken.features, taken.target, taken.weights, offset=taken.offset, scales=self.scales[rows])
