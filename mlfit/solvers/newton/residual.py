"""What the residual of an inexact solve adds to the bound on the gap: R, under Stopping in docs/methods.md."""

import math

import numpy as np

from mlfit.arrays import Floats, inner
from mlfit.matrices.factor import EPSILON
from mlfit.objective.coordinates import Scaled
from mlfit.objective.penalty import shrink
from mlfit.objective.problem import Problem

_FLATTEST = EPSILON / 2  # the curvature between columns that agree to eight digits; products cannot show less
_ROUNDING = (128 * EPSILON) ** 2  # of the cost: the squared size of a gradient that is all rounding, over many rows
_NO_MOVE = 1e-3  # of a score, where a row overshoots from 0.8


def shortest_subgradient(x: Floats, slope: Floats, l1: Floats | None) -> Floats:
    return slope if l1 is None else np.where(x != 0, slope + l1 * np.sign(x), shrink(slope, l1))


class ResidualBound:
    """The bounds that a penalty gives hold once the intercept has no residual. Until then they are forecasts."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._ridge = self._l1 = None
        if not (isinstance(problem.coordinates, Scaled) and problem.loss.is_likelihood):
            return
        self._is_feature = problem.fitted_entries
        self._is_feature[: problem.intercepts] = False
        if problem.l1 is not None and problem.l1[self._is_feature].all():
            self._l1 = problem.l1[self._is_feature]
        if (l2 := problem.l2) is not None and l2[self._is_feature].all():
            # Cancelling the intercept's residual passes some of it to the features.
            is_usual = self._is_feature & (problem.outlier_units[0] == 0) if problem.has_outliers else self._is_feature
            self._ridge = np.where(self._is_feature, l2, l2[is_usual].min(initial=1.0))

    @property
    def has_penalty(self) -> bool:
        return self._ridge is not None or self._l1 is not None

    def __call__(self, x: Floats, residual: Floats, correction: Floats, value: float) -> float:
        """`residual` is the model's shortest subgradient at x, and `correction` is that, preconditioned."""
        return min(self.by_penalty(x, residual, value), self.by_size(residual, correction, value))

    def by_size(self, residual: Floats, correction: Floats, value: float) -> float:
        size = inner(residual, correction)
        if self._problem.has_outliers:
            size += _behind_outliers(self._problem, residual, correction)
        return unless_collinear(size, value)

    def by_penalty(self, x: Floats, residual: Floats, value: float, share: float = 0.0) -> float:
        """A sample's model has spent this `share` of the ridge on its own curvature."""
        return min(self.by_ridge(residual) / (1 - share), self._by_lasso(x, residual, value))

    def by_ridge(self, residual: Floats) -> float:
        """An L2 penalty is a floor under the curvature."""
        return math.inf if self._ridge is None else inner(residual, residual / self._ridge) / 2

    def _by_lasso(self, x: Floats, residual: Floats, value: float) -> float:
        """The dual point is divided by 1 + excess, which brings every correlation within its L1 weight."""
        if self._l1 is None:
            return math.inf
        intercepts = residual[: self._problem.intercepts]  # whose curvature is about 1
        x, residual = x[self._is_feature], residual[self._is_feature]
        inward = np.sign(x) * residual
        outward = np.where(x != 0, np.maximum(-inward, inward - 2 * self._l1), np.abs(residual))
        excess = float(np.max(outward / self._l1, initial=0))
        return max(inner(residual, x), 0) + excess * value + 2 * inner(intercepts, intercepts)


def unless_collinear(size: float, value: float) -> float:
    """What the residual has left to give if it all lies between nearly equal columns."""
    return max(size - _ROUNDING * abs(value), 0.0) / (2 * _FLATTEST)


def _behind_outliers(problem: Problem, residual: Floats, correction: Floats) -> float:
    """A residual that is nothing beside an outlier's curvature may still decide whether that row overshoots.
    Unless removing it would hardly move the row, it is measured as if the column had only its usual cells."""
    moves, ratios = problem.outlier_units
    return float(np.square(ratios * residual)[np.abs(moves * correction) > _NO_MOVE].sum())
