"""Positive amounts, such as costs, whose spread is in proportion to their mean."""

import math
from typing import Any

import numpy as np

from mlfit.arrays import Floats, Mask
from mlfit.families.curvature import Curvature, ScalarCurvature
from mlfit.families.family import Rows
from mlfit.families.log_link import LogLinkFamily, above_tangent


class Gamma(LogLinkFamily):
    """The loss is y / mean - 1 - log(y / mean)."""

    name, title = "gamma", "Gamma"
    valid_targets = "above zero. With zeros, use --family tweedie"
    has_dispersion, can_separate = True, False

    def is_valid(self, y: Floats) -> Mask:
        return y > 0

    def formula(self, z: Any, y: Floats, numpy: Any) -> Any:
        return above_tangent(np.log(y) - z, numpy)

    def values_and_slopes(self, z: Floats, y: Floats) -> tuple[Floats, Floats]:
        log_ratio = np.log(y) - z
        excess = np.expm1(log_ratio)
        return excess - log_ratio, -excess

    def curvature(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return ScalarCurvature(y * np.exp(-z), weights)

    def information(self, z: Floats, y: Floats, weights: Floats | None) -> Curvature:
        return ScalarCurvature(np.ones(len(y)), weights)

    def saturated_log_likelihood(self, rows: Rows, dispersion: float) -> Floats:
        shape = 1 / dispersion
        return shape * (np.log(shape) - 1) - math.lgamma(shape) - np.log(rows.y)
