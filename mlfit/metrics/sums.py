"""How good the predictions are, from sums that can be taken block by block."""

import math
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from mlfit.arrays import Floats, Ints, inner
from mlfit.families.loss import loss_for
from mlfit.metrics.ranking import Ranking


class RegressionMetrics(NamedTuple):
    rows: int
    r2: float | None
    rmse: float
    mae: float


class ClassMetrics(NamedTuple):
    rows: int
    weight: float
    correct: float
    accuracy: float
    majority_accuracy: float
    log_loss: float
    auc: float | None
    confusion: list[list[float]]  # a row for each true class, a column for each predicted one


Metrics: TypeAlias = RegressionMetrics | ClassMetrics


def predicted_classes(z: Floats) -> Ints:
    return z.argmax(axis=1) if z.ndim == 2 else (z > 0).astype(np.intp)


class RegressionSums:
    def __init__(self, z: Floats, y: Floats, weights: Floats) -> None:
        self.rows, self.weight = len(y), float(weights.sum())
        self.mean = float(y[0] + inner(weights, y - y[0]) / self.weight) if self.rows else 0.0
        self.spread = inner(weights, (y - self.mean) ** 2)
        self.squared, self.absolute = inner(weights, (z - y) ** 2), inner(weights, np.abs(z - y))

    def __iadd__(self, other: Self) -> Self:
        if other.rows:
            difference, share = other.mean - self.mean, other.weight / (self.weight + other.weight)
            self.spread += other.spread + difference * difference * self.weight * share
            self.mean += difference * share
            self.rows, self.weight = self.rows + other.rows, self.weight + other.weight
            self.squared, self.absolute = self.squared + other.squared, self.absolute + other.absolute
        return self

    def metrics(self) -> RegressionMetrics:
        r2 = 1 - self.squared / self.spread if self.spread else None
        return RegressionMetrics(self.rows, r2, math.sqrt(self.squared / self.weight), self.absolute / self.weight)


class ClassSums:
    def __init__(self, z: Floats, y: Floats, weights: Floats, classes: int, rows_in_all: int) -> None:
        self.rows = len(y)
        self.loss = inner(weights, loss_for(classes).values(z, y))
        cells = y.astype(np.intp) * classes + predicted_classes(z)
        self.confusion = np.bincount(cells, weights, classes**2).reshape(classes, classes).astype(float)
        self.ranking = Ranking(z, y, weights, rows_in_all) if classes == 2 else None

    def __iadd__(self, other: Self) -> Self:
        self.rows, self.loss = self.rows + other.rows, self.loss + other.loss
        self.confusion += other.confusion
        if self.ranking and other.ranking:
            self.ranking += other.ranking
        return self

    def metrics(self) -> ClassMetrics:
        weight, correct = float(self.confusion.sum()), float(self.confusion.trace())
        return ClassMetrics(
            rows=self.rows,
            weight=_plain(weight),
            correct=_plain(correct),
            accuracy=correct / weight,
            majority_accuracy=float(self.confusion.sum(axis=1).max()) / weight,
            log_loss=self.loss / weight,
            auc=self.ranking.auc() if self.ranking else None,
            confusion=[list(map(_plain, row)) for row in self.confusion.tolist()],
        )


Sums: TypeAlias = RegressionSums | ClassSums


def measure(z: Floats, y: Floats, weights: Floats | None, classes: int, rows_in_all: int = 0) -> Sums:
    """Rows without a target, or that weigh nothing, are not counted."""
    weights = np.ones(len(y)) if weights is None else weights
    if not (counts := ~np.isnan(y) & (weights > 0)).all():
        z, y, weights = z[counts], y[counts], weights[counts]
    return ClassSums(z, y, weights, classes, rows_in_all) if classes else RegressionSums(z, y, weights)


def _plain(count: float) -> float:
    return int(count) if count.is_integer() and count < 2**53 else count
