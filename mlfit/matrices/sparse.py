"""The sparse kind of matrix. Importing this module imports scipy.sparse."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array, csr_array

from mlfit.arrays import Floats, Ints, Rows
from mlfit.matrices.compressed import as_csr, as_transposed
from mlfit.matrices.crosstab import crosstab, crosstab_work
from mlfit.matrices.entries import Entries
from mlfit.matrices.matrix import NANOSECONDS_PER_MULTIPLY, Cells, Matrix, Work

_NANOSECONDS_PER_SPARSE_MULTIPLY = 4.0  # rough, like all of Work: it only has to rank the ways


class Sparse(Matrix):
    def __init__(self, entries: Entries, width: int) -> None:
        self.entries = entries
        self.rows, self.width = entries.rows, width

    def __reduce__(self) -> tuple[Any, ...]:
        return Sparse, (self.entries, self.width)

    @classmethod
    def summing_repeats(cls, entries: Entries, width: int) -> Self:
        matrix = cls(entries, width)
        if matrix._numerators.has_canonical_format:
            return matrix
        summed = matrix._to_scipy().copy()
        summed.sum_duplicates()
        return cls._from_scipy(summed)

    @classmethod
    def _from_scipy(cls, matrix: csr_array) -> Self:
        return cls(Entries(matrix.indptr, matrix.indices, matrix.data).packed(), matrix.shape[1])

    def _to_scipy(self, values: Floats | None = None) -> csr_array:
        values = self.entries.values() if values is None else values
        return as_csr(self.entries._replace(numerators=values), self.width)

    @cached_property
    def _numerators(self) -> csr_array:
        return as_csr(self.entries, self.width)

    @cached_property
    def _transposed_numerators(self) -> csc_array:
        return as_transposed(self.entries, self.width)

    @property
    def nbytes(self) -> int:
        return self.entries.nbytes

    @property
    def work(self) -> Work:
        return Work(0.8 * len(self.entries.keys), self._cheapest_gram()[0])

    def _cheapest_gram(self) -> tuple[float, Callable[[Floats | None], Floats]]:
        multiplies = float(np.square(np.diff(self.entries.starts), dtype=float).sum())
        ways: list[tuple[float, Callable[[Floats | None], Floats]]] = [
            (_NANOSECONDS_PER_SPARSE_MULTIPLY * multiplies + self.width**2, self._sparse_gram),
            (self.rows * self.width * (1 + NANOSECONDS_PER_MULTIPLY * self.width), super().gram),
            (crosstab_work(self.entries) + self.width**2, partial(crosstab, self.entries, self.width)),
        ]
        return min(ways, key=lambda way: way[0])

    def times(self, vectors: Floats) -> Floats:
        return self._divided(self._numerators @ vectors)

    def transposed_times(self, vectors: Floats) -> Floats:
        return self._transposed_numerators @ self._divided(vectors)

    def _divided(self, per_row: Floats) -> Floats:
        return per_row if self.entries.denominator == 1 else per_row / self.entries.denominator

    def squares_times(self, vectors: Floats) -> Floats:
        return self.squared().transposed_times(vectors)

    def gram(self, weights: Floats | None) -> Floats:
        return self._cheapest_gram()[1](weights)

    def _sparse_gram(self, weights: Floats | None) -> Floats:
        weighted = plain = self._to_scipy()
        if weights is not None:
            weighted = self._to_scipy(plain.data * np.repeat(weights, np.diff(self.entries.starts)))
        return (plain.T.tocsr() @ weighted).toarray()

    def take(self, rows: Rows) -> Self:
        if isinstance(rows, slice) or self.entries.numerators is None:
            return type(self)(self.entries.take(rows), self.width)
        taken = self._numerators[rows]
        return type(self)(Entries(taken.indptr, taken.indices, taken.data, self.entries.denominator), self.width)

    def centred(self, centres: Floats) -> Self:
        columns: Ints = np.flatnonzero(centres)
        if not len(columns):
            return self
        every_row = Entries(
            np.arange(self.rows + 1) * len(columns), np.tile(columns, self.rows), np.tile(centres[columns], self.rows)
        )
        return self._from_scipy(self._to_scipy() - type(self)(every_row, self.width)._to_scipy())

    def absolute(self) -> Self:
        numerators = self.entries.numerators
        if numerators is None:
            return self
        return type(self)(self.entries._replace(numerators=np.abs(numerators)), self.width)

    def squared(self) -> Self:
        starts, keys, numerators, denominator = self.entries
        if numerators is None:
            return self
        return type(self)(Entries(starts, keys, np.square(numerators, dtype=float), denominator**2), self.width)

    def cells(self) -> Cells:
        entries = self.entries.keeping(self.entries.values() != 0)
        return Cells(np.repeat(np.arange(self.rows), np.diff(entries.starts)), entries.keys, entries.values())

    def to_array(self) -> Floats:
        return self._to_scipy().toarray()

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        return cls(Entries.stack([part.entries for part in parts]), parts[0].width)
