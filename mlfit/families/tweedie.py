"""Amounts that are often exactly zero, such as claims: the variance is a power of the mean, between 1 and 2."""

from typing import Any

import numpy as np

from mlfit.arrays import Floats
from mlfit.families.curvature import Curvature, ScalarCurvature
from mlfit.families.log_link import LogLinkFamily, above_tangent, log_ratio


class Tweedie(LogLinkFamily):
    """With a = 2 - power and b = power - 1, the loss is mean^a / a + y mean^-b / b - y^a / (a b)."""

    name = "tweedie"
    parameter_names = ("power",)
    has_dispersion = True
    takes = LogLinkFamily.takes | {"power"}

    def __init__(self, power: float = 1.5) -> None:
        if not 1 < power < 2:
            raise ValueError("the power is not between 1 and 2")
        self.power, self.title = power, f"Tweedie (power {power:g})"
        self._a, self._b = 2 - power, power - 1

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        a, b, d = self._a, self._b, log_ratio(z, y)
        falling = above_tangent(-b * d * (y > 0), numpy)
        return y**a * (above_tangent(a * d, numpy) / a + falling / b) + (y == 0) * numpy.exp(a * z) / a

    def _terms(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        """mean^a and y mean^-b."""
        return np.exp(self._a * z), y * np.exp(-self._b * np.where(y > 0, z, 0))

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        rising, falling = self._terms(z, y)
        return self.formula(z, y, np), rising - falling

    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        rising, falling = self._terms(z, y)
        return ScalarCurvature(self._a * rising + self._b * falling, weights)

    def information(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return ScalarCurvature(np.exp(self._a * z), weights)
