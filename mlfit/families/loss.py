"""A loss knows its value and two derivatives at scores z and targets y. It never sees the features."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from mlfit.arrays import Floats
from mlfit.families.curvature import Curvature, ScalarCurvature, SoftmaxCurvature


class Loss(ABC):
    score_shape: tuple[int, ...] = ()  # of one row's z
    is_quadratic = False
    can_separate = False  # it falls to zero as the scores of well-classified rows grow
    is_likelihood = True

    @abstractmethod
    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        """Each row's loss, written for any library with NumPy's names so that it can be differentiated."""

    def values(self, z: Floats, y: Floats) -> Floats:
        return self.formula(z, y, np)

    @abstractmethod
    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature: ...

    def saturated(self, z: Floats, margin: float) -> Floats:
        """The scores, with every probability below exp(-margin) made exactly zero."""
        return z


class SquaredLoss(Loss):
    is_quadratic = True

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        return 0.5 * (z - y) ** 2

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        return self.values(z, y), z - y

    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return ScalarCurvature(np.ones(len(y)), weights)


class LogLoss(Loss):
    """y is 0 or 1. All is computed from the odds against the likelier class, which cannot overflow."""

    can_separate = True

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        return numpy.logaddexp(0.0, (1 - 2 * y) * z)

    def values(self, z: Floats, y: Floats) -> Floats:
        return self.values_and_slopes(z, y)[0]

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        sign = 1 - 2 * y
        error, odds = sign * z, np.exp(-np.abs(z))
        return np.log1p(odds) + np.maximum(error, 0), sign * np.maximum(odds, error > 0) / (1 + odds)

    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        odds = np.exp(-np.abs(z))
        return ScalarCurvature(odds / (1 + odds) ** 2, weights)

    def saturated(self, z: Floats, margin: float) -> Floats:
        return np.where(np.abs(z) > margin, np.inf, z)


class SoftmaxLoss(Loss):
    """z has a column for each class, and y is the position of the right one."""

    can_separate = True

    def __init__(self, classes: int) -> None:
        self.score_shape = (classes,)

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        z = z - numpy.max(z, axis=1, keepdims=True)
        is_right = y[:, None] == np.arange(self.score_shape[0])
        return numpy.log(numpy.sum(numpy.exp(z), axis=1)) - numpy.sum(z * is_right, axis=1)

    def values(self, z: Floats, y: Floats) -> Floats:
        return self.values_and_slopes(z, y)[0]

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        right = np.arange(len(y)), y.astype(np.intp)
        slopes, log_total = _softmax(z)
        slopes[right] -= 1
        return log_total - z[right], slopes

    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return SoftmaxCurvature(probabilities(z), weights)

    def saturated(self, z: Floats, margin: float) -> Floats:
        return np.where(z < z.max(axis=1, keepdims=True) - margin, -np.inf, z)


def loss_for(classes: int) -> Loss:
    """The built-in loss of a target with this many classes; none means that it is a number."""
    return SquaredLoss() if not classes else LogLoss() if classes == 2 else SoftmaxLoss(classes)


def probabilities(z: Floats) -> Floats:
    """Of the positive class, or of each class when z has a column for each."""
    if z.ndim == 2:
        return _softmax(z)[0]
    odds = np.exp(-np.abs(z))
    return np.maximum(odds, z > 0) / (1 + odds)


def _softmax(z: Floats) -> tuple[Floats, Floats]:
    top = z.max(axis=1, keepdims=True)
    powers = np.exp(z - top)
    total = powers.sum(axis=1, keepdims=True)
    powers /= total
    return powers, (top + np.log(total))[:, 0]
