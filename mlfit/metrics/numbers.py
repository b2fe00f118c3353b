"""Metrics of a predicted number."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.metrics.sums import Metrics, Sums

UnitDeviance = Callable[[Floats, Floats], Floats]  # of targets from means


class NumberSums(Sums):
    """A deviance is a Bregman divergence, so its sum about the mean pools as a sum of squares does:

    sum w d(y, m) = sum w d(y, mean) + d(mean, m) sum w
    """

    def __init__(self, predicted: Floats, y: Floats, weights: Floats, deviance: UnitDeviance) -> None:
        self.rows, self.weight, self._deviance = len(y), float(weights.sum()), deviance
        self._mean = float(y[0] + inner(weights, y - y[0]) / self.weight) if self.rows else 0.0
        self.null = inner(weights, deviance(y, np.array([self._mean])))
        residuals = y - predicted
        self.residual = inner(weights, deviance(y, predicted))
        self._squared, self._absolute = inner(weights, residuals**2), inner(weights, np.abs(residuals))

    def __iadd__(self, other: Self) -> Self:
        if other.rows:
            weights, means = np.array([self.weight, other.weight]), np.array([self._mean, other._mean])
            self._mean += (other._mean - self._mean) * (other.weight / (self.weight + other.weight))
            between = inner(weights, self._deviance(means, np.array([self._mean]))) if self.rows else 0.0
            self.null, self.residual = self.null + other.null + between, self.residual + other.residual
            self.rows, self.weight = self.rows + other.rows, self.weight + other.weight
            self._squared, self._absolute = self._squared + other._squared, self._absolute + other._absolute
        return self

    @property
    def explained(self) -> float | None:
        return 1 - self.residual / self.null if self.null else None

    @property
    def errors(self) -> Metrics:
        return {"rmse": math.sqrt(self._squared / self.weight), "mae": self._absolute / self.weight}

    def metrics(self) -> Metrics:
        return {"rows": self.rows, "deviance": self.residual / self.weight, "d2": self.explained} | self.errors


class SquareSums(NumberSums):
    def __init__(self, predicted: Floats, y: Floats, weights: Floats) -> None:
        super().__init__(predicted, y, weights, _squared_error)

    def metrics(self) -> Metrics:
        return {"rows": self.rows, "r2": self.explained} | self.errors


def _squared_error(y: Floats, means: Floats) -> Floats:
    return (y - means) ** 2
