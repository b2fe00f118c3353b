"""A matrix is its products. This module has the interface and the dense kind.

Products are written with np.dot. The @ operator holds the GIL unless its result has over 500 values.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from mlfit.arrays import Floats, Ints, Rows

NANOSECONDS_PER_MULTIPLY = 0.03  # in a matrix product: about 64 GFLOPS
_CACHED_VALUES = 1 << 17  # 1 MB, a core's second-level cache


class Work(NamedTuple):
    """Rough nanoseconds. Counted, not timed, so that the same data always takes the same path."""

    product: float
    gram: float


class Cells(NamedTuple):
    """The cells of a matrix that are not zero, in any order."""

    rows: Ints
    columns: Ints
    values: Floats


class Matrix(ABC):
    rows: int
    width: int

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @property
    @abstractmethod
    def work(self) -> Work: ...

    @abstractmethod
    def times(self, vectors: Floats) -> Floats:
        """X @ vectors, for one vector or a matrix of them."""

    @abstractmethod
    def transposed_times(self, vectors: Floats) -> Floats:
        """X.T @ vectors."""

    @abstractmethod
    def squares_times(self, vectors: Floats) -> Floats:
        """(X * X).T @ vectors."""

    @abstractmethod
    def take(self, rows: Rows) -> Self: ...

    @abstractmethod
    def centred(self, centres: Floats) -> Self:
        """X - centres, where few centres are not zero unless X is dense."""

    @abstractmethod
    def to_array(self) -> Floats: ...

    @classmethod
    @abstractmethod
    def stack(cls, parts: Sequence[Self]) -> Self: ...

    def absolute(self) -> "Matrix":
        return Dense(np.abs(self.to_array().T))

    def squared(self) -> "Matrix":
        return Dense(np.square(self.to_array().T))

    def cells(self) -> Cells:
        array = self.to_array()
        rows, columns = np.nonzero(array)
        return Cells(rows, columns, array[rows, columns])

    def gram(self, weights: Floats | None) -> Floats:
        """X.T @ diag(weights) @ X, for weights that are not negative."""
        gram = np.zeros((self.width, self.width))
        for rows in self.bands():
            band = self.take(rows).to_array()
            if weights is not None:
                band = band * np.sqrt(weights[rows])[:, None]
            gram += np.dot(band.T, band)
        return gram

    def bands(self) -> Iterator[slice]:
        """Runs of rows small enough to make dense."""
        height = max(_CACHED_VALUES // max(self.width, 1), 1024)
        return (slice(start, start + height) for start in range(0, self.rows, height))


class Dense(Matrix):
    """Stored column by column, as the readers deliver it."""

    def __init__(self, columns: Floats) -> None:
        self.columns = columns
        self.width, self.rows = columns.shape

    @property
    def nbytes(self) -> int:
        return self.columns.nbytes

    @property
    def work(self) -> Work:
        return Work(0.25 * self.columns.size, self.columns.size * (0.5 + NANOSECONDS_PER_MULTIPLY * self.width))

    def times(self, vectors: Floats) -> Floats:
        return np.dot(vectors.T, self.columns).T

    def transposed_times(self, vectors: Floats) -> Floats:
        return np.dot(self.columns, vectors)

    def squares_times(self, vectors: Floats) -> Floats:
        parts = (np.dot(np.square(self.columns[:, rows]), vectors[rows]) for rows in self.bands())
        return sum(parts, np.zeros((self.width, *vectors.shape[1:])))

    def gram(self, weights: Floats | None) -> Floats:
        return np.dot(self.columns, self.columns.T) if weights is None else super().gram(weights)

    def take(self, rows: Rows) -> Self:
        return type(self)(take_columns(self.columns, rows))

    def centred(self, centres: Floats) -> Self:
        return type(self)(self.columns - centres[:, None]) if centres.any() else self

    def to_array(self) -> Floats:
        return self.columns.T

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([part.columns for part in parts], axis=1))


def take_columns(array: Floats, which: Rows) -> Floats:
    """array[:, which], but row-major, which indexing with an array would not give."""
    return array[:, which] if isinstance(which, slice) else array.take(which, axis=1)
