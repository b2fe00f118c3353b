"""The weighted second derivatives of a loss in z, for the rows of one block."""

from abc import ABC, abstractmethod

import numpy as np

from mlfit.arrays import Floats


class Curvature(ABC):
    @abstractmethod
    def times(self, change: Floats) -> Floats:
        """How the slopes move for this change in the scores. It may overwrite `change`."""

    @abstractmethod
    def diagonal(self) -> Floats: ...

    @abstractmethod
    def between(self, first: int, second: int) -> Floats:
        """For two of a row's scores: never negative if they are the same, else never positive."""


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


class SoftmaxCurvature(Curvature):
    """Each row's matrix is diag(p) - p p'."""

    def __init__(self, probabilities: Floats, weights: Floats | None) -> None:
        self._plain = probabilities
        self._weighted = probabilities if weights is None else probabilities * weights[:, None]

    def times(self, change: Floats) -> Floats:
        change -= np.einsum("ij,ij->i", self._plain, change)[:, None]
        change *= self._weighted
        return change

    def diagonal(self) -> Floats:
        return self._weighted * (1 - self._plain)

    def between(self, first: int, second: int) -> Floats:
        return self._weighted[:, first] * ((first == second) - self._plain[:, second])
