"""What the families of counts, costs and rates share: their mean is exp(z)."""

from typing import Any

import numpy as np

from mlfit import sql
from mlfit.arrays import Floats, Mask, inner
from mlfit.families.family import Family, Rows, Total
from mlfit.metrics.numbers import NumberSums
from mlfit.metrics.sums import Sums

LARGEST_SCORE = 700.0  # about the largest z whose exponential is finite


def log_ratio(z: Any, y: Floats) -> Any:
    """log(mean / y), or just z where y is zero.

    Deviances are written in it because the textbook's forms cancel: at a count of 1e9 they keep six digits.
    """
    return z - np.log(np.where(y > 0, y, 1))


def above_tangent(d: Any, numpy: Any) -> Any:
    """exp(d) - 1 - d, which is how far exp lies above its tangent at zero."""
    return numpy.expm1(d) - d


def poisson_loss(z: Any, y: Floats, numpy: Any) -> Any:
    """y log(y / mean) - (y - mean)."""
    return y * above_tangent(log_ratio(z, y), numpy) + (y == 0) * numpy.exp(z)


class LogLinkFamily(Family):
    valid_targets = "zero or more"
    ratio_name = "rate_ratio"
    can_separate = True  # rows whose target is zero
    takes = frozenset({"offset", "exposure", "precision"})

    def is_valid(self, y: Floats) -> Mask:
        return y >= 0

    def mean(self, z: Floats) -> Floats:
        return np.exp(z)

    def sql_mean(self, query: sql.Query, z: str) -> str:
        return query.apply(sql.EXP, z)

    def mean_slope(self, z: Floats) -> Floats:
        return np.exp(z)

    def link(self, mean: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(mean).clip(min=-LARGEST_SCORE)

    def start(self, total: Total) -> float:
        """The overall rate. From zero, the first Newton step for counts in the billions would overflow."""

        def sums(rows: Rows) -> tuple[float, list[float]]:
            top = rows.z.max(initial=-np.inf)
            return inner(rows.weights, rows.y), [top + np.log(inner(rows.weights, np.exp(rows.z - top)))]

        events, log_exposures = total(sums)
        return float(np.log(events) - np.logaddexp.reduce(log_exposures))

    def saturated(self, z: Floats, y: Floats, margin: float) -> Floats:
        return np.where((y == 0) & (self.values(z, y) < np.exp(-margin)), -np.inf, z)

    def measure(self, rows: Rows, rows_in_all: int = 0) -> Sums:
        return NumberSums(self.mean(rows.z), rows.y, rows.weights, self._unit_deviance)

    def _unit_deviance(self, y: Floats, means: Floats) -> Floats:
        return np.where(y == means, 0.0, 2 * self.formula(self.link(means), y, np))
