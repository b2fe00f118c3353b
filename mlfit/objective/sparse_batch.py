"""Batches of wide, sparse data, which see only the columns that they hold. Importing this imports scipy.sparse.

A column's penalty is charged only in the batches that hold it, divided by the chance that a batch does, which
leaves the estimates unbiased. See Pedregosa, Leblond and Lacoste-Julien, "Breaking the nonsmooth barrier" (2017).
"""

from dataclasses import replace

import numpy as np

from mlfit.arrays import Floats, Ints, distinct
from mlfit.matrices.block import Block, with_intercept
from mlfit.matrices.joined import Joined
from mlfit.matrices.matrix import Matrix
from mlfit.matrices.sparse import Sparse
from mlfit.objective.batch import Batch
from mlfit.objective.coordinates import Scaled
from mlfit.objective.problem import Problem
from mlfit.objective.sampling import Sampling

_COMMON = 0.9  # a column that this share of batches hold is put in all of them


class SparseColumns:
    """Only the common columns are centred, since a centred column has no zeros. So these coordinates differ
    from the problem's, though only in what the intercept means."""

    def __init__(self, problem: Problem, scaled: Scaled, sampling: Sampling) -> None:
        design, penalty = problem.objective.design, problem.objective.penalty
        counts = design.blocks.sum(lambda block: np.concatenate(list(map(_count_entries, _parts(block.features)))))
        chances = with_intercept(1.0, sampling.chance_of_any(np.maximum(counts, 1), design.rows))
        is_common = chances >= _COMMON
        chances[is_common] = 1
        self.problem, self.share_held = problem, float(chances.mean())
        scales, centres, unit = scaled.scales, scaled.centres * is_common, chances * scaled.cost_scale
        # Side by side, so that all that is known of a column is one read from memory.
        self.table = np.column_stack(
            [scales, centres, chances, penalty.l1 * scales / unit, penalty.l2 * scales**2 / unit]
        )
        self._shifts = (scaled.centres - centres) * scales / (scales[0] or 1.0)
        self._common = np.flatnonzero(is_common[1:]).astype(np.int32)
        self._places = np.empty(design.size, np.int32)  # of each column, in the matrix that was last narrowed

    def batch(self, block: Block) -> Batch:
        return _SparseBatch(self, block)

    def to_problem(self, x: Floats) -> Floats:
        moved = x.reshape(self.problem.shape).copy()
        moved[0] += self._shifts @ moved
        return moved.ravel()

    def from_problem(self, gradient: Floats) -> Floats:
        """The transpose of `to_problem`."""
        rows = gradient.reshape(self.problem.shape)
        return (rows + np.multiply.outer(self._shifts, rows[0])).ravel()

    def narrowed(self, features: Matrix) -> tuple[Matrix, Ints]:
        """The common columns and those with an entry, and their rows in theta, after the intercept's."""
        parts, rows, first = [], [np.zeros(1, np.intp)], 0
        for part in _parts(features):
            width = part.width
            if isinstance(part, Sparse):
                common = self._common[slice(*np.searchsorted(self._common, [first, first + width]))] - first
                kept = distinct(np.concatenate([part.entries.keys, common])).astype(np.intp)
                self._places[kept] = np.arange(len(kept), dtype=np.int32)
                part = Sparse(part.entries._replace(keys=self._places.take(part.entries.keys)), len(kept))
            else:
                kept = np.arange(width)
            parts.append(part)
            rows.append(kept + (1 + first))
            first += width
        return Joined(parts) if len(parts) > 1 else parts[0], np.concatenate(rows)


class _SparseBatch(Batch):
    def __init__(self, columns: SparseColumns, block: Block) -> None:
        features, self._held = columns.narrowed(block.features)
        super().__init__(columns.problem, replace(block, features=features))
        scales, centres, *weights = columns.table.take(self._held, axis=0).T
        self._coordinates = Scaled(scales, centres, columns.problem.cost_scale)
        scores, strength = columns.problem.objective.scores_per_row, columns.problem.objective.penalty.strength
        self.chances, l1, l2 = (np.repeat(its, scores) if scores > 1 else its for its in weights)
        self.l1, self._l2 = l1 if strength.l1 else None, l2 if strength.l2 else None

    def part_of(self, x: Floats) -> Floats:
        return x.reshape(self._problem.shape).take(self._held, axis=0).ravel()

    def put(self, part: Floats, x: Floats) -> None:
        x.reshape(self._problem.shape)[self._held] = part.reshape(-1, *self._problem.shape[1:])


def _parts(features: Matrix) -> list[Matrix]:
    return [its for part in features.parts for its in _parts(part)] if isinstance(features, Joined) else [features]


def _count_entries(part: Matrix) -> Ints:
    if isinstance(part, Sparse):
        return np.bincount(part.entries.keys, minlength=part.width)
    return np.full(part.width, part.rows)
