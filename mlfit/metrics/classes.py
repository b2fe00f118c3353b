"""Metrics of a predicted class."""

from typing import Any, NamedTuple, Self

import numpy as np

from mlfit.arrays import Floats, Ints, inner
from mlfit.metrics.ranking import Ranking
from mlfit.metrics.sums import Metrics, Sums


class Outcomes(NamedTuple):
    """One value for each row."""

    true: Ints
    predicted: Ints
    log_loss: Floats
    brier: Floats
    weights: Floats


class ClassSums(Sums):
    """With a ranking there are two classes, and the second is the positive one."""

    def __init__(self, rows: int, classes: int, outcomes: Outcomes, ranking: Ranking | None = None) -> None:
        true, predicted, log_loss, brier, weights = outcomes
        self.rows, self.ranking = rows, ranking
        self._log_loss, self._brier = inner(weights, log_loss), inner(weights, brier)
        cells = np.bincount(true * classes + predicted, weights, classes**2)
        self._confusion = cells.reshape(classes, classes).astype(float, copy=False)

    def __iadd__(self, other: Self) -> Self:
        self.rows += other.rows
        self._log_loss, self._brier = self._log_loss + other._log_loss, self._brier + other._brier
        self._confusion += other._confusion
        if self.ranking and other.ranking:
            self.ranking += other.ranking
        return self

    def metrics(self) -> Metrics:
        confusion, ranking = self._confusion, self.ranking
        weight, right = float(confusion.sum()), confusion.diagonal()
        true, predicted = confusion.sum(axis=1), confusion.sum(axis=0)
        return {
            "rows": self.rows,
            "weight": _as_counts(confusion.sum()).item(),
            "correct": _as_counts(right.sum()).item(),
            "accuracy": float(right.sum()) / weight,
            "majority_accuracy": float(true.max()) / weight,
            "log_loss": self._log_loss / weight,
            "auc": ranking and ranking.auc(),
            "precision": self._share(right, predicted),
            "recall": self._share(right, true),
            "f1": self._share(right, (true + predicted) / 2),
            "average_precision": ranking and ranking.average_precision(),
            "brier": self._brier / weight,
            "confusion": _as_counts(confusion),  # a row for each true class, a column for each predicted one
        }

    def by_class(self) -> tuple[Floats, Floats]:
        """Each one's precision and recall."""
        right = self._confusion.diagonal()
        return right / self._confusion.sum(axis=0), right / self._confusion.sum(axis=1)

    def _share(self, right: Floats, totals: Floats) -> float | None:
        """Of the positive class. Of more classes, the mean over those that occur, with 0 for an undefined one."""
        if self.ranking:
            return float(right[1] / totals[1]) if totals[1] else None
        occurs = self._confusion.any(axis=0) | self._confusion.any(axis=1)
        return float(np.mean((right / np.where(totals > 0, totals, 1))[occurs]))


def _as_counts(weights: Any) -> Any:
    """Whole numbers, unless the rows have fractional weights."""
    are_whole = (weights == np.floor(weights)).all() and weights.max() < 2**53
    return weights.astype(np.int64) if are_whole else weights
