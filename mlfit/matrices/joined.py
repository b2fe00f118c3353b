"""Matrices side by side, such as dense numbers and sparse indicators."""

from collections.abc import Sequence
from itertools import accumulate, combinations
from typing import Self

import numpy as np

from mlfit.arrays import Floats, Rows
from mlfit.matrices.matrix import Cells, Matrix, Work


class Joined(Matrix):
    """The product of two parts is taken by making the earlier one dense, so dense parts should come first."""

    def __init__(self, parts: Sequence[Matrix]) -> None:
        self.parts = parts
        self.rows, self.width = parts[0].rows, sum(part.width for part in parts)
        ends = list(accumulate(part.width for part in parts))
        self._spans = [(part, slice(end - part.width, end)) for part, end in zip(parts, ends, strict=True)]

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.parts)

    @property
    def work(self) -> Work:
        works = [part.work for part in self.parts]
        pairs = combinations(zip(self.parts, works, strict=True), 2)
        between = sum(left.width * right.product / 2 for (left, _), (_, right) in pairs)
        return Work(sum(work.product for work in works), sum(work.gram for work in works) + between)

    def times(self, vectors: Floats) -> Floats:
        first, *others = (part.times(vectors[span]) for part, span in self._spans)
        return sum(others, first)

    def transposed_times(self, vectors: Floats) -> Floats:
        return np.concatenate([part.transposed_times(vectors) for part in self.parts])

    def squares_times(self, vectors: Floats) -> Floats:
        return np.concatenate([part.squares_times(vectors) for part in self.parts])

    def gram(self, weights: Floats | None) -> Floats:
        gram = np.empty((self.width, self.width))
        for part, span in self._spans:
            gram[span, span] = part.gram(weights)
        for (left, first), (right, second) in combinations(self._spans, 2):
            dense = left.to_array()
            gram[second, first] = right.transposed_times(dense if weights is None else dense * weights[:, None])
            gram[first, second] = gram[second, first].T
        return gram

    def take(self, rows: Rows) -> Self:
        return type(self)([part.take(rows) for part in self.parts])

    def centred(self, centres: Floats) -> Self:
        return type(self)([part.centred(centres[span]) for part, span in self._spans])

    def absolute(self) -> Self:
        return type(self)([part.absolute() for part in self.parts])

    def squared(self) -> Self:
        return type(self)([part.squared() for part in self.parts])

    def cells(self) -> Cells:
        parts = [(part.cells(), span.start) for part, span in self._spans]
        shifted = (cells._replace(columns=cells.columns + first) for cells, first in parts)
        return Cells(*map(np.concatenate, zip(*shifted, strict=True)))

    def to_array(self) -> Floats:
        return np.hstack([part.to_array() for part in self.parts])

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        return cls([column[0].stack(column) for column in zip(*(part.parts for part in parts), strict=True)])
