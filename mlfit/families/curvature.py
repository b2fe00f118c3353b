"""The weighted second derivatives of a loss in z, for the rows of one block."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from mlfit.arrays import Floats, Ints, Mask


class Curvature(ABC):
    @abstractmethod
    def times(self, change: Floats) -> Floats:
        """How the slopes move for this change in the scores, or for a stack of them. It may overwrite `change`."""

    @abstractmethod
    def diagonal(self) -> Floats: ...

    @abstractmethod
    def between(self, first: int, second: int) -> Floats:
        """For two of a row's scores: never negative if they are the same, else never positive."""

    @abstractmethod
    def total(self) -> Floats:
        """The sum of the rows' matrices."""

    @abstractmethod
    def overshoots(self, change: Floats, turn: Callable[[Floats], Floats]) -> Mask:
        """The scores whose predicted slope, after this change, is not shown to be one that the loss ever has.

        Every other row has a Fenchel-Young gap of at most 2 change' C change at that slope.
        `turn` gives how far the weighted slopes really move under a change.
        """


class ScalarCurvature(Curvature):
    def __init__(self, values: Floats, weights: Floats | None) -> None:
        self._values = values if weights is None else values * weights

    def times(self, change: Floats) -> Floats:
        change *= self._values
        return change

    def diagonal(self) -> Floats:
        return self._values

    def between(self, first: int, second: int) -> Floats:
        return self._values

    def total(self) -> Floats:
        return self._values.sum().reshape(1, 1)

    def overshoots(self, change: Floats, turn: Callable[[Floats], Floats]) -> Mask:
        """A convex loss that reaches the slope within twice the change has a gap of at most c change * 2 change."""
        return (self._values > 0) & (np.abs(turn(2 * change)) < self._values * np.abs(change))


class SoftmaxCurvature(Curvature):
    """Each row's matrix is diag(p) - p p'. Where a class is nearly certain, 1 - p is summed from the others."""

    def __init__(self, probabilities: Floats, weights: Floats | None) -> None:
        self._plain = probabilities
        self._weighted = probabilities if weights is None else probabilities * weights[:, None]

    @cached_property
    def _likeliest(self) -> tuple[Ints, Ints]:
        return np.arange(len(self._plain)), self._plain.argmax(axis=1)

    def _centred(self, change: Floats) -> Floats:
        change -= change[..., *self._likeliest, None]
        change -= np.einsum("ij,...ij->...i", self._plain, change)[..., None]
        return change

    def times(self, change: Floats) -> Floats:
        change = self._centred(change)
        change *= self._weighted
        return change

    @cached_property
    def _diagonal(self) -> Floats:
        return self.diagonal()

    def diagonal(self) -> Floats:
        others, rest = self._plain.copy(), 1 - self._plain
        others[self._likeliest] = 0
        rest[self._likeliest] = others.sum(axis=1)
        return self._weighted * rest

    def between(self, first: int, second: int) -> Floats:
        return self._diagonal[:, first] if first == second else -self._weighted[:, first] * self._plain[:, second]

    def total(self) -> Floats:
        total = -self._weighted.T @ self._plain
        np.fill_diagonal(total, self.diagonal().sum(axis=0))
        return total

    def overshoots(self, change: Floats, turn: Callable[[Floats], Floats]) -> Mask:
        """The predicted probabilities are p (1 + centred change). If they are positive the gap is their
        Kullback-Leibler divergence from p, which is at most their chi-square, change' C change.
        A separating step puts them at zero exactly, so the test is made clear of that."""
        return (self._plain > 0) & (self._centred(change.copy()) < -3 / 4)
