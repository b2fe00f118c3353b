"""Regresses columns on the indicators D of some factors: D' W D G = D' W V. Importing this imports scipy.sparse.

The largest factor's block of D' W D is diagonal, so it is eliminated exactly. Conjugate gradients solve for the others,
through the factors' cross-tabulations, and never go back to the rows.
"""

from itertools import accumulate, combinations, pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array

from mlfit import progress
from mlfit.arrays import Floats, Ints
from mlfit.errors import ConvergenceError
from mlfit.matrices.block import Block

# A residual r leaves an error of at most r' r / e in the squared length of a column, where e is the least eigenvalue
# of the scaled system. Even a chain of 10,000 levels, the worst way to connect so many, has an e of 1e-8.
_RESIDUAL = 1e-18  # of the column's squared length within the largest factor
_ROUNDING = 1e-27  # of its whole squared length: what sums over the rows cannot resolve
_NEGLIGIBLE = 1e-12  # of a level's weight: a reduced diagonal below this is only rounding
_ITERATIONS_PER_LEVEL, _SPARE_ITERATIONS = 10, 100  # exact arithmetic would need one for each
_DENSE_CELLS, _FEW_LEVELS = 1 << 20, 16  # such a table is about as large as the right sides, or as a block


class Layout(NamedTuple):
    """The levels of all the factors are numbered in one run, from the largest factor to the smallest."""

    sizes: tuple[int, ...]

    @property
    def starts(self) -> list[int]:
        return list(accumulate(self.sizes, initial=0))

    def codes(self, block: Block) -> Ints:
        """A column for each factor. They are the last of the block's groups."""
        assert block.groups is not None
        return block.groups[:, -len(self.sizes) :]

    def spread(self, by_level: Floats, codes: Ints) -> Floats:
        """D times a vector or a matrix."""
        first, *others = (by_level[start:].take(its, axis=0) for start, its in zip(self.starts, codes.T, strict=False))
        for other in others:
            first += other
        return first


class NormalEquations:
    """A sum over blocks."""

    def __init__(self, layout: Layout, codes: Ints, weights: Floats, columns: Floats) -> None:
        """`columns` has a row for each row of the block."""
        (rows, factors), starts = codes.shape, np.array(layout.starts, np.int32)
        levels = np.ascontiguousarray(codes + starts[:-1])
        weighted = csc_array(
            (np.repeat(weights, factors), levels.ravel(), np.arange(rows + 1, dtype=np.int32) * factors),
            (starts[-1], rows),
        )
        self.layout, self.right_sides = layout, weighted @ columns
        self.diagonal = weighted @ np.ones(rows)
        self.gram = np.dot(columns.T, columns * weights[:, None])
        self.tables = {
            (first, second): _cross_tabulation(
                codes[:, first], codes[:, second], weights, (layout.sizes[first], layout.sizes[second])
            )
            for first, second in combinations(range(factors), 2)
        }

    def __iadd__(self, other: Self) -> Self:
        self.right_sides += other.right_sides
        self.diagonal += other.diagonal
        self.gram += other.gram
        for pair, table in other.tables.items():
            self.tables[pair] = self.tables[pair] + table
        return self

    def solve(self, guess: Floats | None) -> tuple[Floats, Floats]:
        """G, and the Gram matrix of what is left of the columns. A level without weight gets zeros."""
        largest = self.layout.sizes[0]
        inverse = 1 / np.where(self.diagonal[:largest] > 0, self.diagonal[:largest], np.inf)[:, None]
        means = inverse * self.right_sides[:largest]
        within = self.gram - means.T @ self.right_sides[:largest]
        if not self.tables:
            return means, within
        reduced = _Reduced(self, inverse)
        right_sides = self.right_sides[largest:] - reduced.to_others(means)
        enough = np.maximum(_RESIDUAL * within.diagonal(), _ROUNDING * self.gram.diagonal())
        others, residuals = _conjugate_gradients(
            reduced, right_sides, None if guess is None else guess[largest:], enough
        )
        left = within - right_sides.T @ others - others.T @ residuals
        return np.vstack([means - inverse * reduced.to_largest(others), others]), (left + left.T) / 2


def _cross_tabulation(first: Ints, second: Ints, weights: Floats, shape: tuple[int, int]) -> Floats | csr_array:
    if shape[0] * shape[1] <= _DENSE_CELLS or shape[1] <= _FEW_LEVELS:
        return np.bincount(first.astype(np.intp) * shape[1] + second, weights, shape[0] * shape[1]).reshape(shape) + 0.0
    return coo_array((weights, (first, second)), shape).tocsr()


class _Reduced:
    """The equations of the other factors, once the largest is eliminated: their Schur complement."""

    def __init__(self, equations: NormalEquations, inverse: Floats) -> None:
        starts, largest = equations.layout.starts, equations.layout.sizes[0]
        spans = [slice(start - largest, stop - largest) for start, stop in pairwise(starts)]
        self._with_largest = [
            (spans[second], table) for (first, second), table in equations.tables.items() if not first
        ]
        self._between = [
            (spans[first], spans[second], table) for (first, second), table in equations.tables.items() if first
        ]
        self._inverse, self._own = inverse, equations.diagonal[largest:, None]
        diagonal = self._own - np.vstack([(table * table).T @ inverse for _, table in self._with_largest])
        # A level that shares no level of the largest factor with another is determined by that factor alone.
        self.inverse_diagonal = 1 / np.where(diagonal > _NEGLIGIBLE * self._own, diagonal, np.inf)

    def to_largest(self, vectors: Floats) -> Floats:
        first, *others = (table @ vectors[span] for span, table in self._with_largest)
        for other in others:
            first += other
        return first

    def to_others(self, vectors: Floats) -> Floats:
        return np.vstack([table.T @ vectors for _, table in self._with_largest])

    def times(self, vectors: Floats) -> Floats:
        means = self.to_largest(vectors)
        means *= self._inverse
        products = self._own * vectors - self.to_others(means)
        for first, second, table in self._between:
            products[first] += table @ vectors[second]
            products[second] += table.T @ vectors[first]
        return products


def _conjugate_gradients(
    system: _Reduced, right_sides: Floats, guess: Floats | None, enough: Floats
) -> tuple[Floats, Floats]:
    """For all the columns at once, each until its residual is small enough. The system is singular but consistent."""
    solution = np.zeros_like(right_sides) if guess is None else guess.copy()
    residuals = right_sides.copy() if guess is None else right_sides - system.times(solution)
    directions = system.inverse_diagonal * residuals
    sizes = np.einsum("ij,ij->j", residuals, directions)
    for iteration in range(_SPARE_ITERATIONS + _ITERATIONS_PER_LEVEL * len(solution)):
        if not len(active := np.flatnonzero(sizes > enough)):
            return solution, residuals
        progress.announce(f"Absorbing the effects: iteration {iteration + 1}")
        along = directions.take(active, axis=1)
        products = system.times(along)
        lengths = sizes[active] / np.einsum("ij,ij->j", along, products)
        solution[:, active] += lengths * along
        residuals[:, active] -= lengths * products
        scaled = system.inverse_diagonal * residuals[:, active]
        new_sizes = np.einsum("ij,ij->j", residuals[:, active], scaled)
        directions[:, active], sizes[active] = scaled + new_sizes / sizes[active] * along, new_sizes
    raise ConvergenceError("The absorbed effects did not converge: too few rows connect their levels.")
