"""Counts whose variance is mean + alpha mean^2, with alpha by maximum likelihood."""

import math
from typing import Any

import numpy as np

from mlfit.arrays import Floats, Mask, inner
from mlfit.families.curvature import Curvature, ScalarCurvature
from mlfit.families.family import Family, Rows, Total
from mlfit.families.log_link import poisson_loss
from mlfit.families.poisson import Poisson
from mlfit.notes import Note

_SETTLED = 1e-5  # standard errors. Theta and alpha are orthogonal (Lawless, 1987), so each round gains digits
_MOST_STEPS = 60
_NEGLIGIBLE = 1e-5  # as a share of the variance, about where the differences of digammas are all rounding


class NegativeBinomial(Poisson):
    """At alpha = 0 it is Poisson."""

    name, title = "negative-binomial", "Negative binomial"
    parameter_names = ancillary_names = ("alpha",)
    valid_targets = "a whole number from zero up"
    score_name = "log_loss"  # deviances with different alphas cannot be compared
    takes = Poisson.takes - {"precision"}

    def __init__(self, alpha: float = 0.0) -> None:
        if not 0 <= alpha < math.inf:
            raise ValueError("alpha is negative")
        self.alpha = alpha

    def is_valid(self, y: Floats) -> Mask:
        return (y >= 0) & (y == np.floor(y))

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        """It is the binomial loss of y successes and 1 / alpha failures, and so a sum of two Poisson losses."""
        if not self.alpha:
            return poisson_loss(z, y, numpy)
        failures = np.full(1, 1 / self.alpha)
        excess = numpy.logaddexp(0.0, z + math.log(self.alpha)) - np.log1p(self.alpha * y)
        return poisson_loss(z - excess, y, numpy) + poisson_loss(np.log(failures) - excess, failures, numpy)

    def _shares(self, z: Floats) -> tuple[Floats, Floats]:
        """mean / (1 + alpha mean) and 1 / (1 + alpha mean)."""
        return 1 / (np.exp(-z) + self.alpha), 1 / (1 + self.alpha * np.exp(z))

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        damped, rest = self._shares(z)
        return self.formula(z, y, np), damped - y * rest

    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        damped, rest = self._shares(z)
        return ScalarCurvature(damped * rest * (1 + self.alpha * y), weights)

    def information(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return ScalarCurvature(self._shares(z)[0], weights)

    def refitted(self, total: Total) -> Family:
        alpha = _likeliest_alpha(total, self.alpha)
        return self if alpha == self.alpha else NegativeBinomial(alpha)

    def held_out_loss(self, rows: Rows) -> float:
        return super().held_out_loss(rows) - inner(rows.weights, self.saturated_log_likelihood(rows, 1.0))

    def score(self, mean_loss: float) -> float:
        return mean_loss

    def saturated_log_likelihood(self, rows: Rows, dispersion: float) -> Floats:
        if not self.alpha:
            return super().saturated_log_likelihood(rows, dispersion)
        from scipy.special import betaln, xlog1py

        y, size = rows.y, 1 / self.alpha
        ways = -betaln(y + 1, size) - np.log(y + size)
        return ways - xlog1py(y, size / np.maximum(y, 1)) - size * np.log1p(y / size)

    def dispersion_notes(self, pearson: float, freedom: float) -> list[Note]:
        message = "The counts vary no more than Poisson's, so alpha is 0 and this is the Poisson fit."
        return [] if self.alpha else [Note("no-overdispersion", message)]


def _likeliest_alpha(total: Total, guess: float) -> float:
    """The root of the score in log(alpha), by Newton's method within a bracket."""

    def moments(rows: Rows) -> tuple[float, float, float]:
        mean, weights = np.exp(rows.z), rows.weights
        return inner(weights, (rows.y - mean) ** 2 - rows.y), inner(weights, mean**2), inner(weights, mean)

    excess, squares, means = total(moments)  # half the first is the score at alpha = 0
    if not excess > _NEGLIGIBLE * means:
        return 0.0
    alpha, low, high = guess or excess / squares, 0.0, math.inf
    for _ in range(_MOST_STEPS):
        slope, curvature = _score(total, alpha)
        if not slope**2 > -curvature * _SETTLED**2:
            break
        low, high = (alpha, high) if slope > 0 else (low, alpha)
        step = -slope / curvature if curvature < 0 else math.copysign(1, slope)
        alpha *= math.exp(max(-2.0, min(step, 2.0)))  # the score flattens out on both sides
        alpha = alpha if low < alpha < high else math.sqrt(low * high)
    return alpha


def _score(total: Total, alpha: float) -> tuple[float, float]:
    """The log likelihood's first two derivatives in log(alpha), from those in the size, 1 / alpha."""
    size = 1 / alpha

    def sums(rows: Rows) -> tuple[float, float]:
        from scipy.special import digamma, zeta

        y, mean = rows.y, np.exp(rows.z)
        counts, position = np.unique(y, return_inverse=True)
        residual = (y - mean) / (size + mean)
        first = (digamma(counts + size) - digamma(size))[position] - np.log1p(mean / size) - residual
        second = (zeta(2, counts + size) - zeta(2, size))[position] + (mean / size + residual) / (size + mean)
        return inner(rows.weights, first), inner(rows.weights, second)

    first, second = total(sums)
    return -size * first, size * first + size**2 * second
