"""How well scores rank two classes: the ROC and precision-recall curves, as a sum over blocks."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from mlfit.arrays import Floats, distinct

EXACT_ROWS = 1 << 18
_FEWEST_GROUPS, _MOST_GROUPS = 1 << 9, 1 << 15


class _Scores(NamedTuple):
    """Of the rows of one class."""

    values: Floats
    weights: Floats

    @staticmethod
    def ascending(parts: list["_Scores"]) -> "_Scores":
        values, weights = map(np.concatenate, zip(*parts, strict=True))
        if (weights == weights[:1]).all():
            return _Scores(np.sort(values), weights)
        order = np.argsort(values)
        return _Scores(values[order], weights[order])

    def pooled(self, groups: int) -> "_Scores":
        """Runs of about equal weight become their means. A tie that ends a run becomes a group of its own."""
        values, weights = self
        if len(values) <= groups:
            return self
        running = np.cumsum(weights)
        cuts = values[np.searchsorted(running, np.arange(groups) * (running[-1] / groups))]
        before, after = np.searchsorted(values, cuts), np.searchsorted(values, cuts, side="right")
        edges = distinct(np.concatenate([before, after[after > before + 1], [len(values)]]))
        starts, lasts = edges[:-1], edges[1:] - 1
        totals, firsts = np.add.reduceat(weights, starts), values[starts]
        is_tie = firsts == values[lasts]  # keeps its score to the bit, for later ties
        return _Scores(np.where(is_tie, firsts, np.add.reduceat(values * weights, starts) / totals), totals)

    def weight_from(self, thresholds: Floats) -> Floats:
        from_the_top = np.append(np.cumsum(self.weights[::-1])[::-1], 0)
        return from_the_top[np.searchsorted(self.values, thresholds)]


class Curve(NamedTuple):
    """The weight of the negative and of the positive rows that score at least each threshold, from infinity down."""

    thresholds: Floats
    false: Floats
    true: Floats

    @property
    def recall(self) -> Floats:
        return self.true / self.true[-1]

    @property
    def false_positive_rate(self) -> Floats:
        return self.false / self.false[-1]

    @property
    def precision(self) -> Floats:
        """It starts from 1, where no row is called positive."""
        return np.append(1.0, self.true[1:] / (self.true + self.false)[1:])


class Ranking:
    """To bound time and memory, past EXACT_ROWS neighbouring scores are pooled."""

    def __init__(self, z: Floats, y: Floats, weights: Floats, rows_in_all: int = 0) -> None:
        self._classes = [[_Scores(z.compress(rows), weights.compress(rows))] for rows in (y == 0, y == 1)]
        if rows_in_all > EXACT_ROWS:
            self._pool(max(_MOST_GROUPS * len(z) // rows_in_all, _FEWEST_GROUPS))

    def __iadd__(self, other: Self) -> Self:
        for mine, theirs in zip(self._classes, other._classes, strict=True):
            mine.extend(theirs)
        if sum(len(part.values) for parts in self._classes for part in parts) > EXACT_ROWS:
            self._pool(_MOST_GROUPS)
        return self

    def _pool(self, groups: int) -> None:
        self._classes = [[_Scores.ascending(parts).pooled(groups)] for parts in self._classes]

    def curve(self) -> Curve:
        negatives, positives = map(_Scores.ascending, self._classes)
        self._classes = [[negatives], [positives]]
        thresholds = np.append(distinct(np.append(negatives.values, positives.values)), np.inf)
        return Curve(thresholds[::-1], *(scores.weight_from(thresholds)[::-1] for scores in (negatives, positives)))

    def auc(self) -> float | None:
        curve = self.curve()
        return _if_finite(np.trapezoid(curve.recall, curve.false_positive_rate))

    def average_precision(self) -> float | None:
        curve = self.curve()
        return _if_finite(np.diff(curve.recall) @ curve.precision[1:])


def _if_finite(area: Any) -> float | None:
    """An area is undefined where a class is absent."""
    return float(area) if math.isfinite(area) else None
